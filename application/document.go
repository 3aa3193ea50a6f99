package application

import (
	"context"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// Document returns the chosen part of a document as Markdown, however long that is.
// It fails with InvalidArgument if the file is no document, or is damaged or encrypted.
func (f *Files) Document(ctx context.Context, path domain.RelativePath, selection document.Selection) (extracted document.Text, err error) {
	err = f.withDocument(ctx, "Files.Document", path, func(v *guard.View, file port.File, format document.Format) (err error) {
		extracted, err = v.Extract(ctx, file, format, selection)
		return err
	})
	return extracted, err
}

// ReadDocument is Document, cut to what fits in one result. offset is the first line, from 1.
func (f *Files) ReadDocument(ctx context.Context, path domain.RelativePath, selection document.Selection, offset int64) (Content, error) {
	window := text.Window{Offset: offset}
	if err := window.Check(); err != nil {
		return Content{}, err
	}
	content := Content{Path: path}
	err := f.withDocument(ctx, "Files.ReadDocument", path, func(v *guard.View, file port.File, format document.Format) error {
		extracted, err := v.Extract(ctx, file, format, selection)
		if content.Size, content.Format = file.Entry().Size, format; err != nil {
			return err
		}
		return content.showDocument(ctx, extracted, window, f.guard.Budget(ctx))
	})
	return content, err
}

// DrawPage shows a page of a PDF, counted from 1.
func (f *Files) DrawPage(ctx context.Context, path domain.RelativePath, page int) (picture document.Picture, err error) {
	err = f.withDocument(ctx, "Files.DrawPage", path, func(v *guard.View, file port.File, format document.Format) (err error) {
		if format != document.PDF {
			return domain.InvalidArgument.Errorf("%q is not a PDF, and only a PDF's page can be shown as a picture; leave image out for its text", path)
		}
		picture, err = v.Draw(ctx, file, page)
		return err
	})
	return picture, err
}

func (f *Files) withDocument(ctx context.Context, operation string, path domain.RelativePath, use func(*guard.View, port.File, document.Format) error) error {
	return runRead(ctx, f.guard, operation, func(v *guard.View) error {
		return withSource(v, path, text.Encoding{}, func(source port.File, file *text.File) error {
			name := source.Entry().Path.Name()
			if format := document.Detect(name, file.Head()); format != "" {
				return use(v, source, format)
			}
			if document.IsOldOffice(name) {
				return domain.InvalidArgument.Errorf("%q is in an Office format from before 2007; save a copy as DOCX, XLSX or PPTX", path)
			}
			return domain.ReadAsFile.For(domain.InvalidArgument.Errorf("%q is not a PDF, DOCX, XLSX, PPTX or OpenDocument file, a notebook or a zip", path))
		})
	})
}

// showDocument pages through a document's Markdown as through a text file.
func (c *Content) showDocument(ctx context.Context, extracted document.Text, window text.Window, budget text.Budget) error {
	file, err := text.Open("", strings.NewReader(extracted.Markdown), int64(len(extracted.Markdown)), text.UTF8())
	if err == nil {
		c.Document = &extracted
		c.Page, err = pageWithin(ctx, file, window, budget)
	}
	return err
}
