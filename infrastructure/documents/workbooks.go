package documents

import (
	"context"
	"io"
	"path"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/grid"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/odf"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pack"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/xlsx"
)

// Workbooks is the port.Workbooks. It holds one row at a time, and an XLSX file's shared texts.
type Workbooks struct{}

// Rows implements port.Workbooks.
func (Workbooks) Rows(ctx context.Context, file *io.SectionReader, sheet string, yield func(document.Row) bool) (document.Sheets, error) {
	p, err := pack.Open(ctx, file, pack.InServer)
	if err != nil {
		return document.Sheets{}, err
	}
	book, err := openBook(p)
	if err != nil {
		return document.Sheets{}, err
	}
	index, err := grid.Find(book, sheet)
	if err != nil {
		return document.Sheets{}, err
	}
	names := grid.Names(book)
	// A repeated row is yielded without any reading, which is where the context is otherwise looked at.
	if err = book.Rows(index, func(row document.Row) bool { return ctx.Err() == nil && yield(row) }); err == nil {
		err = ctx.Err()
	}
	return document.Sheets{Names: names, Read: names[index]}, err
}

func openBook(p *pack.Package) (grid.Book, error) {
	main, err := p.Main()
	if err == nil && path.Dir(main) == "xl" {
		return xlsx.Open(p, main)
	}
	isBook := false
	if err == nil && odf.Is(p) {
		isBook, err = odf.IsBook(p)
	}
	switch {
	case err != nil:
		return nil, err
	case isBook:
		return odf.OpenBook(p)
	}
	return nil, domain.InvalidArgument.Errorf("it is not an XLSX or ODS workbook")
}
