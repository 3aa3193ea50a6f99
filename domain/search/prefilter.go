package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// commonBytes runs from the most frequent in source code and prose to the least. Others are rarer still.
const commonBytes = " \te\nt\xD0\xD1\xC3rasnio0,lcu.dp/)(fm\"gx1h_=:b2vy-TS{}AEIRCNOPLM346D8F*kw5B][79VU\\GXH'<>;WqzjKY#&+!%|QZJ"

const caseBit = 0x20

// needle is a literal that is looked for by its rarest byte, which the processor finds many at a time.
type needle struct {
	literal string
	ignore  byte // the bits that a comparison overlooks: caseBit or none
	rare    byte
	rareAt  int
}

// needlesOf returns strings of which every matching line holds one, as UTF-8 or as Windows-1252.
func needlesOf(tree *syntax.Regexp) []needle {
	var a analysis
	required := a.of(tree).oneOf
	if worth(required) == 0 {
		return nil
	}
	spellings := slices.Concat(required, a.oddCases)
	for _, literal := range required {
		if legacy, err := charmap.Windows1252.NewEncoder().String(literal); err == nil {
			spellings = append(spellings, legacy)
		}
	}
	slices.Sort(spellings)
	var needles []needle
	for _, literal := range slices.Compact(spellings) {
		n := needle{literal: literal}
		if a.folded {
			n.ignore = caseBit
		}
		for i := range len(literal) {
			if rarity(literal[i]) > rarity(literal[n.rareAt]) {
				n.rareAt = i
			}
		}
		n.rare = literal[n.rareAt]
		needles = append(needles, n)
		if lower := n.rare | caseBit; a.folded && 'a' <= lower && lower <= 'z' {
			n.rare ^= caseBit
			needles = append(needles, n)
		}
	}
	return needles
}

func rarity(c byte) uint { return uint(strings.IndexByte(commonBytes, c)) }

// index returns where the needle first stands in data at or after from, or len(data).
func (n *needle) index(data []byte, from int) int {
	for last := len(data) - len(n.literal); from <= last; from++ {
		skip := bytes.IndexByte(data[from+n.rareAt:last+n.rareAt+1], n.rare)
		if skip < 0 {
			break
		}
		from += skip
		same := 0
		for same < len(n.literal) && (data[from+same]^n.literal[same])&^n.ignore == 0 {
			same++
		}
		if same == len(n.literal) {
			return from
		}
	}
	return len(data)
}

// prefilter finds the places in a chunk that are worth a look.
type prefilter struct {
	needles []needle
	ahead   []int // where each needle stands next, or -1
}

func (p *prefilter) reset() {
	p.ahead = p.ahead[:0]
	for range p.needles {
		p.ahead = append(p.ahead, -1)
	}
}

// next returns an offset in the first line from there on that may match, or len(chunk).
func (p *prefilter) next(chunk []byte, from int) int {
	if len(p.needles) == 0 {
		return from
	}
	for i := range p.needles {
		if p.ahead[i] < from {
			p.ahead[i] = p.needles[i].index(chunk, from)
		}
	}
	return slices.Min(p.ahead)
}
