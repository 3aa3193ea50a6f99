package search

import "unicode/utf8"

// longestShown is how many bytes of one line are reported.
const longestShown = 1000

// Line is a matching line, or one near it. Text is valid only while it is being emitted.
type Line struct {
	Number  int64
	Text    []byte // without its ending; UTF-8, but for bytes that the file itself has wrong
	Match   bool
	Clipped bool // Text is only a part of the line
}

// excerpt returns the line or, if it is long, its part around an offset.
func excerpt(line []byte, around int) Line {
	if len(line) <= longestShown {
		return Line{Text: line}
	}
	start := min(max(0, around-longestShown/2), len(line)-longestShown)
	return Line{Text: line[runeStart(line, start):runeStart(line, start+longestShown)], Clipped: true}
}

func runeStart(line []byte, at int) int {
	for back := 1; back < utf8.UTFMax && at > 0 && at < len(line) && !utf8.RuneStart(line[at]); back++ {
		at--
	}
	return at
}

// reporter numbers the lines of a file, and emits matches with their context, each line once.
type reporter struct {
	context int
	emit    func(Line) bool
	stopped bool

	number  int64  // of the last line seen
	emitted int64  // the number of the last line emitted
	owed    int    // lines of context that are still due after a match
	recent  []Line // a ring, by line number, of copies of the lines that a match would need before it
}

func (r *reporter) begin(emit func(Line) bool) {
	if r.recent == nil {
		r.recent = make([]Line, r.context)
	}
	*r = reporter{context: r.context, emit: emit, recent: r.recent}
}

func (r *reporter) match(line Line) {
	r.number++
	for number := max(r.emitted+1, r.number-int64(r.context)); number < r.number; number++ {
		r.send(r.recent[number%int64(r.context)])
	}
	line.Number, line.Match, r.owed = r.number, true, r.context
	r.send(line)
}

func (r *reporter) miss(line Line) {
	r.number++
	line.Number = r.number
	switch {
	case r.owed > 0:
		r.owed--
		r.send(line)
	case r.context > 0:
		slot := &r.recent[r.number%int64(r.context)]
		line.Text = append(slot.Text[:0], line.Text...)
		*slot = line
	}
}

func (r *reporter) send(line Line) {
	r.emitted = line.Number
	r.stopped = r.stopped || !r.emit(line)
}
