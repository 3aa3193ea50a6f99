// Package xlsx reads Excel's workbooks a row at a time.
package xlsx

import (
	"errors"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/grid"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pack"
)

const (
	maxSharedStrings = 5_000_000
	stringBytes      = 24 // that one takes besides its text
)

type book struct {
	pack     *pack.Package
	sheets   []grid.Sheet
	parts    []string // of the sheets
	strings  []string
	formats  []format // by style
	from1904 bool
}

// Open reads all but the sheets of the workbook whose main part is named. It holds no large part whole, because real
// workbooks gather names and styles by the hundred thousand.
func Open(p *pack.Package, main string) (grid.Book, error) {
	relations, err := p.Relations(main)
	if err != nil {
		return nil, err
	}
	b := &book{pack: p}
	if err := b.readSheets(main, relations); err != nil {
		return nil, err
	}
	if styles := relations.Of("styles"); p.Has(styles) {
		if err := b.readFormats(styles); err != nil {
			return nil, err
		}
	}
	if shared := relations.Of("sharedStrings"); p.Has(shared) {
		err = b.each(shared, "si", func(item *pack.Node) (bool, error) {
			text := richText(item)
			if b.strings = append(b.strings, text); len(b.strings) > maxSharedStrings {
				return false, domain.FileTooLarge.Errorf("it has more than %d different texts", maxSharedStrings)
			}
			return true, p.Keep(stringBytes + len(text))
		})
	}
	return b, err
}

func (b *book) readSheets(main string, relations pack.Relations) error {
	stream, err := b.pack.Stream(main)
	if err != nil {
		return err
	}
	for element, err := range stream.Elements() {
		switch {
		case err != nil:
		case element.Name == "workbookPr": // an extension has one of the same name
			b.from1904 = b.from1904 || grid.Boolean(element.Attr("date1904")).Value == "true"
		case element.Name == "sheet":
			name := element.Attr("name")
			b.sheets = append(b.sheets, grid.Sheet{Name: name, Hidden: strings.HasSuffix(strings.ToLower(element.Attr("state")), "hidden")})
			b.parts, err = append(b.parts, relations.Target(element.Ref())), b.pack.Keep(grid.EntryBytes+len(name))
		}
		if err != nil {
			return err
		}
	}
	if len(b.sheets) == 0 {
		return pack.Damaged(errors.New("it lists no sheet"))
	}
	return nil
}

// each hands visit the elements of a name in a part, for as long as it wants more.
func (b *book) each(part, name string, visit func(*pack.Node) (more bool, err error)) error {
	stream, err := b.pack.Stream(part)
	if err != nil {
		return err
	}
	for element, err := range stream.Elements() {
		if err != nil {
			return err
		}
		if element.Name != name {
			continue
		}
		if err := stream.Fill(element); err != nil {
			return err
		}
		if more, err := visit(element); !more || err != nil {
			return err
		}
	}
	return nil
}

func (b *book) Sheets() []grid.Sheet { return b.sheets }

func (b *book) Rows(sheet int, yield func(document.Row) bool) error {
	number := 0
	return b.each(b.parts[sheet], "row", func(row *pack.Node) (bool, error) {
		if number = max(number+1, row.Int("r", 0)); number > grid.MaxRows {
			return false, grid.ErrTooLarge
		}
		var line grid.Line
		column := -1
		for cell := range row.All("c") {
			column = columnOf(cell.Attr("r"), column+1)
			if err := line.Put(column, b.value(cell)); err != nil {
				return false, err
			}
		}
		return len(line.Cells) == 0 || yield(document.Row{Number: number, Cells: line.Cells}), nil
	})
}

// columnOf reads the letters of a reference such as AB12. A cell without one is in the next column.
func columnOf(reference string, next int) int {
	column := 0
	for _, letter := range strings.ToUpper(reference) {
		if letter < 'A' || letter > 'Z' || column > grid.MaxColumns {
			break
		}
		column = column*26 + int(letter-'A') + 1
	}
	if column == 0 {
		return next
	}
	return column - 1
}

func (b *book) value(cell *pack.Node) document.Cell {
	saved := cell.Child("v").Content()
	switch kind := cell.Attr("t"); {
	case kind == "inlineStr":
		return grid.Text(richText(cell.Child("is")))
	case saved == "" && kind != "str" && cell.Child("f").Content() != "": // a program wrote it, and nothing has computed it yet
		return grid.Text("=" + cell.Child("f").Content())
	case saved == "":
		return document.Cell{}
	case kind == "s":
		if i, err := strconv.Atoi(saved); err == nil && i >= 0 && i < len(b.strings) {
			return grid.Text(b.strings[i])
		}
		return grid.Text("#REF!")
	case kind == "b":
		return grid.Boolean(saved)
	case kind == "d":
		return grid.ISODate(saved)
	case kind == "str", kind == "e":
		return grid.Text(unescape(saved))
	}
	number, ok := grid.Parse(saved)
	if !ok {
		return grid.Text(saved)
	}
	if style := cell.Int("s", 0); style >= 0 && style < len(b.formats) {
		return b.formats[style].apply(number, b.from1904)
	}
	return grid.Number(number)
}

// richText joins the runs of a text, without the phonetic guides that Japanese text has.
func richText(item *pack.Node) string {
	var text strings.Builder
	for _, child := range item.Nodes() {
		switch child.Name {
		case "t":
			text.WriteString(child.Content())
		case "r":
			text.WriteString(child.Child("t").Content())
		}
	}
	return unescape(text.String())
}

// unescape undoes the _x000D_ that stands for a character which XML cannot hold.
func unescape(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "_x")
		if !found {
			return out.String() + text
		}
		out.WriteString(before)
		if len(after) > 4 && after[4] == '_' {
			if code, err := strconv.ParseUint(after[:4], 16, 16); err == nil {
				out.WriteRune(rune(code))
				text = after[5:]
				continue
			}
		}
		out.WriteString("_x")
		text = after
	}
}
