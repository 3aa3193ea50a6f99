package text

import (
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Document is a text file that is being edited in memory. An edit encodes only the text that it puts
// in, so every other byte stays as it is, even one that does not decode.
type Document struct {
	encoding Encoding
	raw      string // the bytes after the mark
	text     string // raw as UTF-8; raw itself, valid or not, if that is its encoding
}

// Edit replaces Old with New.
type Edit struct {
	Old, New string
	All      bool // every match, where there may otherwise be only one
}

// Outcome is what an Edit did.
type Outcome struct {
	Replacements int
	Line         int    // of the first
	Tolerated    string // how the match differs from Old, beyond line endings; empty if it does not
}

// splice replaces the text from start up to end.
type splice struct {
	start, end int
	text       string
}

// Load reads a whole text file for editing.
func (f *File) Load() (*Document, error) {
	data, err := f.Bytes(f.start(), f.size)
	if err != nil {
		return nil, err
	}
	d := &Document{encoding: f.encoding.Refine(data), raw: asString(data)}
	d.text = d.decode(d.raw)
	return d, nil
}

// Encoding returns the encoding that the document is read and written in.
func (d *Document) Encoding() Encoding { return d.encoding }

// Text returns the document as UTF-8, without its mark. Bytes of a UTF-8 file that are not valid stay in it.
func (d *Document) Text() string { return d.text }

// Bytes returns the file's content.
func (d *Document) Bytes() string { return d.encoding.Mark() + d.raw }

// Replace makes an edit, or fails with InvalidArgument, NoMatch or AmbiguousMatch and changes nothing.
// It fails with FileTooLarge rather than let the text grow past maxLength.
func (d *Document) Replace(edit Edit, maxLength int) (Outcome, error) {
	if edit.Old == "" {
		return Outcome{}, domain.AppendInstead.For(domain.InvalidArgument.Errorf(
			"oldText is empty; to insert, give a neighbouring line as oldText and repeat it in newText"))
	}
	if !strings.Contains(d.text, "\n") && strings.Contains(d.text, "\r") && !strings.Contains(edit.Old, "\r") {
		// The lines end in CR alone, as on old Macs.
		edit.Old, edit.New = strings.ReplaceAll(edit.Old, "\n", "\r"), strings.ReplaceAll(edit.New, "\n", "\r")
	}
	found, err := find(d.text, edit)
	if err != nil {
		return Outcome{}, err
	}
	splices, fits := found.splices(max(0, maxLength-len(d.text)))
	if !fits {
		return Outcome{}, &domain.Error{Code: domain.FileTooLarge, Rule: domain.SizeRule, Remedy: domain.ChangeRule,
			Message: "the edit would grow the file past " + domain.FormatSize(int64(maxLength)) + ", which is more than a file may have or than can be edited in memory"}
	}
	outcome := Outcome{Replacements: len(splices), Line: 1 + strings.Count(d.text[:splices[0].start], "\n"), Tolerated: found.tolerated()}
	text := applySplices(d.text, splices)
	raw := text
	if !d.encoding.IsUTF8() {
		if raw, err = d.encode(splices, text); err != nil {
			return Outcome{}, err
		}
	}
	d.raw, d.text = raw, text
	return outcome, nil
}

func (d *Document) decode(raw string) string {
	if d.encoding.IsUTF8() {
		return raw
	}
	return string(d.encoding.Decode([]byte(raw)))
}

// encode makes in the raw bytes the splices that gave text.
func (d *Document) encode(splices []splice, text string) (string, error) {
	decoder, raw := d.encoding.charset.codec.NewDecoder(), []byte(d.raw)
	encoded := make([]splice, len(splices))
	var textAt, rawAt int
	for i, s := range splices {
		replacement, err := d.encoding.encode(s.text)
		if err != nil {
			return "", err
		}
		start := rawAt + rawLength(decoder, raw[rawAt:], s.start-textAt)
		textAt, rawAt = s.end, start+rawLength(decoder, raw[start:], s.end-s.start)
		encoded[i] = splice{start, rawAt, replacement}
	}
	if spliced := applySplices(d.raw, encoded); d.decode(spliced) == text {
		return spliced, nil
	}
	// A charset that shifts between states cannot be spliced, but may be encoded afresh without loss.
	if again, err := d.encoding.encode(d.text); err == nil && again == d.raw {
		return d.encoding.encode(text)
	}
	return "", domain.InvalidArgument.Errorf(
		"in %s this edit would change bytes outside the match; write the whole file instead", d.encoding)
}

func applySplices(s string, splices []splice) string {
	length := len(s)
	for _, sp := range splices {
		length += len(sp.text) - (sp.end - sp.start)
	}
	var out strings.Builder
	out.Grow(length)
	at := 0
	for _, sp := range splices {
		out.WriteString(s[at:sp.start])
		out.WriteString(sp.text)
		at = sp.end
	}
	out.WriteString(s[at:])
	return out.String()
}
