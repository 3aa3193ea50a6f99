// Package grid has what the readers of XLSX and ODS workbooks share.
package grid

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
)

// The size of a sheet in Excel, and the most text that a row may hold.
const (
	MaxRows     = 1 << 20
	MaxColumns  = 1 << 14
	maxRowBytes = 16 << 20
)

// EntryBytes is what a sheet or a style counts for among what a reader keeps. It is more than one takes, since the
// lists grow by copying, and no workbook has very many.
const EntryBytes = 256

// ErrTooLarge is the answer to a sheet that no spreadsheet could have written.
var ErrTooLarge = domain.FileTooLarge.Errorf("a sheet has more than %d rows or %d columns, or a row more than %s", MaxRows, MaxColumns, domain.FormatSize(maxRowBytes))

// Sheet is one sheet of a workbook.
type Sheet struct {
	Name   string
	Hidden bool
}

// Book is an open workbook.
type Book interface {
	Sheets() []Sheet
	// Rows hands yield the rows that hold something, of the sheet at an index, until it returns false.
	// Sheets are asked for in their order.
	Rows(sheet int, yield func(document.Row) bool) error
}

// Names returns the names of the sheets.
func Names(book Book) []string {
	var names []string
	for _, sheet := range book.Sheets() {
		names = append(names, sheet.Name)
	}
	return names
}

// Find returns the index of the sheet with a name or, given none, of the first that is not hidden.
func Find(book Book, name string) (int, error) {
	const mostListed = 40
	sheets := book.Sheets()
	for _, fits := range []func(Sheet) bool{
		func(s Sheet) bool { return s.Name == name || name == "" && !s.Hidden },
		func(s Sheet) bool {
			return name == "" || strings.EqualFold(strings.TrimSpace(s.Name), strings.TrimSpace(name))
		},
	} {
		if i := slices.IndexFunc(sheets, fits); i >= 0 {
			return i, nil
		}
	}
	return 0, domain.InvalidArgument.Errorf("it has no sheet %.80q; its sheets are %.80q", name, Names(book)[:min(len(sheets), mostListed)])
}

// Text returns a cell of text, which is empty if the text is.
func Text(text string) document.Cell {
	if text == "" {
		return document.Cell{}
	}
	return document.Cell{Kind: document.TextCell, Value: text}
}

// Boolean returns the cell for a truth as either format saves it.
func Boolean(saved string) document.Cell {
	return document.Cell{Kind: document.BooleanCell, Value: strconv.FormatBool(saved == "1" || strings.EqualFold(saved, "true"))}
}

// Parse reads a finite number.
func Parse(saved string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(saved), 64)
	return number, err == nil && !math.IsInf(number, 0) && !math.IsNaN(number)
}

// Number returns a number with the 15 digits that a spreadsheet shows, so that 0.1+0.2 is 0.3.
// A whole number keeps all its digits, since it may be an id.
func Number(number float64) document.Cell {
	if number != math.Trunc(number) {
		number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'e', 14, 64), 64)
	}
	style := byte('f')
	if size := math.Abs(number); size >= 1e21 || size > 0 && size < 1e-9 {
		style = 'e'
	}
	return document.Cell{Kind: document.NumberCell, Value: strconv.FormatFloat(number, style, -1, 64)}
}

// Date returns a day, with its time unless that is midnight. Times are rounded to milliseconds, which is all that a
// spreadsheet shows, and well above the noise in the fraction of a day.
func Date(moment time.Time) document.Cell {
	value := strings.TrimSuffix(moment.Round(time.Millisecond).Format("2006-01-02T15:04:05.000"), ".000")
	return document.Cell{Kind: document.DateCell, Value: strings.TrimSuffix(value, "T00:00:00")}
}

// ISODate returns the cell for a date that is saved as ISO 8601.
func ISODate(saved string) document.Cell {
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05", time.RFC3339} {
		if moment, err := time.Parse(layout, saved); err == nil {
			return Date(moment)
		}
	}
	return Text(saved)
}

// Clock returns a time of day or a duration.
func Clock(seconds float64) document.Cell {
	sign, milliseconds := "", int64(math.Round(math.Abs(seconds)*1000))
	if seconds < 0 && milliseconds > 0 {
		sign = "-"
	}
	whole := milliseconds / 1000
	value := fmt.Sprintf("%s%02d:%02d:%02d.%03d", sign, whole/3600, whole/60%60, whole%60, milliseconds%1000)
	return document.Cell{Kind: document.DateCell, Value: strings.TrimSuffix(value, ".000")}
}

// Line gathers the cells of one row.
type Line struct {
	Cells []document.Cell
	bytes int
}

// Put sets the cell of a column, counted from 0.
func (l *Line) Put(column int, cell document.Cell) error {
	if cell.Kind == document.EmptyCell {
		return nil
	}
	if l.bytes += len(cell.Value); column >= MaxColumns || l.bytes > maxRowBytes {
		return ErrTooLarge
	}
	for len(l.Cells) <= column {
		l.Cells = append(l.Cells, document.Cell{})
	}
	l.Cells[column] = cell
	return nil
}
