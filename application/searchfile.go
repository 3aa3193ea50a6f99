package application

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/search"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// outcome is how far a file could be searched.
type outcome uint8

const (
	searched outcome = iota
	searchedByGuess
	searchedInPart // a document that a limit cut
	searchedButScans
	skippedBinary
	skippedForNUL
	skippedDocument
	skippedPlaceholder
	failedDocument
)

// count adds a file's outcome to the coverage.
func (c *Coverage) count(path domain.RelativePath, o outcome) {
	switch o {
	case searched:
	case searchedByGuess:
		c.Guessed.add(path)
	case searchedInPart:
		c.CutDocuments.add(path)
	case searchedButScans:
		c.Scanned.add(path)
	case skippedBinary:
		c.Binary++
	case skippedForNUL:
		c.WithNUL.add(path)
	case skippedDocument:
		c.Documents++
	case skippedPlaceholder:
		c.Placeholders.add(path)
	case failedDocument:
		c.BrokenDocuments.add(path)
	}
}

// searchFound is searchFile for a file that the caller did not name, and so would not expect to be downloaded.
func (c *contentSearch) searchFound(ctx context.Context, searcher *search.Searcher, entry domain.Entry, add func(Match) bool) (outcome, error) {
	if c.view.IsPlaceholder(entry) {
		return skippedPlaceholder, ctx.Err()
	}
	return c.searchFile(ctx, searcher, entry, add)
}

// searchFile hands add the lines of one file, until it returns false.
func (c *contentSearch) searchFile(ctx context.Context, searcher *search.Searcher, entry domain.Entry, add func(Match) bool) (outcome, error) {
	if err := ctx.Err(); err != nil {
		return searched, err
	}
	file, err := c.view.OpenListed(entry)
	if err != nil {
		return searched, err
	}
	defer file.Close()
	name := entry.Path.Name()
	if format := document.Detect(name, nil); c.documents && isSearchable(format) {
		// One that is damaged may still be text, as a notebook is.
		if result, err := c.searchDocument(ctx, searcher, file, format, add); !errors.Is(err, domain.InvalidArgument) {
			return result, err
		}
	}
	isText, err := c.searchText(ctx, searcher.Search, entry.Path, file, file.Entry().Size, add)
	switch {
	case isText && searcher.Guessed():
		return searchedByGuess, err
	case isText, err != nil:
		return searched, err
	}
	switch format := document.Detect(name, searcher.Head()); {
	case isSearchable(format) && c.documents:
		return c.searchDocument(ctx, searcher, file, format, add)
	case isSearchable(format):
		return skippedDocument, nil
	case text.IsTextButForNUL(name, searcher.Head()):
		return skippedForNUL, nil
	}
	return skippedBinary, nil
}

func isSearchable(format document.Format) bool { return format != "" && format != document.Zip }

func (c *contentSearch) searchDocument(ctx context.Context, searcher *search.Searcher, file port.File, format document.Format, add func(Match) bool) (outcome, error) {
	extracted, err := c.view.Extract(ctx, file, format, document.Selection{})
	if err != nil {
		return failedDocument, err
	}
	_, err = c.searchText(ctx, searcher.SearchUTF8, file.Entry().Path, strings.NewReader(extracted.Markdown), int64(len(extracted.Markdown)), func(match Match) bool {
		match.Place = extracted.MarkAt(match.Number).Place
		return add(match)
	})
	switch {
	case extracted.Cut:
		return searchedInPart, err
	case slices.ContainsFunc(extracted.Marks, func(mark document.Mark) bool { return mark.Scanned }):
		return searchedButScans, err
	}
	return searched, err
}

type searchFunc func(ctx context.Context, name string, content io.ReaderAt, size int64, emit func(search.Line) bool) (isText bool, err error)

func (c *contentSearch) searchText(ctx context.Context, find searchFunc, path domain.RelativePath, content io.ReaderAt, size int64, add func(Match) bool) (isText bool, err error) {
	return find(ctx, path.Name(), content, size, func(found search.Line) bool {
		if c.filesOnly {
			add(Match{Path: path})
			return false
		}
		if !utf8.Valid(found.Text) {
			found.Text = bytes.ToValidUTF8(found.Text, []byte("\uFFFD"))
		}
		return add(Match{Path: path, Number: found.Number, Text: found.Text, Context: !found.Match, Clipped: found.Clipped})
	})
}
