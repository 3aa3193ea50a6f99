package text_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

const roomy = 1 << 24

func TestEdits(t *testing.T) {
	for name, c := range map[string]struct{ before, old, new, after, tolerated string }{
		"literal new text":         {"a b", "b", `$1 $& \n`, `a $1 $& \n`, ""},
		"LF finds CRLF":            {"a\r\nb\r\nc", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc", ""},
		"CRLF finds LF":            {"a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n", ""},
		"new line on the last":     {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc", ""},
		"starts with a newline":    {"a\r\nb\r\n", "\nb", "", "a\r\n", ""},
		"mixed endings stay":       {"a\nb\r\nc\nd\r\n", "a\nb\nc\n", "new\na\nB\nc\n", "new\na\nB\r\nc\nd\r\n", ""},
		"endings asked for":        {"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n", ""},
		"CR endings":               {"a\rb\r", "a\nb", "a\nc\nb", "a\rc\rb\r", ""},
		"a lone CR":                {"a\r\nb", "a\r", "c", "c\nb", ""},
		"Windows-1252":             {"caf\xe9\nx\n\x99\x81\n", "x", "€", "caf\xe9\n\x80\n\x99\x81\n", ""},
		"stray byte in UTF-8":      {"é é \xff x", "x", "ü", "é é \xff ü", ""},
		"broken UTF-16":            {"\xFF\xFE\x00\xD8a\x00b\x00\x00\xDCz", "b", "c", "\xFF\xFE\x00\xD8a\x00c\x00\x00\xDCz", ""},
		"exact beats tolerant":     {"a \nb\na\nb\n", "a\nb", "c", "a \nb\nc\n", ""},
		"space in the file":        {"x = a  \r\nb\t\r\nc;\r\n", "a\nb\nc", "a\nB\nc", "x = a  \r\nB\r\nc;\r\n", "trailing space"},
		"space in oldText":         {"a\nb\n", "a  \nb ", "c\nd", "c\nd\n", "trailing space"},
		"no final newline":         {"a\r\nb", "b\n", "c\nd\n", "a\r\nc\r\nd", "final newline"},
		"last line deleted":        {"a\r\nb", "b\n", "", "a", "final newline"},
		"deeper in the file":       {"\tif a {\n\t\tb\n\n\t}\n", "if a {\n\tb\n\n}\n", "if a {\n\tc\n\n\td\n}\n", "\tif a {\n\t\tc\n\n\t\td\n\t}\n", "indent"},
		"shallower in the file":    {"  a\n  b\n", "      a\n      b", "      a\n    c", "  a\nc\n", "indent"},
		"spaces for a tab":         {"\ta\n\tb", "    a\n    b", "    a\n    c", "\ta\n\tc", "indent"},
		"only one indent is alike": {" a\n  b\n a\n b\n", "a\nb\n", "c\n", " a\n  b\n c\n", "indent"},
	} {
		t.Run(name, func(t *testing.T) {
			document := load(t, c.before, "")
			outcome, err := document.Apply(text.Edit{Old: c.old, New: c.new}, roomy)
			require.NoError(t, err)
			assert.Equal(t, c.after, document.Bytes())
			assert.Contains(t, outcome.Tolerated, c.tolerated)
			assert.Equal(t, c.tolerated == "", outcome.Tolerated == "")
		})
	}
}

func TestRefusedEdits(t *testing.T) {
	const code = "package a\n\nfunc total(items []int) int {\n\tsum := 0\n\treturn sum\n}\n"
	for name, c := range map[string]struct {
		before  string
		edit    text.Edit
		code    domain.Code
		mention string
	}{
		"empty":             {"a", text.Edit{New: "b"}, domain.InvalidArgument, "empty"},
		"twice":             {"a\r\nb\r\na\r\n", text.Edit{Old: "a"}, domain.AmbiguousMatch, "2 times, at lines 1, 3"},
		"overlapping":       {"aaa", text.Edit{Old: "aa"}, domain.AmbiguousMatch, "lines 1, 1"},
		"twice, tolerantly": {" a\n b\n  a\n  b\n", text.Edit{Old: "a\nb"}, domain.AmbiguousMatch, "lines 1, 3"},
		"uneven indent":     {"if a:\n  b\n", text.Edit{Old: "if a:\nb"}, domain.NoMatch, "differ at line 2"},
		"blank":             {"a\n\nb", text.Edit{Old: "  \n"}, domain.NoMatch, "not in the file"},
		"one line off":      {code, text.Edit{Old: "func total(items []int) int {\n\tsum := 1\n"}, domain.NoMatch, "line 4:\n     3\tfunc total(items []int) int {\n     4\t\tsum := 0"},
		"a typo":            {code, text.Edit{Old: "func totl(Items"}, domain.NoMatch, "     3\tfunc total("},
		"already made":      {code, text.Edit{Old: "func sum(", New: "func total(items []int)"}, domain.NoMatch, "already"},
		"cannot be encoded": {"caf\xe9 x", text.Edit{Old: "x", New: "é→"}, domain.InvalidArgument, "windows-1252 (a guess; name another with encoding), cannot hold '→' (U+2192)"},
		"grows too much":    {strings.Repeat("a", 10_000), text.Edit{Old: "a", New: strings.Repeat("b", 10_000), All: true}, domain.FileTooLarge, "MAX_FILE_SIZE"},
	} {
		t.Run(name, func(t *testing.T) {
			document := load(t, c.before, "")
			_, err := document.Apply(c.edit, roomy)
			require.ErrorIs(t, err, c.code)
			assert.ErrorContains(t, err, c.mention)
			assert.Equal(t, c.before, document.Bytes())
		})
	}
}

func TestEditsInNamedCharsets(t *testing.T) {
	// Shift JIS has two codes for ≒, and encoding gives the other one.
	document := load(t, "\x87\x90 a", "shift_jis")
	_, err := document.Apply(text.Edit{Old: "a", New: "日"}, roomy)
	require.NoError(t, err)
	assert.Equal(t, "\x87\x90 \x93\xfa", document.Bytes())

	document = load(t, saved(t, "iso-2022-jp", "日本語\n"), "iso-2022-jp")
	_, err = document.Apply(text.Edit{Old: "本", New: "x"}, roomy)
	require.NoError(t, err)
	assert.Equal(t, saved(t, "iso-2022-jp", "日x語\n"), document.Bytes())
}

func TestNoByteOutsideTheMatchChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.SampledFrom(formats).Draw(t, "format")
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		old, replacement := "<\n"+f.drawText(t, "old", "\n")+">", f.drawText(t, "new", "\n")
		around := []string{f.letters[0] + f.drawText(t, "first", "\n", "\r\n"), f.drawText(t, "second", "\n", "\r\n")}
		if rapid.Bool().Draw(t, "twice") {
			around = append(around, f.drawText(t, "third", "\n", "\r\n"))
		}
		file := func(middle string) string {
			return saved(t, f.encoding, strings.Join(around, strings.ReplaceAll(middle, "\n", ending)))
		}
		document := load(t, file(old), f.charset())
		outcome, err := document.Apply(text.Edit{Old: old, New: replacement, All: len(around) > 2}, roomy)
		require.NoError(t, err)
		require.Equal(t, len(around)-1, outcome.Replacements)
		require.Equal(t, file(replacement), document.Bytes())
	})
}

