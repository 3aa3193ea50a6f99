// Package text reads, pages, edits and compares text as people save it, in any encoding and with any
// line ending, and tells it from binary data.
package text

import (
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Encoding is how a file's bytes stand for text: a charset, with or without a byte order mark.
// The zero Encoding is UTF-8 that nobody has vouched for, so evidence may yet overturn it.
type Encoding struct {
	charset *charset
	marked  bool // the file starts with the charset's mark
	guessed bool
}

type charset struct {
	name    string
	codec   encoding.Encoding
	mark    string // its byte order mark, if it has one
	newline string // as long as one code unit
}

var (
	utf8Set     = &charset{"utf-8", unicode.UTF8, "\xEF\xBB\xBF", "\n"}
	utf16LE     = &charset{"utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "\xFF\xFE", "\n\x00"}
	utf16BE     = &charset{"utf-16be", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "\xFE\xFF", "\x00\n"}
	utf32LE     = &charset{"utf-32le", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), "\xFF\xFE\x00\x00", "\n\x00\x00\x00"}
	utf32BE     = &charset{"utf-32be", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), "\x00\x00\xFE\xFF", "\x00\x00\x00\n"}
	windows1252 = &charset{"windows-1252", charmap.Windows1252, "", "\n"}

	guessed1252 = Encoding{charset: windows1252, guessed: true}

	// UTF-32LE comes before UTF-16LE, whose mark is the start of its own.
	unicodeSets = []*charset{utf8Set, utf32LE, utf32BE, utf16LE, utf16BE}
)

// Named returns the encoding with an IANA or WHATWG name, to which a Unicode one may add "-bom".
// No name gives the zero Encoding. It fails with InvalidArgument.
func Named(name string) (Encoding, error) {
	key := strings.ToLower(strings.TrimSpace(name))
	compact := strings.NewReplacer("-", "", "_", "", " ", "").Replace(key)
	switch compact {
	case "":
		return Encoding{}, nil
	case "utf8sig":
		compact = "utf8bom"
	case "utf16", "utf32":
		compact += "lebom"
	case "ascii":
		key = "us-ascii" // WHATWG takes it for Windows-1252
	case "cp932":
		key = "shift_jis"
	case "cp949":
		key = "euc-kr"
	}
	bare, marked := strings.CutSuffix(compact, "bom")
	for _, set := range unicodeSets {
		if bare == strings.ReplaceAll(set.name, "-", "") {
			return Encoding{charset: set, marked: marked}, nil
		}
	}
	for _, spelling := range []string{key, strings.ReplaceAll(key, "_", "-"), compact} {
		if set := lookUp(spelling); set != nil {
			return Encoding{charset: set}, nil
		}
	}
	return Encoding{}, domain.InvalidArgument.Errorf(
		"%.40q is not a known encoding; use a name such as utf-8, utf-16le, windows-1252, iso-8859-2 or shift_jis", name)
}

func lookUp(name string) *charset {
	codec, err := ianaindex.IANA.Encoding(name)
	if err != nil || codec == nil {
		if codec, err = htmlindex.Get(name); err != nil || codec == encoding.Replacement {
			return nil
		}
	}
	canonical, err := ianaindex.MIME.Name(codec)
	if err != nil {
		canonical = name
	}
	canonical = strings.ToLower(canonical)
	for _, set := range append([]*charset{windows1252}, unicodeSets...) {
		if set.name == canonical {
			return set
		}
	}
	newline, err := codec.NewEncoder().String("\n")
	if err != nil || len(newline) != 1 {
		return nil
	}
	return &charset{name: canonical, codec: codec, newline: newline}
}

func (e Encoding) set() *charset {
	if e.charset == nil {
		return utf8Set
	}
	return e.charset
}

// String returns the charset's name, with "-bom" after a UTF-8 that has one.
func (e Encoding) String() string {
	if e.marked && e.IsUTF8() {
		return "utf-8-bom"
	}
	return e.set().name
}

// IsUTF8 reports whether the text needs no decoding.
func (e Encoding) IsUTF8() bool { return e.set() == utf8Set }

// IsPlain reports whether this is UTF-8 without a byte order mark.
func (e Encoding) IsPlain() bool { return e.IsUTF8() && !e.marked }

// Guessed reports whether the encoding was inferred from content that other encodings could also explain.
func (e Encoding) Guessed() bool { return e.guessed }

// Mark returns the bytes that come before the text.
func (e Encoding) Mark() string {
	if !e.marked {
		return ""
	}
	return e.charset.mark
}

// NewReader decodes r, which starts after the mark, to UTF-8.
func (e Encoding) NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, e.set().codec.NewDecoder())
}

// newWriter decodes what is written to it, unless it is UTF-8, and passes it to w.
func (e Encoding) newWriter(w io.Writer) io.Writer {
	if e.IsUTF8() {
		return w
	}
	return transform.NewWriter(w, e.charset.codec.NewDecoder())
}

// Decode returns raw, which holds no mark, as valid UTF-8. U+FFFD stands for what has no meaning.
func (e Encoding) Decode(raw []byte) []byte {
	if e.IsUTF8() && utf8.Valid(raw) {
		return raw
	}
	decoded, _ := e.set().codec.NewDecoder().Bytes(raw) // decoders replace; they do not fail
	return decoded
}

// encode returns the bytes for s, without a mark. It fails with InvalidArgument, naming the first
// character that the charset cannot hold.
func (e Encoding) encode(s string) (string, error) {
	if e.IsUTF8() {
		return s, nil
	}
	if !utf8.ValidString(s) {
		return "", domain.InvalidArgument.Errorf("the text is not valid UTF-8, so it cannot be converted to %s", e)
	}
	encoded, done, err := transform.String(e.charset.codec.NewEncoder(), s)
	if err == nil {
		return encoded, nil
	}
	r, _ := utf8.DecodeRuneInString(s[done:])
	how := ""
	if e.guessed {
		how = " (a guess; name another with encoding)"
	}
	return "", domain.InvalidArgument.Errorf(
		"the file's encoding, %s%s, cannot hold %q (%U); leave it out, or convert the file by writing all of it with encoding utf-8",
		e, how, r, r)
}

// rawLength returns how many bytes at the start of raw decode to at most length bytes of UTF-8.
func rawLength(decoder transform.Transformer, raw []byte, length int) int {
	scratch := make([]byte, min(length, 32<<10))
	taken := 0
	for {
		made, used, _ := decoder.Transform(scratch[:min(length, len(scratch))], raw[taken:], true)
		taken, length = taken+used, length-made
		if used == 0 || length == 0 {
			return taken
		}
	}
}
