package output

import (
	"bytes"
	"context"
	"regexp"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// maxShownLine is how much of a long line is given, around its first match.
const maxShownLine = 500

// Match is a line that matches, or of a long one the part that does.
type Match struct {
	Offset  int64 // of Text
	Text    string
	Clipped bool
}

// Search calls take with each kept line from an offset on that matches, until take refuses one.
// The Piece has no text: it tells what could not be searched, and where the refused line starts.
func (l *Log) Search(ctx context.Context, from int64, pattern *regexp.Regexp, take func(Match) bool) (Piece, error) {
	piece := Piece{Next: from}
	for _, part := range l.kept(from) {
		if part.start > piece.Next {
			piece.Omitted, piece.OmittedAt, piece.Next = part.start-piece.Next, piece.Next, part.start
		}
		for line := range bytes.Lines(part.data) {
			if err := ctx.Err(); err != nil {
				return Piece{}, err
			}
			content := withoutEnding(line)
			if found := pattern.FindIndex(content); found != nil && !take(excerpt(content, piece.Next, found[0])) {
				piece.More = true
				return piece, nil
			}
			piece.Next += int64(len(line))
		}
	}
	return piece, nil
}

type part struct {
	start int64
	data  []byte
}

// kept copies all that is kept from an offset on, so that a search does not hold up the process.
func (l *Log) kept(from int64) (parts []part) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.parts(from)
}

func (l *Log) parts(from int64) (parts []part) {
	for from < l.total {
		start, data := l.stretch(from, l.headSize+l.tailSize)
		parts, from = append(parts, part{start, data}), start+int64(len(data))
	}
	return parts
}

func excerpt(line []byte, offset int64, matchAt int) Match {
	if len(line) <= maxShownLine {
		return Match{Offset: offset, Text: string(line)}
	}
	rest := fromRuneStart(line[max(0, min(matchAt-maxShownLine/5, len(line)-maxShownLine)):])
	shown := text.TrimPartialRune(rest[:min(len(rest), maxShownLine)])
	return Match{Offset: offset + int64(len(line)-len(rest)), Text: string(shown), Clipped: true}
}
