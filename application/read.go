package application

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

const (
	maxMedia    = 4 << 20
	maxInMemory = 1 << 30 // the largest file that is ever held whole
)

// ReadRequest asks for a file, or a part of it.
type ReadRequest struct {
	Path     domain.RelativePath
	Encoding string // a charset or "base64"; empty detects it
	Window   text.Window

	// ForModel makes an image fit for a model and, if the rules say so, reads a document as Markdown.
	// Neither happens if an encoding is named.
	ForModel bool
}

// Content is as much of what was asked for as fits in one result.
type Content struct {
	text.Page
	Path      domain.RelativePath
	Size      int64  // of the whole file
	Base64    bool   // Text is bytes in base64
	Media     []byte // a whole image or sound, in place of Text
	MediaType string // of a binary file

	Format   document.Format   // if the file is a document, whether or not it was read as one
	Document *document.Text    // if Text is a part of this document's Markdown, which the Page then describes
	Picture  *document.Picture // if Media was checked and made fit for a model
}

// FileContent is one of several files, or why it could not be read.
type FileContent struct {
	Content
	Err error
}

// Read returns text as UTF-8, a small image or sound whole, and any other bytes as base64. ForModel changes that.
func (f *Files) Read(ctx context.Context, request ReadRequest) (Content, error) {
	var content Content
	err := runRead(ctx, f.guard, "Files.Read", func(v *guard.View) (err error) {
		content, err = f.read(ctx, v, request, f.guard.Budget(ctx), maxMedia)
		return err
	})
	return content, err
}

// ReadMany reads files into one result, leaving room for a heading over each. Small files come whole,
// and the large ones share what is left. They are in the order asked for, less the last ones if no room is left.
func (f *Files) ReadMany(ctx context.Context, paths []domain.RelativePath) ([]FileContent, error) {
	const heading, headingLines, smallestShare = 16, 2, 256
	var files []FileContent
	err := runRead(ctx, f.guard, "Files.ReadMany", func(v *guard.View) error {
		room := f.guard.Budget(ctx)
		var order []int
		for i, path := range paths {
			needed := len(path.String()) + heading
			if i > 0 && room.Bytes-needed < (i+1)*smallestShare {
				break
			}
			entry, _ := v.Probe(path) // only for the size; reading reports what is wrong
			room, order = room.Less(needed, headingLines), append(order, i)
			files = append(files, FileContent{Content: Content{Size: entry.Size}})
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(files[a].Size, files[b].Size) })
		for done, i := range order {
			content, err := f.read(ctx, v, ReadRequest{Path: paths[i], ForModel: true}, room.Share(len(order)-done), 0)
			content.Path = paths[i]
			files[i] = FileContent{content, err}
			if room = room.Less(len(content.Text), strings.Count(content.Text, "\n")); err != nil {
				room = room.Less(len(domain.Explain(err).Error()), 0)
			}
		}
		return ctx.Err()
	})
	return files, err
}

// ReadBytes returns a whole file as it is.
func (f *Files) ReadBytes(ctx context.Context, path domain.RelativePath) ([]byte, error) {
	var data []byte
	err := runRead(ctx, f.guard, "Files.ReadBytes", func(v *guard.View) error {
		return withFile(v, path, text.Encoding{}, func(file *text.File, entry domain.Entry) (err error) {
			if entry.Size > maxInMemory {
				return domain.FileTooLarge.Errorf("%q has %s, and at most %s is read at once; read it in parts",
					path, domain.FormatSize(entry.Size), domain.FormatSize(maxInMemory))
			}
			data, err = file.Bytes(0, entry.Size)
			return err
		})
	})
	return data, err
}

