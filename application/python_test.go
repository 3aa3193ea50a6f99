package application_test

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

func fakePython() *memory.Python {
	echo := func(_ context.Context, scope *memory.PythonScope, args json.RawMessage) (string, *port.PythonError) {
		if scope.Stdout += "echo\n"; string(args) == "[null]" {
			return "", &port.PythonError{Type: "ValueError", Message: "nothing"}
		}
		return string(args), nil
	}
	return memory.NewPython(map[string]memory.PythonFunction{
		"echo": echo, "resolve": echo,
		"count": func(_ context.Context, scope *memory.PythonScope, _ json.RawMessage) (string, *port.PythonError) {
			scope.Globals["calls"]++
			return strconv.Itoa(scope.Globals["calls"]), nil
		},
		"spin": func(ctx context.Context, scope *memory.PythonScope, _ json.RawMessage) (string, *port.PythonError) {
			scope.Stdout = "so far"
			<-ctx.Done()
			return "", nil
		},
		"__main__": func(_ context.Context, scope *memory.PythonScope, _ json.RawMessage) (string, *port.PythonError) {
			scope.Warnings = []string{"an import"}
			return `"main"`, nil
		},
	})
}

func TestTheFakePythonKeepsTheContract(t *testing.T) { porttest.Python(t, fakePython()) }

type pythonSettings struct {
	rules  domain.Rules
	limits domain.Limits
	python domain.PythonRules
}

type pythonBench struct {
	*application.Python
	runtime *memory.Python
	audit   *memory.Audit
}

func newPythonBench(t *testing.T, change func(*pythonSettings)) pythonBench {
	s := pythonSettings{
		rules:  domain.Rules{AllowPython: true, Strict: true},
		python: domain.PythonRules{AllowedImports: []string{"re"}, Strict: true, Timeout: time.Minute, MaxTimeout: time.Minute, Resolvers: true},
	}
	change(&s)
	policy, err := domain.NewPolicy(s.rules)
	require.NoError(t, err)
	files := memory.NewFileSystem()
	files.Put("year.py", "the source")
	files.Put(".env", "a secret")
	b := pythonBench{runtime: fakePython(), audit: memory.NewAudit()}
	g := guard.New(policy, s.limits, nil, guard.Ports{Files: files, History: memory.NewHistory(1 << 20), Audit: b.audit})
	b.Python = application.New(g, guard.NewPython(g, b.runtime, s.python)).Python
	t.Cleanup(func() { assert.Zero(t, b.runtime.Running(), "every process is ended") })
	return b
}

func (b pythonBench) lastEvent() port.Event { return b.audit.Events()[len(b.audit.Events())-1] }

func usualPython(*pythonSettings) {}

func pythonFile(name string) application.PythonSource {
	path := domain.RelativePath{}.Child(name)
	return application.PythonSource{Path: &path}
}

func pythonCall(function, args string) application.PythonRequest {
	return application.PythonRequest{
		Source: application.PythonSource{Code: "code"}, Call: port.PythonCall{Function: function, Args: json.RawMessage(args)},
	}
}

func TestPythonRunsCodeAsMainAndPassesOnWarnings(t *testing.T) {
	b := newPythonBench(t, usualPython)
	var warnings []string
	ctx := guard.WithCaller(t.Context(), guard.Caller{Warn: func(message string) { warnings = append(warnings, message) }})
	result, err := b.Run(ctx, pythonCall("", ""))
	require.NoError(t, err)
	assert.Equal(t, `"main"`, string(result.Value))
	assert.Equal(t, []string{"an import"}, warnings)
	assert.Equal(t, domain.PythonDoor, b.lastEvent().Door)
	assert.Empty(t, b.lastEvent().Input+b.lastEvent().Output, "excerpts are logged only when asked for")
}

func TestPythonCallsResolveInAFile(t *testing.T) {
	b := newPythonBench(t, usualPython)
	result, err := b.Run(t.Context(), application.PythonRequest{Source: pythonFile("year.py"), Call: port.PythonCall{Args: []byte("[1]")}})
	require.NoError(t, err)
	assert.Equal(t, "[1]", string(result.Value))
	want := port.PythonProgram{Name: "year.py", Source: []byte("the source"), Encoded: true, Imports: []string{"re"}, Strict: true}
	assert.Equal(t, []port.PythonProgram{want}, b.runtime.Programs())
}

