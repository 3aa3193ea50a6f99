package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/sample"
)

func TestOneCallTotalsAColumn(t *testing.T) {
	t.Parallel()
	day := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	b := harness.New(t).
		Write("clean.csv", "item,amount\nRent,1200.10\nTea,3.20\n").
		Write("german.csv", "Ausgaben M\xE4rz;\r\n;\r\nitem;amount\r\nRent;1.200,10\r\nTea;3,20\r\n").
		Write("lines.jsonl", `{"amount": 1200.10}`+"\n"+`{"amount": 3.2}`).
		Write("book.xlsx", sample.XLSX(
			sample.Sheet{Name: "Notes", Rows: [][]any{{"remark"}, {"none"}}},
			sample.Sheet{Name: "March", Rows: [][]any{{"Spending"}, {"day", "amount"}, {day, 1200.1}, {day, 3.2}}}))
	s := servePython(t, b, "--profile", "documents", "--allow-commands=false")

	const total = "from decimal import Decimal\nfloat(sum(Decimal(str(row['amount'])) for row in rows))"
	for input, sheet := range map[string]string{"clean.csv": "", "german.csv": "", "lines.jsonl": "", "book.xlsx": "march"} {
		result := s.OK("run_python", harness.Args{"code": total, "input": input, "sheet": sheet, "output": ""})
		assert.JSONEq(t, `{"result": 1203.3, "stdout": "", "variables": {}}`, result.Text, input)
	}
	assert.Contains(t, s.OK("run_python", harness.Args{"code": total, "input": "german.csv"}).Notice, `"1.200,10" (line 4) as "1200.10"`)
	assert.Contains(t, s.Fails("invalid_argument", "run_python", harness.Args{"code": total, "input": "book.xlsx"}).Notice,
		`from the sheet "Notes" (sheet chooses among "Notes", "March"), with the keys "remark"`)
}

func TestOneCallResolvesAHundredThousandRows(t *testing.T) {
	t.Parallel()
	var input, want strings.Builder
	input.WriteString("id,text\n")
	want.WriteString("id,year\n")
	for i := range 100_000 {
		if i%1000 == 999 {
			fmt.Fprintf(&input, "r%d,Date unknown\n", i)
			continue
		}
		fmt.Fprintf(&input, "r%d,\"Founded in %d, in Leeds\"\n", i, 1800+i%200)
		fmt.Fprintf(&want, "r%d,%d\n", i, 1800+i%200)
	}
	b := harness.New(t).Write("records.csv", input.String()).Write("years.csv", "before").
		Write("year.py", "import re\ndef resolve(row):\n    return {'id': row['id'], 'year': int(re.findall(r'\\d{4}', row['text'])[0])}\n")
	s := servePython(t, b)

	result := s.OK("run_python", harness.Args{"path": "year.py", "input": "records.csv", "output": "years.csv"})
	reply := result.JSON()
	assert.Equal(t, []any{100_000.0, 99_900.0, 100.0}, []any{reply["read"], reply["count"], reply["failed"]})
	assert.Equal(t, map[string]any{"id": "r0", "year": 1800.0}, reply["first_rows"].([]any)[0])
	assert.Equal(t, map[string]any{"row": 1001.0, "error": "IndexError: list index out of range (line 3)"}, reply["errors"].([]any)[0])
	assert.Less(t, len(result.Text), 4000)
	assert.True(t, b.Read("years.csv") == want.String(), "every result is written, in order")

	assert.Positive(t, result.Int("change_id"))
	s.OK("undo", nil)
	assert.Equal(t, "before", b.Read("years.csv"))

	summaries := s.OK("run_python", harness.Args{"input": "records.csv", "code": "ids = [row['id'] for row in rows]"}).JSON()["summaries"]
	assert.Regexp(t, `^list of length 100000: \["r0","r1",`, summaries.(map[string]any)["ids"])
}

func TestRowsAreUnderThePolicy(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("in.csv", "a\n=1+1\n").Write(".env", "a\n1\n").Write("huge.csv", "")
	require.NoError(t, os.Truncate(b.Path("huge.csv"), 129<<20))
	const endless = "while True: pass"
	s := servePython(t, b, "--profile", "readonly", "--allow-python=true")
	assert.Contains(t, s.Tools(), "run_python")
	assert.InDelta(t, 1, s.OK("run_python", harness.Args{"code": "len(rows)", "input": "in.csv"}).JSON()["result"], 0)
	s.Fails("forbidden", "run_python", harness.Args{"code": endless, "input": "in.csv", "output": "out.csv"})
	s.Fails("forbidden", "run_python", harness.Args{"code": endless, "input": ".env"})
	s.Fails("file_too_large", "run_python", harness.Args{"code": endless, "input": "huge.csv"})

	servePython(t, b).Fails("quota_exceeded", "run_python", harness.Args{"code": endless, "output": "out.csv"})
	s = servePython(t, b, "--profile", "project")
	assert.Contains(t, s.OK("run_python", harness.Args{"code": "rows", "input": "in.csv", "output": "out.csv"}).Notice, "apostrophe")
	assert.Equal(t, "a\n'=1+1\n", b.Read("out.csv"))
	assert.Contains(t, s.Fails("invalid_argument", "run_python", harness.Args{"code": "1", "output": "out.csv"}).Text, "needs a list of dicts")
}

func TestRowsOnTheCommandLine(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("data/in.csv", "x;1\ny;0\n")
	servePython(t, b).Stop()
	cmd := b.Command("python", "-", "--root", b.Root, "--function", "f", "--input", "in.csv", "--header", "0", "--output", "out.tsv")
	cmd.Dir, cmd.Stdin = b.Path("data"), strings.NewReader("def f(row):\n    return [4, 5][int(row['column_2']) * 2]")
	out := b.Finish(cmd)
	assert.JSONEq(t, `{"read": 2, "count": 1, "failed": 1, "first_rows": [{"column_1": "y", "column_2": "0", "result": 4}],
		"errors": [{"row": 1, "error": "IndexError: list index out of range (line 2)"}], "change_id": 1, "stdout": ""}`, out.Stdout, out.Stderr)
	assert.Contains(t, out.Stderr, "Wrote 1 row to data/out.tsv.")
	assert.Equal(t, "column_1\tcolumn_2\tresult\ny\t0\t4\n", b.Read("data/out.tsv"))
	assertQuotaFileIsTrue(t, b)
}