func FuzzEdit(f *testing.F) {
	f.Add("a\r\nb\r\n", "a\nb", "c\n", false)
	f.Add("  a \n  b", "a\nb\n", "", true)
	f.Add("a\na\na", "a \n", "", true)
	f.Add("\xFF\xFEa\x00\n\x00", "a", "😀", false)
	f.Add("caf\xe9 caf\xe9", "é", "e", true)
	f.Fuzz(func(t *testing.T, data, old, replacement string, all bool) {
		if !open(t, data, "").IsText() {
			return
		}
		document := load(t, data, "")
		before := document.Text()
		outcome, err := document.Apply(text.Edit{Old: old, New: replacement, All: all}, roomy)
		switch {
		case err != nil:
			require.NotEqual(t, domain.Internal, domain.Explain(err).Code)
			require.Equal(t, data, document.Bytes())
			require.False(t, domain.Explain(err).Code == domain.NoMatch && strings.Contains(before, old), "missed an exact match")
		case old == replacement && !strings.Contains(old, "\r"):
			require.Equal(t, before, document.Text())
		case outcome.Tolerated == "" && !strings.Contains(before+old+replacement, "\r"):
			require.Equal(t, strings.Replace(before, old, replacement, outcome.Replacements), document.Text())
		}
		require.Equal(t, before, patched(t, document.Text(), text.Diff("a", "b", document.Text(), before)))
	})
}

// Short texts of blanks and endings reach every corner of tolerant matching.
func TestTolerantEditsChangeOnlyWhatTheyName(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	draw := func(most int, parts ...string) (s string) {
		for range random.IntN(most + 1) {
			s += parts[random.IntN(len(parts))]
		}
		return s
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	tolerated := 0
	for range 10_000 {
		ending := []string{"\n", "\r\n"}[random.IntN(2)]
		before := "^" + ending + draw(10, "a", "a", " ", "\t", ending, ending)
		edit := text.Edit{Old: draw(4, "a", "a", " ", "\n", "\n"), New: draw(3, "b", " ", "\n"), All: random.IntN(2) == 0}
		document := load(t, before, "")
		outcome, err := document.Apply(edit, roomy)
		if err != nil || outcome.Tolerated == "" {
			continue
		}
		tolerated++
		after, about := document.Text(), []any{"%q with %#v gave %q", before, edit, document.Text()}
		require.Equal(t, strings.Count(before, "a")-outcome.Replacements*len(squeeze(edit.Old)), strings.Count(after, "a"), about...)
		require.Equal(t, outcome.Replacements*len(squeeze(edit.New)), strings.Count(after, "b"), about...)
		require.NotRegexp(t, "[\r\n]", strings.ReplaceAll(after, ending, ""), about...)
		require.True(t, strings.HasPrefix(after, "^"), about...)
	}
	assert.Greater(t, tolerated, 300)
}
