package wording

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// MaxVariable is the most JSON that a reply shows of one variable.
const MaxVariable = 4 << 10

// Variable words the summary of a large variable.
func Variable(summary port.PythonSummary) string {
	if summary.Length == 0 {
		return fmt.Sprintf("%s: %s…", summary.Type, summary.Start)
	}
	return fmt.Sprintf("%s of length %d: %s…", summary.Type, summary.Length, summary.Start)
}

// Rows tells how a run's input was read and what became of its results. After an error, the former may show its cause.
func Rows(run application.RowsResult) (sentences []string) {
	if input := run.Input; input != nil {
		sentences = append(sentences, describeInput(input))
	}
	for _, note := range run.Notes {
		sentences = append(sentences, rowNote(note))
	}
	results := run.Results
	if results == nil {
		return sentences
	}
	switch {
	case run.Written != nil:
		sentences = append(sentences, fmt.Sprintf("Wrote %s to %s.", Count(results.Count, "row", "rows"), Path(*run.Written)))
	case results.Count > len(results.First):
		sentences = append(sentences, "Only the first results are shown. To keep them all, give output.")
	}
	if results.Failed > 0 {
		sentences = append(sentences, fmt.Sprintf("Left out for an error: %s. To keep such a row, catch the exception.", Count(results.Failed, "row", "rows")))
	}
	if results.Dropped > 0 {
		sentences = append(sentences, fmt.Sprintf("Left out because the result was None: %s.", Count(results.Dropped, "row", "rows")))
	}
	return sentences
}

func describeInput(input *application.RowsInput) string {
	const mostColumns = 30
	quote := func(name string) string { return fmt.Sprintf("%.60q", name) }
	sentence := "Read " + Count(input.Count, "row", "rows")
	if len(input.Sheets.Names) > 1 {
		sentence += fmt.Sprintf(" from the sheet %s (sheet chooses among %s)", quote(input.Sheets.Read), some(input.Sheets.Names, quote))
	}
	if len(input.Columns) > 0 {
		sentence += ", with the keys " + first(mostColumns, input.Columns, quote)
	}
	return sentence + "."
}

// rowNotes has {name} where a field of the note goes.
var rowNotes = map[domain.RowNoteKind]string{
	domain.EncodingGuessed:  "The input's encoding is taken to be {text}; if letters look wrong, give encoding.",
	domain.BytesReplaced:    "Some of the input's bytes are not {text}, and are given as U+FFFD; if it has another encoding, give encoding.",
	domain.TitleSkipped:     "The header is taken to be line {line}, with {rows} of titles above it, from {text} on; if that is wrong, give header.",
	domain.HeaderLikeData:   "Line {line} is taken as the header, although it holds {text}; if the input has no header, give header 0.",
	domain.HeaderRepeated:   "Left out for repeating the header: {rows}, first at line {line}.",
	domain.ColumnRenamed:    "A column's name, {text}, is empty or taken, so its key is {column}.",
	domain.RowsShort:        "Shorter than the header, and filled up with empty cells: {rows}, first at line {line}.",
	domain.TotalIncluded:    "The last row (line {line}) starts with {text}. It is among the rows, so a sum that does not skip it may count twice.",
	domain.NumbersRewritten: "The numbers in {column} come in plain form, {text} (line {line}) as {becomes}, so do not convert them again.",
	domain.NumbersAmbiguous: "The numbers in {column} are ambiguous: in {text} (line {line}) the mark may be decimal or group thousands. They come as they are written, for the code to convert.",
	domain.TextMarked:       "An apostrophe was put before {cells}, such as {text}, that a spreadsheet would run as a formula or strip of digits. JSON Lines keeps text as it is.",
}

func rowNote(note domain.RowNote) string {
	return strings.NewReplacer(
		"{line}", strconv.Itoa(note.Line), "{rows}", Count(note.Count, "row", "rows"), "{cells}", Count(note.Count, "cell", "cells"),
		"{column}", strconv.Quote(note.Column), "{text}", strconv.Quote(note.Text), "{becomes}", strconv.Quote(note.Becomes),
	).Replace(rowNotes[note.Kind])
}
