package text_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func named(t require.TestingT, name string) text.Encoding {
	encoding, err := text.Named(name)
	require.NoError(t, err)
	return encoding
}

// saved returns content as a file in the named encoding.
func saved(t require.TestingT, name, content string) string {
	s, err := named(t, name).Save(content)
	require.NoError(t, err)
	return s.Bytes
}

func open(t require.TestingT, data, charset string) *text.File {
	file, err := text.Open("f.txt", strings.NewReader(data), int64(len(data)), named(t, charset))
	require.NoError(t, err)
	return file
}

func load(t require.TestingT, data, charset string) *text.Document {
	file := open(t, data, charset)
	require.True(t, file.IsText())
	document, err := file.Load()
	require.NoError(t, err)
	return document
}

// format is a way of saving text, with characters that it can hold.
type format struct {
	encoding string
	detected bool
	letters  []string
}

var formats = []format{
	{"utf-8", true, []string{"é", "日", "😀"}},
	{"utf-8-bom", true, []string{"é", "😀"}},
	{"utf-16le-bom", true, []string{"é", "😀", "上", "\u0a0a", "\u0100"}},
	{"utf-16be-bom", true, []string{"é", "😀", "上", "\u0a0a", "\u0100"}},
	{"utf-32le-bom", true, []string{"é", "😀"}},
	{"utf-16be", false, []string{"é", "😀"}},
	{"windows-1252", true, []string{"é ", " €"}},
	{"shift_jis", false, []string{"日", "ソ", "ｱ"}},
	{"gb18030", false, []string{"日", "😀", "é"}},
	{"ibm037", false, []string{"é"}},
}

// charset is what a caller must name to read the format.
func (f format) charset() string {
	if f.detected {
		return ""
	}
	return f.encoding
}

// drawText draws short lines that often repeat, with any endings and perhaps no final one.
func (f format) drawText(t *rapid.T, label string, endings ...string) string {
	parts := append([]string{"a", "b", "cd", " ", "\t", strings.Repeat("long", 12)}, f.letters...)
	parts = append(append(parts, endings...), endings...)
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 80).Draw(t, label), "")
}
