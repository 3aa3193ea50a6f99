package python

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

const yearResolver = `import re, json, typing, dataclasses, datetime
def resolve(text):
    found = re.search(r"\b(19|20)\d\d\b", text)
    return int(found.group()) if found else None
`

// BenchmarkCall compares one call with starting the same interpreter, without its shim, and importing the same modules.
func BenchmarkCall(b *testing.B) {
	request := function(yearResolver, port.PythonCall{Function: "resolve", Args: []byte(`["in 1999"]`)})
	b.Run("plain", func(b *testing.B) { benchmarkPlain(b, `resolve("in 1999")`) })
	b.Run("warm", func(b *testing.B) {
		runner := newRunner(b, Options{})
		valueOf(b, runner, request)
		var spent time.Duration
		for b.Loop() {
			awaitSpares(runner)
			began := time.Now()
			valueOf(b, runner, request)
			spent += time.Since(began)
		}
		b.ReportMetric(float64(spent.Nanoseconds())/float64(b.N), "ns/op")
	})
	b.Run("back to back", func(b *testing.B) { benchmarkRun(b, Options{}, request) })
	b.Run("loaded resolver", func(b *testing.B) {
		process := start(b, newRunner(b, Options{OneShot: true}))
		defer process.Close()
		for next := request; b.Loop(); next.Program = nil {
			_, err := process.Run(b.Context(), next)
			require.NoError(b, err)
		}
	})
}

// BenchmarkBatch includes the interpreter's start on both sides.
func BenchmarkBatch(b *testing.B) {
	rows := make([][]string, 10_000)
	for i := range rows {
		rows[i] = []string{fmt.Sprintf("record %d of the year 1999", i)}
	}
	b.Run("plain", func(b *testing.B) {
		benchmarkPlain(b, `[resolve(f"record {i} of the year 1999") for i in range(10000)]`)
	})
	b.Run("cold", func(b *testing.B) {
		benchmarkRun(b, Options{OneShot: true}, function(yearResolver, port.PythonCall{Function: "resolve", Batch: marshal(b, rows)}))
	})
}

func benchmarkPlain(b *testing.B, code string) {
	python, err := newRunner(b, Options{}).installation(b.Context())
	require.NoError(b, err)
	for b.Loop() {
		require.NoError(b, exec.Command(python.program, "-c", yearResolver+code).Run())
	}
}

func benchmarkRun(b *testing.B, options Options, request port.PythonRequest) {
	runner := newRunner(b, options)
	valueOf(b, runner, request)
	for b.Loop() {
		valueOf(b, runner, request)
	}
}
