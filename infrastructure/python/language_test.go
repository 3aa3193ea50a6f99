package python

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestContract(t *testing.T) {
	onEachPython(t, func(t *testing.T, runner *Runner) { porttest.Python(t, runner) })
}

func TestTheAllowedModulesWorkInFull(t *testing.T) {
	const source = `from __future__ import annotations
import re, json, typing
from dataclasses import dataclass, field, asdict
from datetime import date, datetime, timedelta

@dataclass(frozen=True, order=True)
class Row:
    when: date
    tags: typing.List[str] = field(default_factory=list)

class Pair(typing.NamedTuple):
    a: int

when = datetime.strptime("3 May 2021", "%d %b %Y")
row = Row(when.date(), [when.strftime("%Y")])
unreturnable = re.compile("a")
print(repr(row), end="")
[row, asdict(row), Pair(1), {3, 1, 2}, timedelta(minutes=1), {when.date(): 1, 2: None}, list(typing.get_type_hints(Row)),
 re.sub(r"(a)", r"\1\1", "a"), json.loads('"é"').encode("idna").decode(), "\ud800é", __name__]`
	onEachPython(t, func(t *testing.T, runner *Runner) {
		result, err := run(t, runner, script(source))
		require.NoError(t, err)
		row := `{"when":"2021-05-03","tags":["2021"]}`
		assert.Equal(t, `[`+row+`,`+row+`,[1],[1,2,3],60.0,{"2021-05-03":1,"2":null},["when","tags"],"aa","xn--9ca","\ud800é","__main__"]`, string(result.Value))
		assert.Equal(t, `{"when":"2021-05-03T00:00:00","row":`+row+`}`, string(result.Variables))
		assert.Equal(t, "Row(when=datetime.date(2021, 5, 3), tags=['2021'])", result.Stdout)
	})
}

func TestFunctionsAndBatches(t *testing.T) {
	const source = `shared = []
def add(a, b=0, scale=1):
    return (a + b) * scale
def grow(a):
    shared.append(1 // a)
    return shared
if __name__ == "__main__":
    raise SystemExit("only for scripts")`
	onEachPython(t, func(t *testing.T, runner *Runner) {
		assert.Equal(t, "30", valueOf(t, runner, function(source, port.PythonCall{Function: "add", Args: []byte("[1,\n2]"), Kwargs: []byte(`{"scale":10}`)})))

		result, err := run(t, runner, function(source, port.PythonCall{Function: "grow", Batch: []byte(`[[1],[0],"a",[2]]`)}))
		require.NoError(t, err)
		require.Len(t, result.Rows, 4)
		assert.Equal(t, "[1] [1,0]", fmt.Sprintf("%s %s", result.Rows[0].Value, result.Rows[3].Value), "each row is as it was returned")
		assert.Regexp(t, `^ZeroDivisionError: .*zero \(line 5\)$`, result.Rows[1].Error)
		assert.Contains(t, result.Rows[2].Error, "must be a list of arguments")

		_, err = run(t, runner, function(source, port.PythonCall{Function: "resolve"}))
		assert.ErrorContains(t, err, "no function 'resolve'; the code defines: add, grow")
	})
}

func TestMistakesAreExplained(t *testing.T) {
	onEachPython(t, func(t *testing.T, runner *Runner) {
		for source, want := range map[string]string{
			"x = (":                      `(?s)File "<code>", line 1.*SyntaxError`,
			"object()":                   "type object cannot be returned as JSON",
			"[float('nan')]":             "not JSON compliant",
			"a = []; a.append(a); a":     "holds itself",
			"def f(): f()\nf()":          `(?s)repeated \d+ more times.*RecursionError`,
			"open('a')":                  "(?s)NameError.*absent from restricted Python",
			"from json import nothing":   `from 'json' \(<python>/json`,
			"raise SystemExit(3)":        "SystemExit: 3",
			"raise OSError('a' * 99999)": `aaa \[\.\.\.\] aaa`,
		} {
			_, err := run(t, runner, script(source))
			require.ErrorIs(t, err, domain.InvalidArgument, source)
			assert.Regexp(t, want, err.Error())
			assert.Less(t, len(err.Error()), 9000)
		}
	})
}

func TestATracebackShowsOnlyTheUsersLines(t *testing.T) {
	const source = "import json\nprint('so far')\ntry:\n    json.loads('{')\nexcept ValueError as e:\n    raise KeyError('k') from e"
	onEachPython(t, func(t *testing.T, runner *Runner) {
		result, err := run(t, runner, script(source))
		raised, ok := errors.AsType[*port.PythonError](err)
		require.True(t, ok, err)
		assert.Equal(t, "so far\n", result.Stdout)
		assert.Contains(t, raised.Traceback, "File \"<code>\", line 4, in <module>\n    json.loads('{')")
		assert.Equal(t, 2, strings.Count(raised.Traceback, "File "), raised.Traceback)
		assert.EqualError(t, raised, "KeyError: 'k'")
	})
}

func TestImportList(t *testing.T) {
	onEachPython(t, func(t *testing.T, runner *Runner) {
		for source, printed := range map[string]string{
			"print(1)\ndef f():\n  try: pass\n  except Exception: import os": "",
			"print(1)\nfrom os.path import join":                             "",
			"print(1)\nimport re, reprlib":                                   "",
			"print(1)\nfrom . import re":                                     "",
			"print(1)\nfrom collections import abc, deque":                   "",
			"print(1)\n__import__('o' + 's')":                                "1\n",
		} {
			result, err := run(t, runner, script(source, "collections.abc"))
			require.ErrorIs(t, err, domain.Forbidden, source)
			assert.ErrorContains(t, err, "MCP_SANDBOX_ALLOWED_IMPORTS")
			assert.Equal(t, printed, result.Stdout, source)
		}
		assert.Equal(t, "[[],null]", valueOf(t, runner, script(`import json.decoder
from collections import abc
[[name for name in "open eval exec compile input".split() if name in __builtins__], __import__("os", globals(), globals(), [])]`, "collections.abc")))

		permissive := script("import math\nmath.floor(2.5)")
		permissive.Program.Strict = false
		result, err := run(t, runner, permissive)
		require.NoError(t, err)
		assert.Equal(t, "2", string(result.Value))
		require.Len(t, result.Warnings, 1)
		assert.Contains(t, result.Warnings[0], "'math' (line 1)")
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	onEachPython(t, func(t *testing.T, runner *Runner) {
		for _, source := range []string{
			"\xef\xbb\xbfa = 'é'\r\nraise ValueError(a + 'é')\r\n",
			"# -*- coding: cp1252 -*-\nraise ValueError('\xe9\xe9')",
			"\xff\xfe" + strings.ReplaceAll(strings.Join(strings.Split("\r\nraise ValueError('éé')", ""), "\x00"), "é", "\xe9") + "\x00",
		} {
			request := script(source)
			request.Program.Name, request.Program.Encoded = "a.py", true
			_, err := run(t, runner, request)
			require.Error(t, err)
			assert.Regexp(t, `(?s)"a.py", line 2, in <module>\n    raise ValueError\(.*é'\)\n.*ValueError: éé$`, err.Error())
		}
		assert.Equal(t, `"é"`, valueOf(t, runner, script("# coding: cp1252\n'é'")), "text is not decoded twice")
		assert.Equal(t, "null", valueOf(t, runner, script("")))
	})
}
