package search

import (
	"bytes"
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// alphabet groups the characters that a program cannot tell apart into classes.
type alphabet struct {
	firsts []rune // the first character of each class, rising
	ascii  [utf8.RuneSelf]uint8
	// quick is ascii for skimming. What a byte alone cannot settle gets a column that is never built.
	quick [256]uint32
}

func newAlphabet(program *syntax.Prog) *alphabet {
	edges := map[rune]bool{}
	split := func(ranges ...rune) {
		for pair := range slices.Chunk(ranges, 2) {
			edges[pair[0]], edges[pair[1]+1] = true, true
		}
	}
	split(0, 0, '\n', '\n', '0', '9', 'A', 'Z', '_', '_', 'a', 'z')
	seen := map[*rune]bool{} // a repeat shares one large class among many instructions
	for _, inst := range program.Inst {
		switch {
		case len(inst.Rune) == 1:
			for _, r := range caseForms(inst.Rune[0]) {
				split(r, r)
			}
		case len(inst.Rune) > 1 && !seen[&inst.Rune[0]]:
			seen[&inst.Rune[0]] = true
			split(inst.Rune...)
		}
	}
	a := new(alphabet)
	for r := range edges {
		a.firsts = append(a.firsts, r)
	}
	slices.Sort(a.firsts)
	for r := range a.ascii {
		a.ascii[r] = uint8(a.classOf(rune(r)))
	}
	for c := range a.quick {
		if a.quick[c] = uint32(len(a.firsts)); c < utf8.RuneSelf && c != '\r' {
			a.quick[c] = uint32(a.ascii[c])
		}
	}
	return a
}

func (a *alphabet) classOf(r rune) int {
	class, found := slices.BinarySearch(a.firsts, r)
	if !found {
		class--
	}
	return class
}

func caseForms(r rune) []rune {
	forms := []rune{r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		forms = append(forms, other)
	}
	return forms
}

// state is a row's offset in an automaton's table, or one of the three below.
type state int32

const (
	unbuilt state = 0
	matched state = -1
	failed  state = -2 // nothing that follows on this line can match
)

const (
	noCharacter    rune = -1 // before a line's start and after its end
	automatonBytes      = 2 << 20
)

// automaton runs a program as a DFA whose states are built when the text first needs them. Package
// regexp has no DFA, so it is many times slower, and it cannot take a line in pieces.
type automaton struct {
	program  *syntax.Prog
	alphabet *alphabet
	width    int     // of a row: a column for each class, and one that is never built
	table    []state // the first row is unused, so that no state is 0
	threads  []threads
	known    map[string]state
	memory   int
	visited  []bool
}

// threads is what a state stands for: the instructions that wait for the next character.
type threads struct {
	waiting  []uint32
	previous rune // stands for all that are, or are not, part of a word
}

func newAutomaton(program *syntax.Prog, alphabet *alphabet) *automaton {
	a := &automaton{program: program, alphabet: alphabet, width: len(alphabet.firsts) + 1, visited: make([]bool, len(program.Inst))}
	a.forget()
	return a
}

// forget drops every state but the start.
func (a *automaton) forget() {
	a.table, a.threads = append(a.table[:0], make([]state, a.width)...), append(a.threads[:0], threads{})
	a.known, a.memory = map[string]state{}, 0
	a.intern(threads{previous: noCharacter})
}

func (a *automaton) start() state { return state(a.width) }

// run feeds part of a line. Once the state is matched, at is where the earliest match ends.
// It gives up, as failed, when ctx ends.
func (a *automaton) run(ctx context.Context, s state, piece []byte) (_ state, at int) {
	table, ascii := a.table, &a.alphabet.ascii
	for at < len(piece) {
		class, size := int(ascii[piece[at]%utf8.RuneSelf]), 1
		if piece[at] >= utf8.RuneSelf {
			r, length := utf8.DecodeRune(piece[at:])
			class, size = a.alphabet.classOf(r), length
		}
		next := table[int(s)+class]
		if next <= unbuilt {
			if next == unbuilt {
				next = a.build(s, class)
				table = a.table
				if ctx.Err() != nil {
					next = failed
				}
			}
			if next < unbuilt {
				return next, at
			}
		}
		s, at = next, at+size
	}
	return s, at
}

// finish feeds the line's end, and reports whether the line matches.
func (a *automaton) finish(s state) bool {
	if s < unbuilt {
		return s == matched
	}
	class := int(a.alphabet.ascii['\n'])
	next := a.table[int(s)+class]
	if next == unbuilt {
		next = a.build(s, class)
	}
	return next == matched
}

// skim runs over whole lines for as long as the transitions that are built show that they do not match.
// It returns an offset in the first line that may, or len(chunk).
func (a *automaton) skim(chunk []byte, from int) int {
	table, quick, s := a.table, &a.alphabet.quick, a.start()
	for at := from; at < len(chunk); at++ {
		if s = table[uint32(s)+quick[chunk[at]]]; s > unbuilt {
			continue
		}
		rest := bytes.IndexByte(chunk[at:], '\n')
		if s != failed || rest < 0 {
			return at
		}
		s, at = a.start(), at+rest
	}
	if from < len(chunk) && chunk[len(chunk)-1] != '\n' {
		return len(chunk) - 1 // the end of the last line has not been fed
	}
	return len(chunk)
}

// build works out the transition from s on a class, and remembers it. A line feed leads back to the start.
func (a *automaton) build(s state, class int) state {
	r := a.alphabet.firsts[class]
	if r == '\n' {
		r = noCharacter
	}
	after, isMatch := a.step(a.threads[int(s)/a.width], r)
	next := failed
	switch {
	case isMatch:
		next = matched
	case r == noCharacter:
		next = a.start()
	case len(after.waiting) == 0 && a.program.StartCond()&syntax.EmptyBeginText != 0:
	case a.memory > automatonBytes:
		a.forget()
		return a.intern(after)
	default:
		next = a.intern(after)
	}
	a.table[int(s)+class] = next
	return next
}

// step advances every thread, and a new one from the program's start, over r.
func (a *automaton) step(from threads, r rune) (after threads, isMatch bool) {
	holds := syntax.EmptyOpContext(from.previous, r)
	clear(a.visited)
	stack := append(slices.Clone(from.waiting), uint32(a.program.Start))
	for len(stack) > 0 {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; a.visited[pc] {
			continue
		}
		a.visited[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return threads{}, true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				after.waiting = append(after.waiting, inst.Out)
			}
		case syntax.InstFail:
		}
	}
	slices.Sort(after.waiting)
	after.waiting, after.previous = slices.Compact(after.waiting), ' '
	if syntax.IsWordChar(r) {
		after.previous = 'w'
	}
	return after, false
}

func (a *automaton) intern(t threads) state {
	key := []byte{byte(t.previous)}
	for _, pc := range t.waiting {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	s, ok := a.known[string(key)]
	if !ok {
		s = state(len(a.table))
		a.table, a.threads = append(a.table, make([]state, a.width)...), append(a.threads, t)
		a.known[string(key)] = s
		a.memory += 4*(a.width+len(t.waiting)) + len(key) + 64
	}
	return s
}
