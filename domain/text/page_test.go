package text_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// pages follows a window to its end, and returns the pages in the file's order.
func pages(t require.TestingT, data, charset string, first text.Window, budget int) []text.Page {
	var all []text.Page
	for w := &first; w != nil; w = all[len(all)-1].Next {
		require.NoError(t, w.Check())
		page, err := open(t, data, charset).Page(context.Background(), *w, budget)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.Text), budget)
		require.True(t, utf8.ValidString(page.Text))
		require.LessOrEqual(t, len(all), len(data), "paging makes no progress")
		all = append(all, page)
	}
	if first.Tail > 0 {
		slices.Reverse(all)
	}
	return all
}

func joined(all []text.Page) string {
	var out strings.Builder
	for _, page := range all {
		out.WriteString(page.Text)
	}
	return out.String()
}

func TestWindows(t *testing.T) {
	for _, c := range []struct {
		content string
		window  text.Window
		want    string
	}{
		{"a\nb\n", text.Window{Tail: 1}, "b"},
		{"a\r\nb", text.Window{Tail: 5}, "a\r\nb"},
		{"a\n\n\n", text.Window{Tail: 2}, "\n"},
		{"a\r\nb\r\n", text.Window{Head: 1}, "a"},
		{"a\nb\nc\n", text.Window{Offset: 2, Limit: 1}, "b\n"},
		{"a\nb\nc", text.Window{Offset: 2, LineNumbers: true}, "     2\tb\n     3\tc"},
		{"a\nb\nc\n", text.Window{Tail: 2, LineNumbers: true}, "     2\tb\n     3\tc"},
		{"a\nb\n", text.Window{Offset: math.MaxInt64, Limit: math.MaxInt64}, ""},
		{"a\nb\n", text.Window{ByteLength: math.MaxInt64}, "a\nb\n"},
		{"", text.Window{Tail: 1}, ""},
		{"", text.Window{LineNumbers: true}, ""},
	} {
		for _, encoding := range []string{"utf-8", "utf-8-bom", "utf-16"} {
			assert.Equal(t, c.want, joined(pages(t, saved(t, encoding, c.content), "", c.window, 100)), "%+v of %q as %s", c.window, c.content, encoding)
		}
	}
}

func TestPastTheEndSaysHowManyLinesThereAre(t *testing.T) {
	for _, content := range []string{"a\nb", "a\nb\n"} {
		for _, offset := range []int64{3, 9} {
			page := pages(t, content, "", text.Window{Offset: offset}, 100)[0]
			assert.True(t, page.PastEnd)
			assert.EqualValues(t, 2, page.LastLine)
		}
	}
}

func TestContradictoryWindows(t *testing.T) {
	for _, w := range []text.Window{{Head: -1}, {Head: 1, Tail: 1}, {Head: 1, Limit: 1}, {Offset: 2, ByteOffset: 1}, {Tail: 1, ByteOffset: 1}, {Limit: 1, ByteLength: 1}} {
		assert.ErrorIs(t, w.Check(), domain.InvalidArgument, "%+v", w)
	}
}

func TestPagingGivesEverythingOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.SampledFrom(formats).Draw(t, "format")
		content := f.drawText(t, "content", "\n", "\r\n")
		data, lines := saved(t, f.encoding, content), slices.Collect(strings.Lines(content))
		budget, skip, count := rapid.IntRange(32, 120).Draw(t, "budget"), rapid.IntRange(0, 5).Draw(t, "skip"), rapid.IntRange(1, 30).Draw(t, "count")
		read := func(w text.Window) string { return joined(pages(t, data, f.charset(), w, budget)) }

		require.Equal(t, content, read(text.Window{}))
		chosen := lines[min(skip, len(lines)):min(skip+count, len(lines))]
		require.Equal(t, strings.Join(chosen, ""), read(text.Window{Offset: int64(skip + 1), Limit: int64(count)}))
		if f.encoding == "shift_jis" || f.encoding == "gb18030" {
			return // nothing marks where their characters start, so they cannot be entered mid-line
		}
		require.Equal(t, strings.Join(lines[max(0, len(lines)-count):], ""), read(text.Window{Tail: int64(count), ByteLength: int64(len(data))}))
		var byBytes string
		for at := 0; at < len(data); at += count {
			byBytes += read(text.Window{ByteOffset: int64(at), ByteLength: int64(count)})
		}
		require.Equal(t, content, byBytes)

		for _, w := range []text.Window{{LineNumbers: true}, {Tail: 1000, ByteLength: int64(len(data)), LineNumbers: true}} {
			rebuilt := make([]string, len(lines))
			for _, page := range pages(t, data, f.charset(), w, budget) {
				for line := range strings.Lines(page.Text) {
					var number int
					_, err := fmt.Sscan(line[:6], &number)
					require.NoError(t, err)
					rebuilt[number-1] += line[7:]
				}
			}
			require.True(t, slices.Equal(lines, rebuilt), "%+v gave %q", w, rebuilt)
		}
	})
}

func TestWindows1252ThatLooksLikeUTF8AtAPageEnd(t *testing.T) {
	content := strings.Repeat("„groß“ é ", 40) // ß“ is also a UTF-8 character
	data := saved(t, "windows-1252", content)
	assert.Equal(t, "groß“", joined(pages(t, saved(t, "windows-1252", "„é\ngroß“"), "", text.Window{Tail: 1}, 100)))
	for budget := 32; budget < 50; budget++ {
		for _, w := range []text.Window{{}, {Tail: 1}} {
			assert.Equal(t, content, joined(pages(t, data, "", w, budget)))
		}
	}
}

func TestLinesFarIntoAFile(t *testing.T) {
	var content strings.Builder
	for i := 1; i <= 50_000; i++ {
		fmt.Fprintf(&content, "line %d\n", i)
	}
	content.WriteString("café\n")
	for _, encoding := range []string{"utf-8", "utf-16", "windows-1252"} {
		data := saved(t, encoding, content.String())
		assert.Equal(t, "line 50000\ncafé\n", joined(pages(t, data, "", text.Window{Offset: 50_000}, 100)))
		assert.Equal(t, " 50001\tcafé", joined(pages(t, data, "", text.Window{Tail: 1, LineNumbers: true}, 100)))
	}
}

// endless is a file of any size, made of one repeated piece, that counts what is read of it.
type endless struct {
	piece string
	read  int
}

func (e *endless) ReadAt(p []byte, at int64) (int, error) {
	for i := range p {
		p[i] = e.piece[(at+int64(i))%int64(len(e.piece))]
	}
	e.read += len(p)
	return len(p), nil
}

func TestTheEndsOfAHugeFileCostLittle(t *testing.T) {
	for _, piece := range []string{"log\n", "one line"} {
		source := &endless{piece: piece}
		file, err := text.Open("f", source, 1<<40, text.Encoding{})
		require.NoError(t, err)
		page, err := file.Page(t.Context(), text.Window{Tail: 5}, 1000)
		require.NoError(t, err)
		assert.EqualValues(t, 1<<40, page.End)
		assert.Less(t, source.read, 20_000)
		_, err = file.Extend(t.Context(), "é", text.Encoding{})
		require.NoError(t, err)
		assert.Less(t, source.read, 3<<20)
	}
}

func TestPagingStopsWhenCancelledOrTheFileShrinks(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	file, err := text.Open("f", &endless{piece: "x"}, 1<<40, text.Encoding{})
	require.NoError(t, err)
	_, err = file.Page(ctx, text.Window{Offset: 2}, 100)
	require.ErrorIs(t, err, context.Canceled)

	_, err = text.Open("f", io.NewSectionReader(strings.NewReader("ab"), 0, 2), 10, text.Encoding{})
	assert.ErrorIs(t, err, domain.Conflict)
}
