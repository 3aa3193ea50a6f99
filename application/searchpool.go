package application

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/search"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
)

const (
	maxSearchers = 8
	groupFiles   = 16       // handed over together, since a hand-over costs as much as a small file
	groupBytes   = 64 << 10 // of lines that a group may hold while it waits for its turn
	matchBytes   = 64       // what a line takes besides its text
	groupsAhead  = 32
)

// contentSearch searches files side by side, and yields their lines in the files' order.
type contentSearch struct {
	view      *guard.View
	pattern   *search.Pattern
	filesOnly bool
	documents bool
	found     results[Match]
	coverage  Coverage // apart from the walker's, which runs on another goroutine
}

func (c *contentSearch) addTo(walked *Coverage) {
	walked.Withheld += c.coverage.Withheld
	walked.Unreadable += c.coverage.Unreadable
	walked.Binary, walked.Unsearched, walked.StoppedAt = c.coverage.Binary, c.coverage.Unsearched, c.coverage.StoppedAt
}

// fileGroup is consecutive files, and what a searcher found in the first of them.
type fileGroup struct {
	files []domain.Entry
	found []findings // it ends early at a file whose lines did not fit
	done  chan struct{}
}

type findings struct {
	lines   []Match
	outcome outcome
	err     error
}

// searchOne searches a file that the caller named, so failing to read it is an error.
func (c *contentSearch) searchOne(ctx context.Context, file domain.Entry) error {
	c.coverage.StoppedAt = file.Path
	result, err := c.searchFile(ctx, c.pattern.NewSearcher(), file, c.found.add)
	c.coverage.count(file.Path, result)
	return err
}

// searchAll searches the files that walk hands over.
func (c *contentSearch) searchAll(ctx context.Context, walk func(context.Context, func(domain.Entry) error) error) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	inOrder, waiting := make(chan *fileGroup, groupsAhead), make(chan *fileGroup, groupsAhead)
	var walkErr error
	running.Go(func() {
		defer close(inOrder)
		defer close(waiting)
		defer recoverInto(&walkErr)
		walkErr = c.distribute(ctx, walk, inOrder, waiting)
	})
	for range min(maxSearchers, runtime.GOMAXPROCS(0)) {
		running.Go(func() {
			searcher := sync.OnceValue(c.pattern.NewSearcher)
			for group := range waiting {
				c.searchGroup(ctx, searcher(), group)
			}
		})
	}
	searcher := sync.OnceValue(c.pattern.NewSearcher)
	for group := range inOrder {
		<-group.done
		if err := c.collect(ctx, searcher, group); err != nil {
			return err
		}
	}
	return walkErr
}

// distribute gives each group to the searchers, and then to the collector, which so never waits for one that is not searched.
func (c *contentSearch) distribute(ctx context.Context, walk func(context.Context, func(domain.Entry) error) error, inOrder, waiting chan<- *fileGroup) error {
	var files []domain.Entry
	send := func() error {
		group := &fileGroup{files: files, done: make(chan struct{})}
		files = make([]domain.Entry, 0, groupFiles)
		waiting <- group
		select {
		case inOrder <- group:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := walk(ctx, func(file domain.Entry) error {
		isSlow := c.documents && isSearchable(document.Detect(file.Path.Name(), nil)) // so each goes to the next searcher that is free
		if files = append(files, file); len(files) < groupFiles && !isSlow {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	return send()
}

// searchGroup stops at a file whose lines do not fit, or that it panics on: the collector searches
// that one again, on the caller's goroutine.
func (c *contentSearch) searchGroup(ctx context.Context, searcher *search.Searcher, group *fileGroup) {
	defer close(group.done)
	defer recoverInto(new(error))
	room := groupBytes
	var found findings
	keep := func(line Match) bool {
		line.Text = bytes.Clone(line.Text)
		found.lines = append(found.lines, line)
		room -= len(line.Text) + matchBytes
		return room >= 0
	}
	for _, file := range group.files {
		if found.outcome, found.err = c.searchFound(ctx, searcher, file, keep); room < 0 {
			return
		}
		group.found, found = append(group.found, found), findings{}
	}
}

// recoverInto keeps a panic on a goroutine of our own from ending the process.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic in a search: %v", cause)
	}
}

// collect yields a group. It searches the files that the group has no findings for, and yields their lines as they come.
func (c *contentSearch) collect(ctx context.Context, searcher func() *search.Searcher, group *fileGroup) error {
	for i, file := range group.files {
		var found findings
		c.coverage.StoppedAt = file.Path
		if i < len(group.found) {
			found = group.found[i]
		} else {
			found.outcome, found.err = c.searchFound(ctx, searcher(), file, c.found.add)
		}
		for _, line := range found.lines {
			c.found.add(line)
		}
		switch {
		case c.found.enough:
			return errEnough
		case found.err != nil && ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(found.err, domain.Forbidden):
			c.coverage.Withheld++
		case found.err != nil && found.outcome != failedDocument:
			c.coverage.Unreadable++
		default:
			c.coverage.count(file.Path, found.outcome)
		}
	}
	return nil
}
