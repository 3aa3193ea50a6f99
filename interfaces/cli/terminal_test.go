package cli

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEscape(t *testing.T) {
	assert.Equal(t, `é "q" \x1b[2J\n\t\r\xff\u202e\u009b`, escapeLine("é \"q\" \x1b[2J\n\t\r\xff\u202e\u009b"))
	assert.Equal(t, "a\n\tb\\r", escapeText("a\n\tb\r"))
}

func FuzzEscape(f *testing.F) {
	f.Add("a\x1b]0;t\a\xc2\x9b\xc2")
	f.Fuzz(func(t *testing.T, text string) {
		safe := escapeLine(text)
		require.True(t, utf8.ValidString(safe))
		require.False(t, strings.ContainsFunc(safe, unicode.IsControl))
	})
}

func TestWrap(t *testing.T) {
	assert.Equal(t, []string{"aa éé", "unbreakable", "c"}, wrap("aa éé unbreakable c", 5))
}

func TestJoinBooleans(t *testing.T) {
	for given, want := range map[string]string{
		"--allow-delete False /root":            "--allow-delete=False /root",
		"--quota off --read-only":               "--quota off --read-only",
		"undo --allow-hidden 1":                 "undo --allow-hidden 1",
		"exec --strict no -- cmd --strict true": "exec --strict=no -- cmd --strict true",
	} {
		assert.Equal(t, want, strings.Join(joinBooleans(strings.Fields(given)), " "))
	}
}
