// Package codec is the binary form of history, traces, originals, the journal, held changes and the cache of staged masks.
// It is part of all their on-disk formats: a change here needs a new version of each.
package codec

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// ErrMalformed means that the bytes were not written by an Encoder.
var ErrMalformed = errors.New("malformed record")

// Encoder appends values to itself.
type Encoder []byte

// Int appends a number.
func (e *Encoder) Int(n int64) { *e = binary.AppendVarint(*e, n) }

// Bool appends a flag.
func (e *Encoder) Bool(b bool) {
	if b {
		e.Int(1)
	} else {
		e.Int(0)
	}
}

// Text appends a string's bytes, which need not be UTF-8.
func (e *Encoder) Text(s string) {
	e.Int(int64(len(s)))
	*e = append(*e, s...)
}

// Path appends a path.
func (e *Encoder) Path(p domain.RelativePath) { e.Text(p.String()) }

// State appends a state.
func (e *Encoder) State(s domain.State) {
	e.Int(int64(s.Kind))
	e.Int(int64(s.Mode))
	e.Int(s.Size)
	e.Text(s.Target)
	e.Bool(!s.Digest.IsZero())
	if !s.Digest.IsZero() {
		*e = append(*e, s.Digest[:]...)
	}
}

// Step appends a step.
func (e *Encoder) Step(s domain.Step) {
	e.Int(int64(s.Action))
	e.Path(s.Path)
	e.Path(s.From)
	e.State(s.Before)
	e.State(s.After)
}

// Decoder reads values in the order they were encoded. After a fault it gives zero values and Err says so.
type Decoder struct {
	rest      []byte
	malformed bool
}

// NewDecoder returns a Decoder of data.
func NewDecoder(data []byte) *Decoder { return &Decoder{rest: data} }

// Err returns ErrMalformed unless the data was sound and has been read to its end.
func (d *Decoder) Err() error {
	if d.malformed || len(d.rest) > 0 {
		return ErrMalformed
	}
	return nil
}

func (d *Decoder) fail() { d.rest, d.malformed = nil, true }

// Int reads a number.
func (d *Decoder) Int() int64 {
	n, width := binary.Varint(d.rest)
	if width <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[width:]
	return n
}

func (d *Decoder) upTo(limit int) int {
	n := d.Int()
	if n < 0 || n > int64(limit) {
		d.fail()
		return 0
	}
	return int(n)
}

// Count reads the number of items that follow, which cannot exceed the bytes that do.
func (d *Decoder) Count() int { return d.upTo(len(d.rest)) }

// Bool reads a flag.
func (d *Decoder) Bool() bool { return d.upTo(1) == 1 }

func (d *Decoder) take(n int) []byte {
	if n > len(d.rest) {
		d.fail()
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

// Text reads a string.
func (d *Decoder) Text() string { return string(d.take(d.Count())) }

// Path reads a path. It goes name by name, because a disk holds names that a caller could not give, such as "c:".
func (d *Decoder) Path() (p domain.RelativePath) {
	text := d.Text()
	if text == "." {
		return p
	}
	for name := range strings.SplitSeq(text, "/") {
		if name == "" || name == "." || name == ".." {
			d.fail()
			return domain.RelativePath{}
		}
		p = p.Child(name)
	}
	return p
}

// State reads a state.
func (d *Decoder) State() domain.State {
	s := domain.State{
		Kind:   domain.Kind(d.upTo(int(domain.Special))),
		Mode:   fs.FileMode(d.Int()),
		Size:   d.Int(),
		Target: d.Text(),
	}
	if d.Bool() {
		copy(s.Digest[:], d.take(len(s.Digest)))
	}
	return s
}

// Step reads a step.
func (d *Decoder) Step() domain.Step {
	return domain.Step{
		Action: domain.Action(d.upTo(int(domain.Truncate))),
		Path:   d.Path(),
		From:   d.Path(),
		Before: d.State(),
		After:  d.State(),
	}
}
