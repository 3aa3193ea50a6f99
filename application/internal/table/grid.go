package table

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// cell is one value. The zero cell is empty.
type cell struct {
	text    string
	literal bool // text is the JSON of a number or a boolean
}

type record struct {
	line  int
	cells []cell
}

// extent counts the cells up to the last one that holds anything.
func (r record) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].text == "" {
		n--
	}
	return n
}

func (r record) filled() (n int) {
	for _, c := range r.cells {
		if c.text != "" {
			n++
		}
	}
	return n
}

func (r record) firstText() string {
	for _, c := range r.cells {
		if c.text != "" {
			return c.text
		}
	}
	return ""
}

// grid is cells in which a table is still to be found.
type grid struct {
	records   iter.Seq2[record, error] // it can be gone through again; a record is valid until the next
	separator byte                     // 0 for a sheet
	empty     string                   // the JSON of an empty cell

	header  record // its line is 0 if there is none
	columns []column
}

type column struct {
	name    string // empty for one that has neither a header nor a value, which is left out
	key     []byte // the name as it starts a member of an object
	used    bool
	numbers numberEvidence
	decimal byte // the mark by which its numbers are rewritten, or 0
}

// build finds the header, and goes through the rows once to check them and to learn how their numbers are written.
func build(ctx context.Context, g grid, headerLine *int) (*Table, error) {
	table := &Table{}
	if err := g.chooseHeader(table, headerLine); err != nil {
		return nil, err
	}
	if err := g.checkRecords(ctx, table); err != nil {
		return nil, err
	}
	g.nameColumns(table)
	g.chooseDecimals(table)
	table.Rows = g.rows
	return table, nil
}

func (g *grid) chooseHeader(table *Table, line *int) error {
	sample, err := sampleOf(g.records, line)
	switch {
	case err != nil:
		return err
	case line != nil && *line == 0:
		g.columns = make([]column, usual(sample, func(r record) int { return len(r.cells) }))
	case line != nil && (len(sample) == 0 || sample[0].line != *line):
		return domain.InvalidArgument.Errorf("no row starts on line %d, so that cannot be the header", *line)
	case line != nil:
		g.header = sample[0]
	case len(sample) > 0:
		at := findHeader(sample)
		if g.header = sample[at]; at > 0 {
			table.note(domain.RowNote{Kind: domain.TitleSkipped, Line: g.header.line, Count: at, Text: sample[0].firstText()})
		}
		if value := g.header.firstValue(); value != "" {
			table.note(domain.RowNote{Kind: domain.HeaderLikeData, Line: g.header.line, Text: value})
		}
	}
	g.columns = append(g.columns, make([]column, len(g.header.cells))...)
	return nil
}

func (g *grid) isBelowHeader(r record) bool { return r.line > g.header.line && r.extent() > 0 }

// repeatsHeader finds the seams of joined exports. In a single column, the same word may well be a value.
func (g *grid) repeatsHeader(r record) bool {
	width := g.header.extent()
	return width > 1 && r.extent() == width && slices.Equal(r.cells[:width], g.header.cells[:width])
}

func (g *grid) checkRecords(ctx context.Context, table *Table) error {
	short, repeated := domain.RowNote{Kind: domain.RowsShort}, domain.RowNote{Kind: domain.HeaderRepeated}
	last := domain.RowNote{Kind: domain.TotalIncluded}
	for r, err := range g.records {
		switch {
		case err != nil:
			return err
		case !g.isBelowHeader(r):
			continue
		case g.repeatsHeader(r):
			tally(&repeated, r.line)
			continue
		case g.separator != 0 && len(r.cells) < g.header.extent():
			tally(&short, r.line)
		}
		if err := g.widen(r); err != nil {
			return err
		}
		for i, c := range r.cells {
			if c.text != "" {
				g.columns[i].used = true
				g.columns[i].numbers.add(r.line, c)
			}
		}
		if err := table.countRow(ctx, len(g.columns)); err != nil {
			return err
		}
		last.Line, last.Text = r.line, r.firstText()
	}
	for _, note := range []domain.RowNote{short, repeated} {
		if note.Count > 0 {
			table.note(note)
		}
	}
	if isTotal(last.Text) {
		table.note(last)
	}
	return nil
}

func tally(note *domain.RowNote, line int) {
	if note.Count++; note.Count == 1 {
		note.Line = line
	}
}

func isTotal(label string) bool {
	label = strings.TrimPrefix(strings.ToLower(strings.TrimRight(label, ": ")), "grand ")
	return slices.Contains([]string{"total", "totals", "totale", "totaal", "sum", "summe", "gesamt", "suma", "итого", "合計", "合计"}, label)
}

// widen makes room for cells that have no header. In a CSV those may mean that a separator in a cell has shifted the rest.
func (g *grid) widen(r record) error {
	extra := r.extent() - len(g.columns)
	switch {
	case extra <= 0:
	case g.separator != 0 && g.header.line > 0:
		return domain.InvalidArgument.Errorf(
			"line %d has %d cells, the last being %q, but the header on line %d has %d; quote the cell that holds a %q, name the extra column, or give header if another line is the header",
			r.line, r.extent(), example(r.cells[r.extent()-1].text), g.header.line, len(g.columns), string(g.separator))
	default:
		g.columns = append(g.columns, make([]column, extra)...)
	}
	return nil
}

func (g *grid) nameColumns(table *Table) {
	labels, taken := make([]string, len(g.columns)), names{}
	for i, c := range g.header.cells {
		// A name that the file itself has comes before any that is made up.
		if labels[i] = strings.Join(strings.Fields(c.text), " "); labels[i] != "" && taken[labels[i]] == 0 {
			g.columns[i].name = taken.free(labels[i])
		}
	}
	for i := range g.columns {
		c, label := &g.columns[i], labels[i]
		switch {
		case c.name != "":
		case label != "":
			c.name = taken.free(label)
		case c.used:
			c.name = taken.free("column_" + strconv.Itoa(i+1))
		default:
			continue
		}
		if c.name != label && g.header.line > 0 {
			table.note(domain.RowNote{Kind: domain.ColumnRenamed, Text: label, Column: c.name})
		}
		c.key, table.Columns = append(appendQuoted(nil, c.name), ':'), append(table.Columns, strings.Clone(c.name))
	}
}

func (g *grid) rows(yield func(int, json.RawMessage) bool) {
	var row []byte
	for r, err := range g.records {
		if err != nil {
			return // checkRecords would have met it first
		}
		if !g.isBelowHeader(r) || g.repeatsHeader(r) {
			continue
		}
		row = append(row[:0], '{')
		for i := range g.columns {
			c := &g.columns[i]
			switch row = append(row, c.key...); {
			case c.name == "":
				continue
			case i >= len(r.cells) || r.cells[i].text == "":
				row = append(row, g.empty...)
			case r.cells[i].literal:
				row = append(row, r.cells[i].text...)
			default:
				row = appendQuoted(row, rewrite(r.cells[i].text, c.decimal))
			}
			row = append(row, ',')
		}
		if row[len(row)-1] = '}'; !yield(r.line, row) {
			return
		}
	}
}
