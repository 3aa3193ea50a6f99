package table

import (
	"cmp"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const digits = "0123456789"

// readNumber returns text as a program writes it, "1.234,50" as "1234.50", if it is a number with this decimal mark.
// Digits that start with a zero are a code, and no number.
func readNumber(text string, decimal byte) (plain string, ok bool) {
	sign, rest := cutSign(text, decimal)
	whole, fraction, hasFraction := strings.Cut(rest, string(decimal))
	if hasFraction && !isFraction(fraction) || len(whole) > 1 && whole[0] == '0' {
		return "", false
	}
	if whole, ok = ungroup(whole); !ok {
		return "", false
	}
	if hasFraction {
		return sign + whole + "." + fraction, true
	}
	return sign + whole, true
}

// cutSign also takes an accountant's (7.25) and 7.25-. Without decimals, those are more likely a footnote or a range.
func cutSign(text string, decimal byte) (sign, rest string) {
	for _, minus := range []string{"-", "−"} {
		if rest, found := strings.CutPrefix(text, minus); found {
			return "-", rest
		}
	}
	switch last := len(text) - 1; {
	case strings.IndexByte(text, decimal) < 0:
	case text[0] == '(' && text[last] == ')':
		return "-", text[1:last]
	case text[last] == '-':
		return "-", text[:last]
	}
	return "", text
}

func isNumber(text string) bool {
	_, withPoint := readNumber(text, '.')
	_, withComma := readNumber(text, ',')
	return withPoint || withComma
}

func isDigits(text string) bool { return text != "" && strings.TrimLeft(text, digits) == "" }

// isFraction takes "25", and "25E+10" as a spreadsheet writes it.
func isFraction(text string) bool {
	fraction, exponent, scaled := strings.Cut(strings.ToUpper(text), "E")
	return isDigits(fraction) && (!scaled || isDigits(strings.TrimLeft(exponent, "+-")))
}

// ungroup takes the marks out of 1,234,567, 1 234 567 or India's 12,34,567.
func ungroup(whole string) (string, bool) {
	rest := strings.TrimLeft(whole, digits)
	if first := len(whole) - len(rest); rest == "" || first == 0 || first > 3 {
		return whole, isDigits(whole)
	}
	for _, mark := range []string{",", ".", " ", "\u00A0", "\u202F", "'", "’"} {
		if !strings.HasPrefix(rest, mark) {
			continue
		}
		groups := strings.Split(rest, mark)[1:]
		for i, group := range groups {
			if lakh := mark == "," && len(group) == 2 && i < len(groups)-1; !isDigits(group) || len(group) != 3 && !lakh {
				return "", false
			}
		}
		return strings.ReplaceAll(whole, mark, ""), true
	}
	return "", false
}

func rewrite(text string, decimal byte) string {
	if decimal != 0 {
		if plain, ok := readNumber(text, decimal); ok {
			return plain
		}
	}
	return text
}

// sighting is the first cell of some sort in a column.
type sighting struct {
	line int
	text string
}

func (s *sighting) see(line int, text string) {
	if s.line == 0 {
		*s = sighting{line, text}
	}
}

func (s sighting) seen() bool { return s.line > 0 }

// numberEvidence is what a column's cells say about how its numbers are written.
type numberEvidence struct {
	numbers, words int
	codes          bool     // it has the like of 10.0.0.1 or 1,2,3, beside which 1,2 is no number either
	point, comma   sighting // a number that only one decimal mark explains
	eitherPoint    sighting // 1.234, which both explain
	eitherComma    sighting // 1,234, likewise
	grouped        sighting // a number with a decimal point that is still not plain
}

func (s *numberEvidence) add(line int, c cell) {
	text := c.text
	if c.literal || isDigits(text) {
		s.numbers++
		return
	}
	withPoint, isPoint := readNumber(text, '.')
	withComma, isComma := readNumber(text, ',')
	switch {
	case !isPoint && !isComma:
		s.words++
		s.codes = s.codes || strings.Trim(text, digits+".,") == "" && strings.ContainsAny(text, digits)
		return
	case isPoint && isComma && strings.Contains(text, ","):
		s.eitherComma.see(line, text)
	case isPoint && isComma && withPoint != withComma:
		s.eitherPoint.see(line, text)
	case isPoint && isComma:
		if withPoint != text && !strings.Contains(text, " ") { // 555 123 456 may be a telephone's
			s.grouped.see(line, text)
		}
	case isPoint:
		if s.point.see(line, text); withPoint != text {
			s.grouped.see(line, text)
		}
	case strings.Contains(text, ","):
		s.comma.see(line, text)
	default: // 1.234.567, which may be a version or an address
		s.eitherPoint.see(line, text)
	}
	s.numbers++
}

func (s *numberEvidence) isNumeric() bool { return !s.codes && s.numbers >= s.words }

// chooseDecimals decides how each column's numbers are read: by its own cells or, if those can be read
// both ways, by the other columns. A column that stays in doubt is left as it is.
func (g *grid) chooseDecimals(table *Table) {
	var anyPoint, anyComma bool
	for i := range g.columns {
		if s := &g.columns[i].numbers; s.isNumeric() {
			anyPoint, anyComma = anyPoint || s.point.seen(), anyComma || s.comma.seen()
		}
	}
	for i := range g.columns {
		c, s := &g.columns[i], &g.columns[i].numbers
		point, comma := s.point.seen(), s.comma.seen()
		if !point && !comma {
			point, comma = anyPoint, anyComma
		}
		// Where commas separate the cells, and nothing speaks against it, 1.234 is what it seems.
		inDoubt := s.eitherComma.seen() || s.eitherPoint.seen() && (g.separator != ',' || anyComma)
		var shown sighting
		switch {
		case !s.isNumeric():
		case s.point.seen() && s.comma.seen():
			shown = s.comma
		case comma && !point:
			c.decimal, shown = ',', firstChanged(',', s.comma, s.eitherComma, s.eitherPoint, s.grouped)
		case point && !comma || !inDoubt:
			c.decimal, shown = '.', firstChanged('.', s.grouped, s.eitherComma)
		default:
			shown = cmp.Or(s.eitherComma, s.eitherPoint)
		}
		note := domain.RowNote{Kind: domain.NumbersRewritten, Column: c.name, Line: shown.line, Text: shown.text, Becomes: rewrite(shown.text, c.decimal)}
		switch {
		case !shown.seen():
			c.decimal = 0 // nothing is rewritten without a note
			continue
		case c.decimal == 0:
			note.Kind = domain.NumbersAmbiguous
		}
		table.note(note)
	}
}

func firstChanged(decimal byte, sightings ...sighting) sighting {
	for _, s := range sightings {
		if rewrite(s.text, decimal) != s.text {
			return s
		}
	}
	return sighting{}
}
