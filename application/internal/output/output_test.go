package output_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/output"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

func writeInPieces(w io.Writer, all string, piece int) {
	for len(all) > 0 {
		n := min(piece, len(all))
		_, _ = w.Write([]byte(all[:n]))
		all = all[n:]
	}
}

func logOf(head, tail int, all string, piece int) *output.Log {
	log := output.NewLog(head, tail)
	writeInPieces(log, all, piece)
	log.End()
	return log
}

func TestEndsKeepsHeadAndTail(t *testing.T) {
	var all strings.Builder
	for i := range 300 {
		fmt.Fprintf(&all, "é%d\n", i)
		for _, piece := range []int{1, 7, 5000} {
			ends := logOf(200, 200, all.String(), piece).Ends(0, text.Budget{Bytes: 200})
			require.LessOrEqual(t, len(ends.Text), 200)
			if all.Len() <= 200 {
				require.Equal(t, all.String(), ends.Text)
				continue
			}
			head, tail, _ := strings.Cut(ends.Text, fmt.Sprintf("\n[%d bytes omitted]\n", ends.Omitted))
			require.True(t, utf8.ValidString(ends.Text), ends.Text)
			require.Equal(t, all.String()[:ends.OmittedAt], head)
			require.Equal(t, all.String()[ends.OmittedAt+ends.Omitted:], tail)
		}
	}
}

func TestPagesGiveAllThatIsKeptAtItsOffset(t *testing.T) {
	for size := range 60 {
		for _, piece := range []int{1, 7, 5000} {
			all := strings.Repeat("aé€", size)
			log := logOf(50, 70, all, piece)
			var lost int64
			page := output.Piece{More: true}
			for pages := 0; page.More; pages++ {
				require.Less(t, pages, 100, "no progress")
				from := page.Next
				page = log.Page(from, text.Budget{Bytes: 16})
				require.Equal(t, all[from+page.Omitted:page.Next], page.Text)
				lost += page.Omitted
			}
			require.EqualValues(t, len(all), page.Next)
			require.InDelta(t, max(0, len(all)-120), lost, utf8.UTFMax-1)
		}
	}
}

func TestAReaderGivesEachByteOnce(t *testing.T) {
	log, want := output.NewLog(100, 1000), strings.Repeat("aé€", 100)
	reader := output.NewReader(log)
	var got strings.Builder
	for i := range len(want) {
		_, _ = log.Write([]byte{want[i]})
		if i%5 == 0 {
			piece := reader.Take(text.Budget{Bytes: 4})
			require.True(t, piece.Omitted == 0 && utf8.ValidString(piece.Text))
			got.WriteString(piece.Text)
		}
	}
	for piece := (output.Piece{More: true}); piece.More; {
		piece = reader.Take(text.Budget{Bytes: 4})
		got.WriteString(piece.Text)
	}
	assert.Equal(t, want, got.String())
}

func TestAReaderThatIsBehindOmitsTheOldest(t *testing.T) {
	reader := output.NewReader(logOf(5, 10, strings.Repeat("x", 95)+"0123456789", 3))
	assert.Equal(t, output.Piece{Text: "0123456789", Omitted: 95, Next: 105}, reader.Take(text.Budget{Bytes: 100}))
}

func TestASearchGivesOffsetsAndTellsOfTheGap(t *testing.T) {
	long := strings.Repeat("x", 900) + "hit" + strings.Repeat("x", 900)
	all := "hit 1\r\nmiss\n" + strings.Repeat("lost hit\n", 10) + long + "\nlast hit"
	log := logOf(12, len(long)+9, all, 7)
	var matches []output.Match
	piece, err := log.Search(t.Context(), 0, regexp.MustCompile("hit"), func(m output.Match) bool {
		matches = append(matches, m)
		return len(matches) < 3
	})
	require.NoError(t, err)
	assert.Equal(t, output.Piece{Omitted: 90, OmittedAt: 12, Next: int64(len(all) - len("last hit")), More: true}, piece)
	for _, m := range matches {
		assert.Contains(t, m.Text, "hit")
		assert.True(t, strings.HasPrefix(all[m.Offset:], m.Text))
	}
	assert.Equal(t, "hit 1", matches[0].Text)
	assert.True(t, matches[1].Clipped)
}

func TestAWatchSeesEveryUnreadLine(t *testing.T) {
	for name, c := range map[string]struct {
		read, unread, later string
		at                  int64
		found               bool
	}{
		"unread":            {"a\n", "ready\n", "", 2, true},
		"read already":      {"ready\n", "", "other\n", 0, false},
		"split, and open":   {"", "a\nrea", "dy", 2, true},
		"lost from the log": {"", "", strings.Repeat("x\n", 50) + "ready\r\n" + strings.Repeat("x\n", 50), 100, true},
		"not at the start":  {"", "al", "ready\n", 0, false},
	} {
		log := output.NewLog(10, 10)
		reader := output.NewReader(log)
		writeInPieces(log, c.read, 3)
		reader.Take(text.Budget{Bytes: 10})
		writeInPieces(log, c.unread, 3)
		watch := reader.Watch(regexp.MustCompile("^ready$"))
		writeInPieces(log, c.later, 3)
		at, found := watch.Stop()
		assert.Equal(t, []any{c.at, c.found}, []any{at, found}, name)
	}
}

func TestInboxIsBoundedAndEnds(t *testing.T) {
	inbox := output.NewInbox()
	require.True(t, inbox.Send("abc", 4))
	require.False(t, inbox.Send("de", 4))
	inbox.Close()
	require.False(t, inbox.Send("d", 4))
	got, err := io.ReadAll(inbox)
	require.NoError(t, err)
	assert.Equal(t, "abc", string(got))
}
