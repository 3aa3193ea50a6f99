package xlsx

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/xuri/nfp"

	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/grid"
)

const (
	longestCode = 255       // Excel's own limit
	lastDay     = 2_958_466 // the end of the year 9999
	secondsADay = 24 * 60 * 60
)

// format is what a number format says of a number's meaning. How it rounds and groups is left out.
type format struct {
	date, clock, elapsed bool
	percent              bool
	currency             string
	width                int // to which zeros pad it, as in a postcode
}

// readFormats finds the format of each style that a cell can have. Other lists have elements of the same names.
func (b *book) readFormats(part string) error {
	stream, err := b.pack.Stream(part)
	if err != nil {
		return err
	}
	var list string
	var ids []int
	custom := map[int]format{}
	for element, err := range stream.Elements() {
		switch {
		case err != nil:
		case slices.Contains([]string{"numFmts", "cellXfs", "cellStyleXfs", "dxfs", "extLst"}, element.Name):
			list = element.Name
		case list == "numFmts" && element.Name == "numFmt":
			custom[element.Int("numFmtId", -1)], err = parseFormat(element.Attr("formatCode")), b.pack.Keep(grid.EntryBytes)
		case list == "cellXfs" && element.Name == "xf":
			ids, err = append(ids, element.Int("numFmtId", 0)), b.pack.Keep(grid.EntryBytes)
		}
		if err != nil {
			return err
		}
	}
	b.formats = make([]format, len(ids))
	for i, id := range ids {
		var isCustom bool
		if b.formats[i], isCustom = custom[id]; !isCustom {
			b.formats[i] = builtInFormat(id)
		}
	}
	return nil
}

// builtInFormat knows the formats that a file only numbers. Those from 27 on are East Asian and Thai.
func builtInFormat(id int) format {
	within := func(first, last int) bool { return id >= first && id <= last }
	return format{
		percent: within(9, 10),
		date:    within(14, 17) || id == 22 || within(27, 31) || within(34, 36) || within(50, 58) || within(71, 74) || id == 77 || id == 81,
		clock:   within(18, 21) || within(32, 33) || within(45, 47) || within(75, 76) || within(78, 80),
		elapsed: id == 46 || id == 79,
	}
}

func parseFormat(code string) (f format) {
	if len(code) > longestCode {
		return f
	}
	if len(code) > 1 && strings.Trim(code, "0") == "" {
		return format{width: len(code)}
	}
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return f
	}
	months := false // or minutes, which are written alike
	for _, token := range sections[0].Items {
		switch letters := strings.ToLower(token.TValue); token.TType {
		case nfp.TokenTypeDateTimes:
			f.date = f.date || strings.ContainsAny(letters, "yde")
			f.clock = f.clock || strings.ContainsAny(letters, "hs")
			months = months || strings.HasPrefix(letters, "m")
		case nfp.TokenTypeElapsedDateTimes:
			f.clock, f.elapsed = true, true
		case nfp.TokenTypePercent:
			f.percent = true
		case nfp.TokenTypeCurrencyLanguage:
			for _, part := range token.Parts {
				if part.Token.TType == nfp.TokenSubTypeCurrencyString {
					f.currency = part.Token.TValue
				}
			}
		case nfp.TokenTypeLiteral:
			if strings.ContainsFunc(letters, func(r rune) bool { return unicode.Is(unicode.Sc, r) }) {
				f.currency = strings.Trim(token.TValue, " (-")
			}
		}
	}
	f.date = f.date || months && !f.clock
	return f
}

func (f format) apply(number float64, from1904 bool) document.Cell {
	inRange := number >= 0 && number < lastDay
	switch {
	case f.elapsed && math.Abs(number) < lastDay, f.clock && inRange && number < 1:
		return grid.Clock(number * secondsADay)
	case (f.date || f.clock) && inRange:
		return grid.Date(dayOf(number, from1904))
	}
	cell := grid.Number(number)
	switch {
	case f.percent:
		cell.Shown = grid.Number(number*100).Value + "%"
	case f.currency != "":
		cell.Shown = cell.Value + " " + f.currency
	case number >= 0 && len(cell.Value) < f.width && number == math.Trunc(number):
		cell.Shown = strings.Repeat("0", f.width-len(cell.Value)) + cell.Value
	}
	return cell
}

func dayOf(serial float64, from1904 bool) time.Time {
	start := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		start = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if serial < 60 { // Excel counts a 29 February 1900, which never was
		serial++
	}
	return time.UnixMilli(start.UnixMilli() + int64(math.Round(serial*secondsADay*1000))).UTC()
}