// read gives no media if mediaLimit is 0.
func (f *Files) read(ctx context.Context, v *guard.View, request ReadRequest, budget text.Budget, mediaLimit int64) (Content, error) {
	content, window := Content{Path: request.Path}, request.Window
	named, asBase64, err := parseEncoding(v, request.Path, request.Encoding)
	if err := cmp.Or(err, window.Check()); err != nil {
		return content, err
	}
	forModel := request.ForModel && !asBase64 && named == text.Encoding{}
	err = withSource(v, request.Path, named, func(source port.File, file *text.File) (err error) {
		entry := source.Entry()
		content.Size, content.Format = entry.Size, document.Detect(entry.Path.Name(), file.Head())
		if forModel && content.Format != "" && entry.Size > 0 && f.guard.Policy().Rules().ReadDocuments {
			extracted, err := v.Extract(ctx, source, content.Format, document.Selection{})
			if err == nil {
				return content.showDocument(ctx, extracted, window, budget)
			}
			if !file.IsText() || !errors.Is(err, domain.InvalidArgument) { // a damaged notebook is still text, and can be mended
				return err
			}
		}
		if file.IsText() && !asBase64 {
			content.Page, err = pageWithin(ctx, file, window, budget)
			return err
		}
		playable := false
		if !file.IsText() {
			content.MediaType, playable = text.MediaType(entry.Path.Name(), file.Head())
		}
		isImage := strings.HasPrefix(content.MediaType, "image/") && content.MediaType != "image/x-icon"
		// An image has no lines, so a window of them is what a client fills in for every file.
		if forModel && isImage && mediaLimit > 0 && window.ByteOffset == 0 && window.ByteLength == 0 && f.guard.FitsImages() {
			picture, err := v.Fit(ctx, source)
			content.End, content.Media, content.MediaType, content.Picture = entry.Size, picture.Data, picture.MediaType, &picture
			return err
		}
		if window.ByLines() {
			return refuseLines(content)
		}
		if playable && !asBase64 && window.ByteOffset == 0 && window.ByteLength == 0 && entry.Size <= mediaLimit {
			content.End = entry.Size
			content.Media, err = file.Bytes(0, entry.Size)
			return err
		}
		content.Base64 = true
		content.Page, err = base64Page(file, entry.Size, window, budget.Bytes)
		return err
	})
	return content, err
}

// pageWithin reads a page of too many lines again, with only the bytes that those which fit have.
func pageWithin(ctx context.Context, file *text.File, window text.Window, budget text.Budget) (text.Page, error) {
	page, err := file.Page(ctx, window, budget.Bytes)
	if err != nil || budget.Lines == 0 || budget.Holds(page.Text) {
		return page, err
	}
	if window.Tail > 0 {
		return file.Page(ctx, window, len(budget.Tail(page.Text)))
	}
	return file.Page(ctx, window, len(budget.Head(page.Text)))
}

func refuseLines(content Content) error {
	err := domain.InvalidArgument.Errorf(
		"%q is read as binary, which has no lines; use byte_offset and byte_length, or name a charset as encoding to read it as text", content.Path)
	if content.Format != "" {
		return domain.ReadAsDocument.For(err)
	}
	return err
}

// base64Page cuts at a multiple of three bytes, so that pages can be joined before they are decoded.
func base64Page(file *text.File, size int64, window text.Window, budget int) (text.Page, error) {
	start, end := window.Range(size)
	data, err := file.Bytes(start, min(end, start+int64(max(1, budget/4)*3)))
	page := text.Page{Text: base64.StdEncoding.EncodeToString(data), Start: start, End: start + int64(len(data))}
	page.PastEnd, page.Next = window.ByteOffset >= max(1, size), window.Rest(page.End, end, size)
	return page, err
}

// parseEncoding reads an encoding argument: a charset, "base64" where the policy allows it, or nothing.
func parseEncoding(v *guard.View, path domain.RelativePath, name string) (named text.Encoding, isBase64 bool, err error) {
	if strings.EqualFold(strings.TrimSpace(name), "base64") {
		return text.Encoding{}, true, v.CheckBase64(path)
	}
	named, err = text.Named(name)
	return named, false, err
}

// withFile opens a file and sniffs it for use.
func withFile(v *guard.View, path domain.RelativePath, named text.Encoding, use func(*text.File, domain.Entry) error) error {
	return withSource(v, path, named, func(source port.File, file *text.File) error { return use(file, source.Entry()) })
}

// withSource is withFile for a use that needs the open file too.
func withSource(v *guard.View, path domain.RelativePath, named text.Encoding, use func(port.File, *text.File) error) error {
	source, err := v.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	entry := source.Entry()
	file, err := text.Open(entry.Path.Name(), source, entry.Size, named)
	if err != nil {
		return err
	}
	return use(source, file)
}
