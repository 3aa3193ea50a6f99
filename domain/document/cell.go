package document

// CellKind is the type of a cell's value.
type CellKind uint8

// The kinds of cell. A formula has the kind of its saved result, and an error such as #N/A is text.
const (
	EmptyCell CellKind = iota
	TextCell
	NumberCell  // Value is a finite number as JSON writes it: -12.5
	BooleanCell // Value is true or false
	DateCell    // Value is 2024-03-01, 2024-03-01T13:30:00 or, for a time or a duration, 13:30:00; milliseconds follow unless they are 0
)

// Cell is one value of a sheet.
type Cell struct {
	Kind  CellKind
	Value string
	Shown string // a number as its format gives it meaning, such as 12.5% or 00123; empty if Value says it all
}

// Row is a row of a sheet that holds something. Its cells start at the first column, and end at the last that is not empty.
type Row struct {
	Number int // from 1, as a spreadsheet shows it
	Cells  []Cell
}

// Sheets is what a workbook holds.
type Sheets struct {
	Names []string // in the workbook's order
	Read  string   // the one whose rows were given
}