func TestPythonRefusalsStartNothing(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*pythonSettings)
		source application.PythonSource
		want   domain.Code
	}{
		"switched off":  {func(s *pythonSettings) { s.rules.AllowPython = false }, pythonFile("year.py"), domain.Forbidden},
		"no resolvers":  {func(s *pythonSettings) { s.python.Resolvers = false }, pythonFile("year.py"), domain.Forbidden},
		"a secret":      {usualPython, pythonFile(".env"), domain.Forbidden},
		"a missing one": {usualPython, pythonFile("years.py"), domain.FileNotFound},
		"too long":      {usualPython, application.PythonSource{File: make([]byte, 5<<20)}, domain.FileTooLarge},
	} {
		b := newPythonBench(t, test.change)
		_, err := b.Run(t.Context(), application.PythonRequest{Source: test.source})
		require.ErrorIs(t, err, test.want, name)
		require.ErrorIs(t, b.lastEvent().Err, test.want, name)
		_, err = b.Load(t.Context(), test.source)
		require.ErrorIs(t, err, test.want, name)
		assert.Empty(t, b.runtime.Programs(), name)
	}
}

func TestPythonNamesABadRequestsFault(t *testing.T) {
	code := application.PythonSource{Code: "code"}
	for fault, request := range map[string]application.PythonRequest{
		"either code":    {},
		"or the path":    {Source: application.PythonSource{Code: "code", Path: pythonFile("year.py").Path}},
		"need function":  pythonCall("", "[]"),
		"args must be":   pythonCall("echo", "[1"),
		"kwargs must be": {Source: code, Call: port.PythonCall{Function: "echo", Kwargs: []byte("[]")}},
		"batch must be":  {Source: code, Call: port.PythonCall{Function: "echo", Batch: []byte("{}")}},
		"not both":       {Source: code, Call: port.PythonCall{Function: "echo", Args: []byte("[]"), Batch: []byte("[]")}},
		"timeout":        {Source: code, Timeout: -1},
	} {
		_, err := newPythonBench(t, usualPython).Run(t.Context(), request)
		require.ErrorIs(t, err, domain.InvalidArgument, fault)
		assert.ErrorContains(t, err, fault)
	}
}

func TestPythonIsRateLimited(t *testing.T) {
	b := newPythonBench(t, func(s *pythonSettings) { s.limits.RunsPerMinute = 1 })
	resolver, err := b.Load(t.Context(), pythonFile("year.py"))
	require.NoError(t, err)
	defer resolver.Close()
	_, err = b.Run(t.Context(), pythonCall("count", ""))
	require.ErrorIs(t, err, domain.RateLimited)
	_, err = resolver.Call(t.Context(), port.PythonCall{})
	assert.NoError(t, err, "a loaded resolver starts no process")
}

func TestPythonLogsExecutions(t *testing.T) {
	b := newPythonBench(t, func(s *pythonSettings) { s.python.LogExecutions, s.python.MaxTimeout = true, 300*time.Millisecond })
	logged := func(request application.PythonRequest) []string {
		_, _ = b.Run(t.Context(), request)
		return []string{b.lastEvent().Input, b.lastEvent().Output, b.lastEvent().Exception}
	}
	assert.Equal(t, []string{"echo [1]", "[1] echo\n", ""}, logged(pythonCall("echo", "[1]")))
	assert.Equal(t, []string{"echo [null]", "echo\n", "ValueError: nothing"}, logged(pythonCall("echo", "[null]")))
	assert.Less(t, len(strings.Join(logged(pythonCall("echo", `["`+strings.Repeat("é", 9999)+`"]`)), "")), 2100)

	patient := pythonCall("spin", "")
	patient.Timeout = time.Hour
	assert.Contains(t, logged(patient)[2], "stopped after 300ms")
	assert.ErrorIs(t, b.lastEvent().Err, domain.Timeout)
}

func TestAResolverIsLoadedOnceAndAgainAfterATimeout(t *testing.T) {
	b := newPythonBench(t, func(s *pythonSettings) { s.python.Timeout = 300 * time.Millisecond })
	resolver, err := b.Load(t.Context(), pythonFile("year.py"))
	require.NoError(t, err)
	count := func() string {
		result, err := resolver.Call(t.Context(), port.PythonCall{Function: "count"})
		assert.NoError(t, err)
		return string(result.Value)
	}
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() { count() })
	}
	calls.Wait()
	_, err = resolver.Call(t.Context(), port.PythonCall{Args: []byte("[null]")})
	require.ErrorIs(t, err, domain.InvalidArgument)
	assert.Equal(t, "21", count())

	result, err := resolver.Call(t.Context(), port.PythonCall{Function: "spin"})
	require.ErrorIs(t, err, domain.Timeout)
	assert.Equal(t, "so far", result.Stdout)
	assert.Equal(t, "1", count())
	assert.Len(t, b.runtime.Programs(), 2)

	resolver.Close()
	_, err = resolver.Call(t.Context(), port.PythonCall{})
	assert.ErrorIs(t, err, domain.Unavailable)
}
