package pdf

import (
	"cmp"
	"io"
	"strings"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/markdown"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/picture"
)

// pictureSide is in pixels. Small print is legible at it, and models scale a larger picture down.
const pictureSide = 1600

// Read writes the chosen pages, each with its form's values and its comments. A bad page is marked as such,
// and is an error only if no other can be read.
func (e *Engine) Read(w *markdown.Writer, source *io.SectionReader, chosen document.Pages) error {
	return e.with(source, func(f file) error {
		next, stop := e.readAhead(f, source, chosen)
		defer stop()
		var firstBad error
		readable := false
		err := w.Divide(document.Page, f.pages, nil, chosen, func(number int) error {
			page := next()
			if layOut(w, page.lines); page.scanned {
				w.Scanned()
				w.Paragraph("<!-- a picture, with no text -->")
			}
			if page.form != nil {
				w.Table(page.form)
			}
			for _, comment := range page.comments {
				w.Paragraph("<!-- comment -->\n" + comment)
			}
			if page.err != nil {
				w.Paragraph("<!-- this page could not be read -->")
				firstBad = cmp.Or(firstBad, badPage(number))
			}
			readable = readable || page.err == nil || len(page.lines) > 0
			return nil
		})
		if err == nil && !readable {
			return firstBad
		}
		return err
	})
}

func badPage(number int) error {
	return domain.InvalidArgument.Errorf("its page %d is damaged, or needs more than the %s of memory that a PDF may use", number, domain.FormatSize(maxMemory))
}

// content is what one page holds.
type content struct {
	lines    []line
	scanned  bool
	form     *markdown.Table
	comments []string
	err      error
}

func (f file) read(number int) content {
	page := f.page(number)
	objects, err := f.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})
	if err != nil {
		return content{err: err}
	}
	lines, linesErr := f.lines(page)
	form, formErr := f.fields(page)
	comments, commentsErr := f.comments(page)
	return content{lines, len(lines) == 0 && objects.Count > 0, form, comments, cmp.Or(linesErr, formErr, commentsErr)}
}

// fields returns an empty table for a page that has none.
func (f file) fields(page requests.Page) (*markdown.Table, error) {
	table := &markdown.Table{}
	kind, err := f.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: f.document})
	if err != nil || kind.FormType == enums.FPDF_FORMTYPE_NONE {
		return table, err
	}
	form, err := f.GetForm(&requests.GetForm{Page: page})
	if err != nil || len(form.Fields) == 0 {
		return table, err
	}
	table.Add("Form field", "Value")
	for _, field := range form.Fields {
		name, value := field.Name, strings.Join(field.Values, ", ")
		if field.Value != nil {
			value = *field.Value
		} else if field.IsChecked != nil {
			value = markdown.Checkbox(*field.IsChecked)
		}
		if field.ToolTip != "" && field.ToolTip != name {
			name += " (" + field.ToolTip + ")"
		}
		if field.Type != enums.FPDF_FORMFIELD_TYPE_PUSHBUTTON {
			table.Add(name, strings.ReplaceAll(value, "\r", "\n"))
		}
	}
	return table, nil
}

// comments returns the notes on a page, which is also how people fill in a form that has no fields.
func (f file) comments(page requests.Page) (comments []string, _ error) {
	count, err := f.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: page})
	if err != nil {
		return nil, err
	}
	for i := range count.Count {
		note, err := f.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: page, Index: i})
		if err != nil {
			continue // the list may hold a null
		}
		kind, kindErr := f.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: note.Annotation})
		text, textErr := f.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: note.Annotation, Key: "Contents"})
		if kindErr == nil && textErr == nil && text.Value != "" && kind.Subtype != enums.FPDF_ANNOT_SUBTYPE_LINK && kind.Subtype != enums.FPDF_ANNOT_SUBTYPE_POPUP {
			comments = append(comments, strings.ReplaceAll(text.Value, "\r", "\n"))
		}
	}
	return comments, nil
}

// Draw shows a page, with its form filled in.
func (e *Engine) Draw(source *io.SectionReader, number int) (shown document.Picture, err error) {
	err = e.with(source, func(f file) error {
		if number < 1 || number > f.pages {
			return markdown.NoSuch(document.Page, number, f.pages)
		}
		drawn, err := f.RenderPageInPixels(&requests.RenderPageInPixels{
			Page: f.page(number), Width: pictureSide, Height: pictureSide,
			RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT, RenderForm: true, Document: &f.document,
		})
		if err != nil {
			return badPage(number)
		}
		defer drawn.Cleanup()
		shown, err = picture.Encode(picture.OnWhite(drawn.Result.RenderedImage), true)
		shown.Pages = f.pages
		return err
	})
	return shown, err
}
