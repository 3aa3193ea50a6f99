package search

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// commonBytes runs from the most frequent in source code and prose to the least. Others are rarer still.
const commonBytes = " \te\nt\xD0\xD1\xC3rasnio0,lcu.dp/)(fm\"gx1h_=:b2vy-TS{}AEIRCNOPLM346D8F*kw5B][79VU\\GXH'<>;WqzjKY#&+!%|QZJ"

const caseBit = 0x20

// needle is a literal that is looked for by its two rarest bytes.
type needle struct {
	literal      string
	ignore       byte // the bits that a comparison overlooks: caseBit or none
	rarest, next int  // offsets in literal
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
		needles = append(needles, newNeedle(literal, a.folded))
	}
	return needles
}

func newNeedle(literal string, folded bool) needle {
	n := needle{literal: literal}
	if folded && strings.ContainsFunc(literal, isASCIILetter) {
		n.ignore = caseBit
	}
	rarity := func(at int) uint { return uint(strings.IndexByte(commonBytes, literal[at])) }
	for at := 1; at < len(literal); at++ {
		if rarity(at) > rarity(n.rarest) {
			n.rarest, n.next = at, n.rarest
		} else if n.next == n.rarest || rarity(at) > rarity(n.next) {
			n.next = at
		}
	}
	return n
}

func isASCIILetter(r rune) bool { return 'a' <= r|caseBit && r|caseBit <= 'z' }

// index returns where the needle first stands in data at or after from, or len(data). It jumps from
// one rarest byte to the next for as long as they are far enough apart for that to pay.
func (n *needle) index(data []byte, from int) int {
	const worthwhileJump = 64
	rare, last := n.literal[n.rarest], len(data)-len(n.literal)
	if n.ignore != 0 && isASCIILetter(rune(rare)) {
		return n.sweep(data, from)
	}
	for credit := 8 * worthwhileJump; credit > 0 && from <= last; from++ {
		jump := bytes.IndexByte(data[from+n.rarest:last+n.rarest+1], rare)
		if jump < 0 {
			return len(data)
		}
		if from, credit = from+jump, credit+jump-worthwhileJump; n.startsAt(data, from) {
			return from
		}
	}
	return n.sweep(data, from)
}

// sweep is index for data in which the rarest byte is common. It tries both bytes at sixteen places at once.
func (n *needle) sweep(data []byte, from int) int {
	const stride = 16
	for last := len(data) - len(n.literal); from <= last; {
		from += skipPairs(data[from+n.rarest:last+n.rarest+1], data[from+n.next:last+n.next+1], n.literal[n.rarest], n.literal[n.next], n.ignore)
		for end := min(from+stride, last+1); from < end; from++ {
			if n.startsAt(data, from) {
				return from
			}
		}
	}
	return len(data)
}

// skipPairs returns a number of offsets at which a does not hold x while b holds y.
func skipPairs(a, b []byte, x, y, ignore byte) (skipped int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	xs, ys, keep := ones*uint64(x), ones*uint64(y), ones*uint64(^ignore)
	for b = b[:len(a)]; skipped < len(a)-15; skipped += 16 {
		p, q := (*[16]byte)(a[skipped:skipped+16]), (*[16]byte)(b[skipped:skipped+16])
		// A byte of these is zero where both are right.
		low := ((binary.LittleEndian.Uint64(p[:8]) ^ xs) | (binary.LittleEndian.Uint64(q[:8]) ^ ys)) & keep
		high := ((binary.LittleEndian.Uint64(p[8:]) ^ xs) | (binary.LittleEndian.Uint64(q[8:]) ^ ys)) & keep
		if ((low-ones)&^low|(high-ones)&^high)&tops != 0 {
			break
		}
	}
	return skipped
}

func (n *needle) startsAt(data []byte, at int) bool {
	for i := range len(n.literal) {
		if (data[at+i]^n.literal[i])&^n.ignore != 0 {
			return false
		}
	}
	return true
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

// next returns where the first needle from there on stands, or len(chunk).
func (p *prefilter) next(chunk []byte, from int) int {
	for i := range p.needles {
		if p.ahead[i] < from {
			p.ahead[i] = p.needles[i].index(chunk, from)
		}
	}
	return slices.Min(p.ahead)
}
