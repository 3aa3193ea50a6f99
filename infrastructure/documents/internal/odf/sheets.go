package odf

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/grid"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pack"
)

const maxSheets = 10_000

// book has all its sheets in one part. That is read once for their names, and once more for their rows.
type book struct {
	pack   *pack.Package
	sheets []grid.Sheet
	stream *pack.Stream
	begun  int // sheets whose start the stream has passed
}

// OpenBook opens a spreadsheet.
func OpenBook(p *pack.Package) (grid.Book, error) {
	stream, err := p.Stream(contentPart)
	if err != nil {
		return nil, err
	}
	b, hidden, style := &book{pack: p}, map[string]bool{}, ""
	for element, err := range stream.Elements() {
		if err != nil {
			return nil, err
		}
		switch element.Name {
		case "style":
			style = element.Attr("name")
		case "table-properties":
			if element.Attr("display") == "false" {
				hidden[style], err = true, p.Keep(grid.EntryBytes+len(style))
			}
		case "table":
			b.sheets = append(b.sheets, grid.Sheet{Name: element.Attr("name"), Hidden: hidden[element.Attr("style-name")]})
			err = p.Keep(grid.EntryBytes + len(element.Attr("name")))
		case "table-row", "shapes", "dde-links": // a table within these is no sheet
			err = stream.Fill(element)
		}
		if err != nil {
			return nil, err
		}
		if len(b.sheets) > maxSheets {
			return nil, pack.Damaged(errors.New("too many sheets"))
		}
	}
	b.stream, err = p.Again(contentPart)
	return b, err
}

func (b *book) Sheets() []grid.Sheet { return b.sheets }

func (b *book) Rows(sheet int, yield func(document.Row) bool) error {
	number := 0
	for element, err := range b.stream.Elements() {
		if err != nil {
			return err
		}
		switch element.Name {
		case "table":
			if b.begun++; b.begun > sheet+1 {
				return nil
			}
		case "table-row", "shapes", "dde-links":
			if err := b.stream.Fill(element); err != nil {
				return err
			}
		}
		if element.Name != "table-row" || b.begun != sheet+1 {
			continue
		}
		cells, err := cellsOf(element)
		first := number + 1
		if number += max(1, element.Int("number-rows-repeated", 1)); err != nil {
			return err
		}
		for at := first; at <= number && len(cells) > 0; at++ {
			if number > grid.MaxRows {
				return grid.ErrTooLarge
			}
			if !yield(document.Row{Number: at, Cells: slices.Clone(cells)}) {
				return nil
			}
		}
	}
	return nil
}

func cellsOf(row *pack.Node) ([]document.Cell, error) {
	var line grid.Line
	column := 0
	for _, node := range row.Children {
		if node.Name != "table-cell" && node.Name != "covered-table-cell" {
			continue
		}
		cell, end := valueOf(node), column+max(1, node.Int("number-columns-repeated", 1))
		for ; column < end && cell.Kind != document.EmptyCell; column++ {
			if err := line.Put(column, cell); err != nil {
				return nil, err
			}
		}
		column = end
	}
	return line.Cells, nil
}

func valueOf(node *pack.Node) document.Cell {
	var lines []string
	for _, child := range node.Children {
		if child.Name == "p" {
			lines = append(lines, plain(child))
		}
	}
	shown := strings.Join(lines, "\n")
	switch kind := node.Attr("value-type"); kind {
	case "float", "percentage", "currency":
		number, ok := grid.Parse(node.Attr("value"))
		if !ok {
			break
		}
		cell := grid.Number(number)
		switch {
		case kind == "percentage":
			cell.Shown = grid.Number(number*100).Value + "%"
		case kind == "currency":
			cell.Shown = strings.TrimSpace(cell.Value + " " + node.Attr("currency"))
		case shown != cell.Value && strings.TrimLeft(shown, "0") == cell.Value:
			cell.Shown = shown
		}
		return cell
	case "boolean":
		return grid.Boolean(node.Attr("boolean-value"))
	case "date":
		return grid.ISODate(node.Attr("date-value"))
	case "time": // such as PT13H30M00S
		if length, err := time.ParseDuration(strings.ToLower(strings.Replace(node.Attr("time-value"), "PT", "", 1))); err == nil {
			return grid.Clock(length.Seconds())
		}
	}
	return grid.Text(shown)
}
