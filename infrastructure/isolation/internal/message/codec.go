package message

import (
	"encoding/binary"
	"errors"
)

// Message is anything that can be sent. One method lists its fields for both directions.
type Message interface{ fields(c *codec) }

// encode appends the bytes of m.
func encode(data []byte, m Message) []byte {
	c := codec{data: data}
	m.fields(&c)
	return c.data
}

// decode fills m from the bytes that encode appended.
func decode(data []byte, m Message) error {
	c := codec{data: data, decoding: true}
	m.fields(&c)
	if c.broken || len(c.data) > 0 {
		return errors.New("malformed message")
	}
	return nil
}

type codec struct {
	data             []byte
	decoding, broken bool
}

func (c *codec) number(n *int64) {
	if !c.decoding {
		c.data = binary.AppendVarint(c.data, *n)
		return
	}
	value, size := binary.Varint(c.data)
	if size <= 0 {
		c.broken = true
		return
	}
	*n, c.data = value, c.data[size:]
}

// length passes a count, which cannot exceed the bytes that are left.
func (c *codec) length(count int) int {
	n := int64(count)
	c.number(&n)
	if c.decoding && (c.broken || n < 0 || n > int64(len(c.data))) {
		c.broken = true
		return 0
	}
	return int(n)
}

func (c *codec) flags(flags ...*bool) {
	for _, flag := range flags {
		var n int64
		if *flag {
			n = 1
		}
		if c.number(&n); c.decoding {
			*flag = n == 1
		}
	}
}

func (c *codec) text(s *string) {
	n := c.length(len(*s))
	if c.decoding {
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func list[T any](c *codec, items *[]T, item func(*T, *codec)) {
	if n := c.length(len(*items)); c.decoding && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		item(&(*items)[i], c)
	}
}

func (c *codec) texts(lists ...*[]string) {
	for _, texts := range lists {
		list(c, texts, func(s *string, c *codec) { c.text(s) })
	}
}

func (s *Setup) fields(c *codec) {
	c.flags(&s.Namespaces, &s.Sealed, &s.OneShot, &s.Sockets, &s.Repository.Writable)
	c.text(&s.Root)
	c.text(&s.Home)
	c.texts(&s.Grants, &s.Hidden, &s.Caches.Dirs, &s.Caches.Private, &s.Caches.Indexes)
	c.text(&s.Caches.Home)
	c.text(&s.Caches.Changes)
	c.text(&s.Repository.Dir)
	c.text(&s.Repository.Own)
	c.text(&s.Tmp)
	list(c, &s.Files, (*File).fields)
	c.number(&s.Memory)
	c.number(&s.Tasks)
	c.number(&s.Scratch)
}

func (f *File) fields(c *codec) {
	c.text(&f.Path)
	c.number(&f.Mode)
	c.text(&f.Content)
}

func (r *Request) fields(c *codec) {
	c.text(&r.Shell)
	c.texts(&r.Paths, &r.Argv, &r.ShellArgv, &r.Env, &r.Writable, &r.Frozen)
	c.text(&r.Dir)
	c.text(&r.Private)
	list(c, &r.Files, (*File).fields)
	list(c, &r.Masks, func(m *Mask, c *codec) { c.text(&m.Path); c.text(&m.Source) })
	c.text(&r.Filter)
	c.number(&r.FilterFlags)
	c.flags(&r.Terminal, &r.Proxy, &r.WritesRepository, &r.Forks)
}

func (o *Outcome) fields(c *codec) {
	c.text(&o.Step)
	c.number(&o.Errno)
	c.number(&o.NoBroker)
	c.flags(&o.Listening, &o.Overlays)
}

func (e *Exit) fields(c *codec) {
	c.number(&e.Code)
	c.number(&e.Limit)
}
