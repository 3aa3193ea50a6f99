package output_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/output"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func writeInPieces(w io.Writer, text string, piece int) {
	for len(text) > 0 {
		n := min(piece, len(text))
		_, _ = w.Write([]byte(text[:n]))
		text = text[n:]
	}
}

func TestEndsKeepsHeadAndTail(t *testing.T) {
	var all strings.Builder
	for i := range 300 {
		fmt.Fprintf(&all, "é%d\n", i)
		for _, piece := range []int{1, 7, 5000} {
			ends := output.NewEnds(200, nil)
			writeInPieces(ends, all.String(), piece)
			text, omitted := ends.Text()
			require.LessOrEqual(t, len(text), 200)
			if all.Len() <= 200 {
				require.Equal(t, all.String(), text)
				continue
			}
			head, tail, _ := strings.Cut(text, fmt.Sprintf("\n[%d bytes omitted]\n", omitted))
			require.True(t, strings.HasPrefix(all.String(), head) && strings.HasSuffix(all.String(), tail), text)
			require.Equal(t, all.Len(), len(head)+int(omitted)+len(tail))
		}
	}
}

func TestEndsStopsEndlessOutput(t *testing.T) {
	var cause error
	ends, block := output.NewEnds(100, func(err error) { cause = err }), bytes.Repeat([]byte("y"), 1<<20)
	for range output.MaxPrinted >> 20 {
		_, _ = ends.Write(block)
	}
	require.NoError(t, cause)
	_, _ = ends.Write(block)
	assert.ErrorIs(t, cause, domain.Unavailable)
}

func TestBacklogGivesEachByteOnce(t *testing.T) {
	backlog, want := output.NewBacklog(1000), strings.Repeat("aé€", 100)
	var got strings.Builder
	for i := range len(want) {
		_, _ = backlog.Write([]byte{want[i]})
		if i%5 == 0 {
			text, dropped, _ := backlog.Take(4, false)
			require.Zero(t, dropped)
			got.WriteString(text)
		}
	}
	for more := true; more; {
		var text string
		text, _, more = backlog.Take(4, true)
		got.WriteString(text)
	}
	assert.Equal(t, want, got.String())
}

func TestBacklogDropsTheOldest(t *testing.T) {
	backlog := output.NewBacklog(10)
	writeInPieces(backlog, strings.Repeat("x", 95)+"0123456789", 3)
	text, dropped, more := backlog.Take(100, true)
	assert.Equal(t, "0123456789", text)
	assert.EqualValues(t, 95, dropped)
	assert.False(t, more)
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
