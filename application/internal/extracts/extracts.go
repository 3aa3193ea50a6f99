// Package extracts remembers the text of documents by their content. It knows no paths: only a caller that
// has been allowed to open a file can name its entry, so nothing here outlasts a rule or an edit.
package extracts

import (
	"container/list"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
)

const (
	entryBytes = 512 // what an entry takes besides its text
	markBytes  = 64
)

// Cache drops the texts that were used longest ago when it is full. It is safe for concurrent use.
type Cache struct {
	reader   port.Documents
	capacity int

	mu      sync.Mutex
	entries map[key]*list.Element
	byUse   list.List // of *entry, the latest first
	size    int
}

type key struct {
	content      domain.Digest
	format       document.Format
	pages, sheet string
}

type entry struct {
	key  key
	text document.Text
	err  error
}

func (e *entry) size() int {
	size := entryBytes + len(e.key.pages) + len(e.key.sheet) + len(e.text.Markdown)
	for _, mark := range e.text.Marks {
		size += markBytes + len(mark.Place.Name)
	}
	return size
}

// New returns a cache of so many bytes.
func New(reader port.Documents, capacity int) *Cache {
	return &Cache{reader: reader, capacity: capacity, entries: map[key]*list.Element{}}
}

// Extract is that of port.Documents. It also remembers that a file cannot be read, so that a search pays for that once.
func (c *Cache) Extract(ctx context.Context, file *io.SectionReader, format document.Format, selection document.Selection) (document.Text, error) {
	if format == document.Zip { // listing one costs less than hashing it
		return c.reader.Extract(ctx, file, format, selection)
	}
	content, err := digest(ctx, file)
	if err != nil {
		return document.Text{}, err
	}
	k := key{content, format, selection.Pages.String(), selection.Sheet}
	if known := c.find(k); known != nil {
		return known.text, known.err
	}
	text, err := c.reader.Extract(ctx, file, format, selection)
	if err == nil || errors.Is(err, domain.InvalidArgument) || errors.Is(err, domain.FileTooLarge) || errors.Is(err, domain.Timeout) {
		// A file that was written meanwhile must not lend its text to others that have the old content.
		if after, failed := digest(ctx, file); failed == nil && after == content {
			c.add(&entry{k, text, err})
		}
	}
	return text, err
}

func digest(ctx context.Context, file *io.SectionReader) (domain.Digest, error) {
	return disk.DigestUntil(ctx, io.NewSectionReader(file, 0, file.Size()))
}

func (c *Cache) find(k key) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[k]
	if element == nil {
		return nil
	}
	c.byUse.MoveToFront(element)
	return element.Value.(*entry)
}

func (c *Cache) add(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[e.key] != nil || e.size() > c.capacity {
		return
	}
	c.entries[e.key], c.size = c.byUse.PushFront(e), c.size+e.size()
	for c.size > c.capacity {
		oldest := c.byUse.Remove(c.byUse.Back()).(*entry)
		delete(c.entries, oldest.key)
		c.size -= oldest.size()
	}
}
