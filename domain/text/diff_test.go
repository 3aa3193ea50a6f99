package text_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// patched applies a diff strictly: each hunk must stand where it says.
func patched(t require.TestingT, before, diff string) string {
	old, at := slices.Collect(strings.Lines(before)), 0
	lines := slices.Collect(strings.Lines(diff))
	var out strings.Builder
	for i := 2; i < len(lines); i++ {
		sign, line := lines[i][0], lines[i][1:]
		if i+1 < len(lines) && lines[i+1][0] == '\\' {
			line = strings.TrimSuffix(line, "\n")
		}
		switch sign {
		case '@':
			var start int
			_, err := fmt.Sscanf(line, "@ -%d", &start)
			require.NoError(t, err)
			for ; at < start-1; at++ {
				out.WriteString(old[at])
			}
		case ' ', '-':
			if old[at] != line {
				require.Equal(t, old[at], line)
			}
			at++
		}
		if sign == ' ' || sign == '+' {
			out.WriteString(line)
		}
	}
	return out.String() + strings.Join(old[at:], "")
}

func TestDiff(t *testing.T) {
	assert.Empty(t, text.Diff("a/f", "b/f", "x\n", "x\n"))
	assert.Equal(t, "--- /dev/null\n+++ b/my f\t\n@@ -0,0 +1 @@\n+x\n\\ No newline at end of file\n", text.Diff("/dev/null", "b/my f", "", "x"))
	assert.Equal(t, "--- \"a/\\012\"\n+++ b\n@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+five\n 6\n 7\n 8\n",
		text.Diff("a/\n", "b", "1\n2\n3\n4\n5\n6\n7\n8\n9\n", "1\n2\n3\n4\nfive\n6\n7\n8\n9\n"))
}

func TestDiffTurnsOneTextIntoTheOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "a\n", "b\n", "c\r\n", "\n", "d"}), 0, 40)
		draw := func(label string) string { return strings.Join(lines.Draw(t, label), "") }
		start, middle, end := draw("start"), draw("middle"), draw("end")
		before, after := start+draw("a")+middle+draw("b")+end, start+draw("c")+middle+draw("d")+end
		require.Equal(t, after, patched(t, before, text.Diff("a", "b", before, after)))
	})
}

func TestScatteredEditsGiveASmallDiff(t *testing.T) {
	const lines, every = 60_000, 30
	var before, after strings.Builder
	for i := range lines {
		fmt.Fprintf(&before, "line %d\n", i%97) // no line is unique
		if i%every == 0 {
			i += 40
		}
		fmt.Fprintf(&after, "line %d\n", i%97)
	}
	diff := text.Diff("a", "b", before.String(), after.String())
	assert.Equal(t, lines/every, strings.Count(diff, "\n-line"))
	assert.True(t, after.String() == patched(t, before.String(), diff))
}
