package documents

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"

	"github.com/tetratelabs/wazero"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/archive"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/docx"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/markdown"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/notebook"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/odf"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pack"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pdf"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/picture"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pptx"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/worker"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/xlsx"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// A worker never reaches main, so a program that embeds the sandbox has nothing to call first.
func init() { worker.TakeOver(new(parsers).do) }

// parsers does a worker's jobs.
type parsers struct {
	pdf *pdf.Engine // nil until a job needs it
}

func (p *parsers) do(job worker.Job, file *io.SectionReader) (result worker.Result, err error) {
	if job.Format == document.PDF && p.pdf == nil {
		if p.pdf, err = startPDF(job.CacheDir); err != nil {
			return result, domain.Unavailable.Errorf("the reader of PDF files did not start")
		}
		debug.FreeOSMemory() // compiling leaves much garbage
	}
	switch job.Task {
	case worker.Extract:
		result.Text, err = p.extract(file, job.Format, job.Selection)
	case worker.Draw:
		result.Picture, err = p.pdf.Draw(file, job.Page)
	case worker.Fit:
		result.Picture, err = picture.Fit(file)
	}
	return result, err
}

// startPDF compiles under a lock, so that of several workers one does the work and the others find it done.
// It does without a cache that cannot be used, and leaves the next worker an empty one.
func startPDF(cacheDir string) (engine *pdf.Engine, err error) {
	compiled := filepath.Join(cacheDir, "pdfium")
	err = statedir.Exclusively(compiled+".lock", func() error {
		cache, err := wazero.NewCompilationCacheWithDir(compiled)
		if err == nil {
			engine, err = pdf.Start(cache)
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(compiled))
		}
		return nil
	})
	if err != nil {
		return pdf.Start(nil)
	}
	return engine, nil
}

func (p *parsers) extract(file *io.SectionReader, format document.Format, selection document.Selection) (_ document.Text, err error) {
	w := markdown.NewWriter()
	switch format {
	case document.PDF:
		err = p.pdf.Read(w, file, selection.Pages)
	case document.Notebook:
		err = notebook.Read(w, file, selection.Pages)
	default:
		format, err = extractZipped(w, file, format, selection)
	}
	return w.Finish(format), err
}

// extractZipped goes by what a zip holds, whatever it is called.
func extractZipped(w *markdown.Writer, file *io.SectionReader, named document.Format, selection document.Selection) (document.Format, error) {
	p, err := pack.Open(context.Background(), file, pack.InWorker) // a worker is killed, not cancelled
	if err != nil {
		return named, err
	}
	main, err := p.Main()
	switch {
	case path.Dir(main) == "word":
		return document.DOCX, docx.Read(w, p, main)
	case path.Dir(main) == "ppt":
		return document.PPTX, pptx.Read(w, p, main, selection.Pages)
	case path.Dir(main) == "xl":
		book, err := xlsx.Open(p, main)
		if err == nil {
			err = w.Book(book, selection)
		}
		return document.XLSX, err
	case odf.Is(p):
		return document.OpenDocument, odf.Read(w, p, selection)
	case named == document.Zip:
		archive.List(w, p)
		return document.Zip, nil
	case err == nil:
		err = pack.Damaged(errors.New("it is a zip that holds no document"))
	}
	return named, err
}
