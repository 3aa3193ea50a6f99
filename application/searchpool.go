package application

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/search"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	maxSearchers = 8
	batchFiles   = 16       // handed over together, since a hand-over costs as much as a small file
	batchBytes   = 64 << 10 // of lines that a batch may hold while it waits for its turn
	batchesAhead = 32
)

// contentSearch searches files side by side, and puts their lines on the page in the files' order.
type contentSearch struct {
	view      *guard.View
	pattern   *search.Pattern
	filesOnly bool
	page      *pager
}

// batch is consecutive files, and what a searcher found in the first of them.
type batch struct {
	files []domain.Entry
	found []findings // it ends early at a file whose lines did not fit
	done  chan struct{}
}

type findings struct {
	lines  []foundLine
	isText bool
	err    error
}

type foundLine struct {
	text    []byte
	clipped bool
}

// searchOne searches a file that the caller named, so failing to read it is an error.
func (c *contentSearch) searchOne(ctx context.Context, file domain.Entry) error {
	c.page.StoppedAt = file.Path
	isText, err := c.searchFile(ctx, c.pattern.NewSearcher(), file, c.page.add)
	if err == nil && !isText {
		c.page.Binary++
	}
	return err
}

// searchAll searches the files that walk hands over.
func (c *contentSearch) searchAll(ctx context.Context, walk func(context.Context, func(domain.Entry) error) error) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	inOrder, waiting := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	var walkErr error
	running.Go(func() {
		defer close(inOrder)
		defer close(waiting)
		defer recoverInto(&walkErr)
		walkErr = deal(ctx, walk, inOrder, waiting)
	})
	for range min(maxSearchers, runtime.GOMAXPROCS(0)) {
		running.Go(func() {
			searcher := sync.OnceValue(c.pattern.NewSearcher)
			for b := range waiting {
				c.searchBatch(ctx, searcher(), b)
			}
		})
	}
	searcher := sync.OnceValue(c.pattern.NewSearcher)
	for b := range inOrder {
		<-b.done
		if err := c.collect(ctx, searcher, b); err != nil {
			return err
		}
	}
	return walkErr
}

// deal gives each batch to the searchers, and then to the collector, which so never waits for one that is not searched.
func deal(ctx context.Context, walk func(context.Context, func(domain.Entry) error) error, inOrder, waiting chan<- *batch) error {
	var files []domain.Entry
	send := func() error {
		b := &batch{files: files, done: make(chan struct{})}
		files = make([]domain.Entry, 0, batchFiles)
		waiting <- b
		select {
		case inOrder <- b:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := walk(ctx, func(file domain.Entry) error {
		if files = append(files, file); len(files) < batchFiles {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	return send()
}

// searchBatch stops at a file whose lines do not fit, or that it panics on: the collector searches
// that one again, on the caller's goroutine.
func (c *contentSearch) searchBatch(ctx context.Context, searcher *search.Searcher, b *batch) {
	defer close(b.done)
	defer recoverInto(new(error))
	room := batchBytes
	var found findings
	keep := func(line []byte, clipped bool) bool {
		found.lines = append(found.lines, foundLine{bytes.Clone(line), clipped})
		room -= len(line)
		return room >= 0
	}
	for _, file := range b.files {
		if found.isText, found.err = c.searchFile(ctx, searcher, file, keep); room < 0 {
			return
		}
		b.found, found = append(b.found, found), findings{}
	}
}

// recoverInto keeps a panic on a goroutine of our own from ending the process.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic in a search: %v", cause)
	}
}

// collect puts a batch on the page, searching the files that it has no findings for straight onto it.
func (c *contentSearch) collect(ctx context.Context, searcher func() *search.Searcher, b *batch) error {
	for i, file := range b.files {
		var found findings
		if c.page.StoppedAt = file.Path; i < len(b.found) {
			found = b.found[i]
		} else {
			found.isText, found.err = c.searchFile(ctx, searcher(), file, c.page.add)
		}
		for _, line := range found.lines {
			c.page.add(line.text, line.clipped)
		}
		switch {
		case c.page.Next != 0:
			return errPageFull
		case found.err != nil && ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(found.err, domain.Forbidden):
			c.page.Withheld++
		case found.err != nil:
			c.page.Unreadable++
		case !found.isText:
			c.page.Binary++
		}
	}
	return nil
}

// searchFile hands add the result's lines for one file, until it returns false.
func (c *contentSearch) searchFile(ctx context.Context, searcher *search.Searcher, entry domain.Entry, add func([]byte, bool) bool) (isText bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	file, err := c.view.OpenListed(entry)
	if err != nil {
		return false, err
	}
	defer file.Close()
	var line []byte
	return searcher.Search(ctx, entry.Path.Name(), file, file.Entry().Size, func(found search.Line) bool {
		if line = appendName(line[:0], entry.Path.String()); c.filesOnly {
			add(line, false)
			return false
		}
		separator := byte('-')
		if found.Match {
			separator = ':'
		}
		line = append(strconv.AppendInt(append(line, separator), found.Number, 10), separator)
		if !utf8.Valid(found.Text) {
			found.Text = bytes.ToValidUTF8(found.Text, []byte("\uFFFD"))
		}
		line = append(line, found.Text...)
		return add(line, found.Clipped)
	})
}
