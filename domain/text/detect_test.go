package text_test

import (
	"crypto/sha256"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

func TestDetection(t *testing.T) {
	late := strings.Repeat("plain ascii\n", 30_000)
	for _, c := range []struct {
		savedAs, content, want string
		guessed                bool
	}{
		{"utf-8", "", "utf-8", false},
		{"utf-8", "a\x01b\x01c\x02\n\x1b[31mred\x1b[0m\n", "utf-8", false},
		{"utf-8", "GIF89a is a format\nID3 too\n", "utf-8", false},
		{"utf-8", "a" + strings.Repeat("日", 100_000), "utf-8", false},
		{"utf-8-bom", "café", "utf-8-bom", false},
		{"utf-16", "name\tcafé\r\n", "utf-16le", false},
		{"utf-16be-bom", "日本語", "utf-16be", false},
		{"utf-32", "café", "utf-32le", false},
		{"utf-16le", "café\n", "utf-16le", true},
		{"utf-16be", "Привет, большой мир\nещё строка\n", "utf-16be", true},
		{"utf-16le", "日本語の文章です。\r\n上の行を見て。\r\n", "utf-16le", true},
		{"windows-1252", "café", "windows-1252", true},
		{"windows-1252", "„groß“ und „süß“™", "windows-1252", true},
		{"windows-1252", late + "café\n", "windows-1252", true},
	} {
		data := saved(t, c.savedAs, c.content)
		assert.False(t, text.IsBinary("f.txt", []byte(data)), "%.20q as %s", c.content, c.savedAs)
		decoded, _ := text.Decode([]byte(data))
		assert.True(t, decoded == c.content, "%.20q as %s gave %.20q", c.content, c.savedAs, decoded)
		sum := sha256.New()
		survey, err := open(t, data, "").Survey(t.Context(), sum)
		require.NoError(t, err)
		assert.Equal(t, c.want, survey.Encoding.String())
		assert.Equal(t, c.guessed, survey.Encoding.Guessed(), c.want)
		assert.Equal(t, sha256.Sum256([]byte(data)), [32]byte(sum.Sum(nil)))
	}
}

func TestOneStrayByteDoesNotGarbleUTF8(t *testing.T) {
	page, err := open(t, "café naïve \xff\n", "").Page(t.Context(), text.Window{}, 100)
	require.NoError(t, err)
	assert.Equal(t, "café naïve \uFFFD\n", page.Text)
	assert.True(t, page.Undecodable)
}

func TestBinary(t *testing.T) {
	for _, data := range []string{"\x00", "hello\x00world", "ab\x00c", "\x00\x01\x02\x03", "a/b\x00c/d\x00", "%PDF-1.4\n", "\x01\x00\x02\x00\x03\x00"} {
		assert.True(t, text.IsBinary("f", []byte(data)), "%q", data)
	}
	random := rand.NewChaCha8([32]byte{})
	for range 200 {
		data := make([]byte, 1024)
		_, _ = random.Read(data)
		assert.True(t, text.IsBinary("f", data))
	}
	for name, want := range map[string]bool{"a.PNG": true, "a.tar.gz": true, "a.ts": false, "a.svg": false, "a.obj": false, "a.dat": false} {
		assert.Equal(t, want, text.IsBinary(name, []byte("text")), name)
	}
	_, isText := text.Sniff("pointer.png", []byte("version https://git-lfs\n"), text.Encoding{})
	assert.True(t, isText, "clean text is read as text, whatever its name")
}

func TestOnlyProvenMediaIsPlayable(t *testing.T) {
	for _, c := range []struct {
		name, head, want string
		playable         bool
	}{
		{"a.jpg", "\x89PNG\r\n\x1a\n", "image/png", true},
		{"a", "RIFF\x00\x00\x00\x00WAVEfmt ", "audio/wav", true},
		{"a.mp3", "\xFF\xFB\x90\x00", "audio/mpeg", true},
		{"a.png", "\x00\x00", "image/png", false},
		{"a.pdf", "%PDF-1.7", "application/pdf", false},
		{"a", "\x00", "application/octet-stream", false},
	} {
		mediaType, playable := text.MediaType(c.name, []byte(c.head))
		assert.Equal(t, c.want, mediaType)
		assert.Equal(t, c.playable, playable, c.want)
	}
}

func TestNamed(t *testing.T) {
	for name, want := range map[string]string{
		"UTF8": "utf-8", "utf_8_sig": "utf-8-bom", "UTF-16BE": "utf-16be", "cp1252": "windows-1252", "latin-1": "iso-8859-1",
		"sjis": "shift_jis", "Shift-JIS": "shift_jis", "cp932": "shift_jis", "cp437": "ibm437", "ascii": "us-ascii", "gb2312": "gbk",
	} {
		assert.Equal(t, want, named(t, name).String(), name)
	}
	for _, name := range []string{"klingon", "iso-2022-kr", "utf-7"} {
		_, err := text.Named(name)
		assert.ErrorIs(t, err, domain.InvalidArgument, name)
	}
}

func TestSurveyCountsLines(t *testing.T) {
	acrossChunks := strings.Repeat("x", 128<<10-1) + "\r\n"
	for content, want := range map[string]text.Survey{
		"": {LineEnding: "none"}, "a": {LineEnding: "none", Lines: 1}, "a\nb": {LineEnding: "LF", Lines: 2},
		"a\r\nb\r\n": {LineEnding: "CRLF", Lines: 2}, "a\r\nb\n": {LineEnding: "mixed", Lines: 2},
		acrossChunks: {LineEnding: "CRLF", Lines: 1},
	} {
		for _, encoding := range []string{"utf-8", "utf-16"} {
			got, err := open(t, saved(t, encoding, content), "").Survey(t.Context(), sha256.New())
			require.NoError(t, err)
			got.Encoding = text.Encoding{}
			assert.Equal(t, want, *got, "%.20q as %s", content, encoding)
		}
	}
}

// Whatever the bytes, pages are valid UTF-8 within their budget, and cover the file once.
func FuzzDecode(f *testing.F) {
	for _, format := range formats {
		f.Add(saved(f, format.encoding, strings.Repeat("ab\r\n"+format.letters[0], 20)), int64(0))
	}
	f.Add("\xFF\xFEa\x00\x00\xD8b", int64(2))
	f.Add("é é \xE2\x82", int64(1))
	f.Fuzz(func(t *testing.T, data string, tail int64) {
		decoded, isText := text.Decode([]byte(data))
		require.Equal(t, !isText, text.IsBinary("", []byte(data)))
		require.True(t, utf8.ValidString(decoded))
		if !isText {
			return
		}
		covered := 0
		for _, page := range pages(t, data, "", text.Window{Tail: max(0, tail)}, 32) {
			covered += int(page.End - page.Start)
		}
		if mark := len(load(t, data, "").Encoding().Mark()); tail <= 0 || tail > int64(len(data)) {
			require.Equal(t, len(data)-mark, covered)
		}
	})
}
