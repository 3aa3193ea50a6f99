package documents

import (
	"context"
	"errors"
	"io"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pack"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/xlsx"
	"github.com/mcpsandbox/mcp-sandbox/test/sample"
)

func bytesOf(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

func rowsOf(t *testing.T, content, sheet string) (rows []document.Row, sheets document.Sheets, err error) {
	sheets, err = Workbooks{}.Rows(t.Context(), bytesOf(content), sheet, func(row document.Row) bool {
		rows = append(rows, row)
		return len(rows) < 100
	})
	return rows, sheets, err
}

func TestRowsAreTypedInBothFormats(t *testing.T) {
	excel := sample.XLSX(sample.Sheet{Name: "First", Rows: [][]any{{"other"}}}, sample.Sheet{Name: "Costs", Rows: [][]any{
		{}, {"a & b", nil, 0.30000000000000004, true, time.Date(2024, 3, 1, 13, 30, 0, 0, time.UTC), nil},
	}}, sample.Sheet{Name: "Last"})
	open := sample.Zip(sample.OpenDocumentParts("spreadsheet", `<table name="First"><table-row><table-cell><p>other</p></table-cell></table-row></table>
		<table name="Costs"><table-row/><table-row><table-cell><p>a<s/>&amp; b</p></table-cell><table-cell/>
		<table-cell value-type="float" value="0.3"/><table-cell value-type="boolean" boolean-value="true"/>
		<table-cell value-type="date" date-value="2024-03-01T13:30:00"/><table-cell number-columns-repeated="16000"/></table-row>
		<table-row number-rows-repeated="1048000"><table-cell/></table-row></table><table name="Last"/>`))
	for _, content := range []string{excel, open} {
		rows, sheets, err := rowsOf(t, content, "costs")
		require.NoError(t, err)
		assert.Equal(t, document.Sheets{Names: []string{"First", "Costs", "Last"}, Read: "Costs"}, sheets)
		assert.Equal(t, []document.Row{{Number: 2, Cells: []document.Cell{
			{Kind: document.TextCell, Value: "a & b"}, {}, {Kind: document.NumberCell, Value: "0.3"},
			{Kind: document.BooleanCell, Value: "true"}, {Kind: document.DateCell, Value: "2024-03-01T13:30:00"},
		}}}, rows)

		rows, _, err = rowsOf(t, content, "")
		require.NoError(t, err)
		assert.Equal(t, []document.Row{{Number: 1, Cells: []document.Cell{{Kind: document.TextCell, Value: "other"}}}}, rows)

		_, _, err = rowsOf(t, content, "Cost")
		require.ErrorIs(t, err, domain.InvalidArgument)
		assert.ErrorContains(t, err, `"First" "Costs" "Last"`)
	}
}

// heapWatch notes the most that is alive on the heap. A parser looks at its context for every piece that it reads.
type heapWatch struct {
	context.Context
	peak uint64
}

func (h *heapWatch) Err() error {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	h.peak = max(h.peak, live[0].Value.Uint64())
	return nil
}

// Rows runs in the server, where nothing can end it.
func TestASmallWorkbookCannotTakeMuchMemory(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	const many = 1_000_000
	long := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		part, item string
		times      int
		tooLarge   bool
	}{
		"names":        {"xl/workbook.xml", "<a/>", many, false},
		"styles":       {"xl/styles.xml", "<a/>", many, false},
		"sheets":       {"xl/workbook.xml", "<sheet/>", many, true},
		"formats":      {"xl/styles.xml", "<xf/>", many, true},
		"links":        {"xl/_rels/workbook.xml.rels", "<a/>", many, true},
		"attributes":   {"xl/sheet1.xml", "<a" + strings.Repeat(` a=""`, many) + "/>", 1, true},
		"a row's text": {"xl/sheet1.xml", "<a>" + long + "</a>", 100, true},
		"ODS manifest": {"META-INF/manifest.xml", "<a/>", many, true},
		"ODS styles":   {"content.xml", `<table-properties display="false"/>`, many, true},
	} {
		t.Run(name, func(t *testing.T) {
			parts := sample.XLSXParts(sample.Sheet{Name: "S", Rows: [][]any{{1}}})
			if parts[c.part] == "" {
				parts = sample.OpenDocumentParts("spreadsheet", "<table/>")
			}
			at := strings.Index(parts[c.part], "</") // in the innermost element
			parts[c.part] = parts[c.part][:at] + strings.Repeat(c.item, c.times) + parts[c.part][at:]
			file := bytesOf(sample.Zip(parts))
			clear(parts)
			runtime.GC()
			heap := &heapWatch{Context: t.Context()}
			_, err := Workbooks{}.Rows(heap, file, "", func(document.Row) bool { return true })
			t.Logf("a file of %d KB took %d MB", file.Size()>>10, heap.peak>>20)
			assert.Less(t, heap.peak>>20, uint64(64))
			assert.Equal(t, c.tooLarge, errors.Is(err, domain.FileTooLarge), "%v", err)
		})
	}
}

func TestTheTextsThatTheServerKeepsAreBounded(t *testing.T) {
	p, err := pack.Open(t.Context(), bytesOf(sample.Zip(sample.Parts{
		"xl/workbook.xml": "<w><sheet/></w>", "xl/_rels/workbook.xml.rels": sample.Relations("sharedStrings", "t.xml"),
		"xl/t.xml": "<sst>" + strings.Repeat("<si><t>"+strings.Repeat("x", 1000)+"</t></si>", 2000) + "</sst>",
	})), pack.InServer)
	require.NoError(t, err)
	require.NoError(t, p.Keep(159<<20))
	_, err = xlsx.Open(p, "xl/workbook.xml")
	assert.ErrorContains(t, err, "more than 160 MB")
}
