package search

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// found returns grep's lines for data, read through a buffer of the given length.
func found(t testing.TB, query Query, data string, buffer int) []string {
	pattern, err := Compile(query)
	require.NoError(t, err)
	searcher := pattern.NewSearcher()
	searcher.buffer = searcher.buffer[:buffer]
	var lines []string
	isText, err := searcher.Search(t.Context(), "f", strings.NewReader(data), int64(len(data)), func(line Line) bool {
		lines = append(lines, format(line.Number, line.Match, string(line.Text)))
		return true
	})
	require.NoError(t, err)
	require.True(t, isText)
	return lines
}

func format(number int64, match bool, line string) string {
	if match {
		return fmt.Sprintf("%d:%s", number, line)
	}
	return fmt.Sprintf("%d-%s", number, line)
}

// expected is found by way of package regexp.
func expected(re *regexp.Regexp, data string, context int) []string {
	var all, lines []string
	for line := range strings.Lines(data) {
		all = append(all, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
	for i, line := range all {
		if slices.ContainsFunc(all[max(0, i-context):min(len(all), i+context+1)], re.MatchString) {
			lines = append(lines, format(int64(i+1), re.MatchString(line), line))
		}
	}
	return lines
}

func numbers(lines []string) []string {
	var out []string
	for _, line := range lines {
		out = append(out, line[:strings.IndexAny(line, ":-")+1])
	}
	return out
}

func TestAgreesWithPackageRegexp(t *testing.T) {
	atoms := strings.Fields(`a b ab abc k s K é É 日 . \w \W \d \s \pL [ab] [^a] [a-ké] \b \B ^ $ (?i:ask) (?i:é) (ab|cd) (a|) (abc|k1|\d) (?m:$)`)
	repeats := []string{"", "", "", "", "*", "+", "?", "{2}", "{0,2}"}
	letters := strings.Split("a,a,b,ab,abc,cd,k,K,\u212A,s,ſ,ASK,1, ,é,É,日,_,\n,\n,\n,\r\n", ",")
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	matches := 0
	for range 2000 {
		var pattern, data string
		for range 1 + random.IntN(4) {
			pattern += "(?:" + pick(atoms) + ")" + pick(repeats) + pick([]string{"", "", "", "", "", "|a1"})
		}
		for range random.IntN(120) {
			data += pick(letters)
		}
		query := Query{Pattern: pattern, IgnoreCase: random.IntN(3) == 0, Context: random.IntN(3)}
		if query.IgnoreCase {
			pattern = "(?i)" + pattern
		}
		want := expected(regexp.MustCompile(pattern), data, query.Context)
		require.Equal(t, want, found(t, query, data, bufferLength), "%+v on %q", query, data)
		// A tiny buffer puts its edges everywhere, and makes most lines long ones.
		require.Equal(t, numbers(want), numbers(found(t, query, data, 6+random.IntN(30))), "%+v on %q", query, data)
		matches += len(want)
	}
	assert.Greater(t, matches, 5000)
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i)ask|\bb+$`, "A\u017FK\nabb\r\nbb\n")
	f.Add(`\w+Handler\(`, "a\nxHandler(\n")
	f.Add(`^$`, "\n\na")
	f.Fuzz(func(t *testing.T, pattern, data string) {
		compiled, err := Compile(Query{Pattern: pattern})
		if err != nil {
			require.ErrorIs(t, err, domain.InvalidArgument)
			return
		}
		if compiled.seesCR || (text.Encoding{}).EndsLinesInCR([]byte(data)) || !utf8.ValidString(data) || strings.ContainsAny(data, "\x00\uFEFF") || text.IsBinary("", []byte(data)) {
			return
		}
		want := numbers(expected(regexp.MustCompile(pattern), data, 1))
		require.Equal(t, want, numbers(found(t, Query{Pattern: pattern, Context: 1}, data, 16)))
	})
}

func TestRequiredLiterals(t *testing.T) {
	for pattern, want := range map[string]string{
		`\w+Handler\(`: "Handler(", `(?i)Error`: "error", `foo|bar|baz`: "bar baz foo", `^func (Read|Write)\b`: "func ",
		`colou?r`: "color colour", `é`: "é \xe9", `\d+`: "", `abc|\d`: "", `(abc)*`: "",
	} {
		compiled, err := Compile(Query{Pattern: pattern})
		require.NoError(t, err)
		var got []string
		for _, n := range compiled.needles {
			got = append(got, n.literal)
		}
		assert.Equal(t, want, strings.Join(slices.Compact(got), " "), pattern)
	}
}

func TestEveryEncodingSearchesAlike(t *testing.T) {
	content := strings.Repeat("filler\r\n", 20_000) + "„groß“ Café €5\r\nend"
	for _, name := range []string{"utf-8", "utf-8-bom", "utf-16", "utf-16be", "utf-32", "windows-1252", "windows-1250"} {
		encoding, err := text.Named(name)
		require.NoError(t, err)
		saved, err := encoding.Save(content)
		require.NoError(t, err)
		if name != "windows-1250" {
			encoding = text.Encoding{}
		}
		for _, pattern := range []string{`CAFÉ`, `ß“`, `^.gro\pL. .* .5$`} {
			got := found(t, Query{Pattern: pattern, IgnoreCase: true, Context: 1, Encoding: encoding}, saved.Bytes, bufferLength)
			assert.Equal(t, []string{"20000-filler", "20001:„groß“ Café €5", "20002-end"}, got, "%s in %s", pattern, name)
		}
		assert.Len(t, found(t, Query{Pattern: `^filler\r$`, Encoding: encoding}, saved.Bytes, bufferLength), 20_000, name)
	}
}

func TestALongLineIsShownAroundItsMatch(t *testing.T) {
	for _, length := range []int{5000, bufferLength - 3, 3 * bufferLength} {
		padding := strings.Repeat("é", length/2)
		got := found(t, Query{Pattern: `^é*needle|after`}, padding+"needle"+padding+"\nafter\n", bufferLength)
		require.Len(t, got, 2)
		assert.Contains(t, got[0], "éneedle")
		assert.True(t, utf8.ValidString(got[0]))
		assert.Less(t, len(got[0]), longestShown+10)
		assert.Equal(t, "2:after", got[1])
	}
}

func TestAPatternWithCountlessStatesStaysSmallAndRight(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	line := make([]byte, 60_000)
	for i := range line {
		line[i] = "ab"[random.IntN(2)]
	}
	data := string(line) + "a" + strings.Repeat("b", 20) + "\n" + string(line) + strings.Repeat("b", 21)
	pattern, err := Compile(Query{Pattern: `a[ab]{20}$`})
	require.NoError(t, err)
	searcher := pattern.NewSearcher()
	var lines []int64
	search := func(ctx context.Context) error {
		_, err := searcher.Search(ctx, "f", strings.NewReader(data), int64(len(data)), func(line Line) bool {
			lines = append(lines, line.Number)
			return true
		})
		return err
	}
	require.NoError(t, search(t.Context()))
	assert.Equal(t, []int64{1}, lines)
	assert.Less(t, 4*len(searcher.automaton.table), automatonBytes)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, search(ctx), context.Canceled)
}

func TestBadQueries(t *testing.T) {
	for mention, query := range map[string]Query{
		"empty": {}, "missing closing )": {Pattern: "f("}, "look-around": {Pattern: "a(?=b)"}, "line break": {Pattern: `a\nb`},
		"context": {Pattern: "a", Context: -1}, "limit": {Pattern: strings.Repeat("a", 20_000)}, "too large": {Pattern: strings.Repeat(`\w{999}x`, 60)},
	} {
		_, err := Compile(query)
		require.ErrorIs(t, err, domain.InvalidArgument)
		assert.ErrorContains(t, err, mention)
	}
	assert.Equal(t, []string{"2:F(.)"}, found(t, Query{Pattern: "f(.", Literal: true, IgnoreCase: true}, "f(x)\nF(.)", bufferLength))
}
