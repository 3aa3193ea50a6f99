//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
)

func historyExperiments() []experiment {
	return []experiment{{"history/write", historyCost}, {"history/many-changes", manyChanges}, {"history/no-copies", noCopies}}
}

func historyCost(l *lab) {
	write := writing(4 * kb)
	on, off := l.ours(l.tempDir()), l.ours(l.tempDir(), "--history-size=off")
	l.report(compared("Write 4 KB", "history off", l.interleave(quickCalls, write(on), write(off)), atMost(1.5)))
}

func manyChanges(l *lab) {
	old, changes, newest := l.ours(l.tempDir()), l.scaled(100_000), 0
	old.pipeline(changes, 64, func(i int) step {
		arguments := object{"path": fmt.Sprintf("file%d.txt", i%20), "content": sourceText(smallFile, i)}
		return step{"write_file", arguments, func(a answer) { newest = max(newest, a.ChangeID) }}
	})
	expect(newest == changes, "%d writes made %d changes", changes, newest)
	write := writing(4 * kb)
	pair := l.interleave(quickCalls, write(old), write(l.ours(l.tempDir())))
	l.report(compared("Write 4 KB after "+grouped(changes)+" changes", "new history", pair, theSame))
}

func noCopies(l *lab) {
	state := l.tempDir()
	s := l.ours(l.tempDir(), projectProfile, "--state-dir", state)
	// Random text, so that a copy could be neither compressed nor shared.
	noise := func(int) string { return rand.Text() + "     \n" }
	const piecesInMB = mb / 32
	check(os.Mkdir(s.path("before"), 0o755))
	for i := range 64 {
		putPieces(s.path(fmt.Sprintf("before/part%d.txt", i)), piecesInMB, noise)
	}
	putPieces(s.path("large.log"), 64*piecesInMB, noise)
	writing(kb)(s)() // opens the store

	growth := func(tool string, arguments object) figure {
		_, before := weigh(state)
		expect(s.call(tool, arguments).ChangeID > 0, "%s made no undoable change", tool)
		_, after := weigh(state)
		return sizes(max(0, after-before))
	}
	moved := growth("move_file", object{"source": "before", "destination": "after"})
	_, size := weigh(s.path("after"))
	expect(size == 64*mb, "the moved directory holds %.0f bytes", size)
	addition := sourceText(4*kb, 0)
	appended := growth("append_file", object{"path": "large.log", "content": addition})
	expect(strings.HasSuffix(contentOf(s.path("large.log")), addition), "the append is missing")
	l.report(
		alone("State added by moving a 64 MB directory", moved, under(mb)),
		alone("State added by appending to a 64 MB file", appended, under(mb)))
}
