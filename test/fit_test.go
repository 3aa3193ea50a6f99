package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func countTo(last int) string {
	var lines strings.Builder
	for n := range last {
		fmt.Fprintln(&lines, n+1)
	}
	return lines.String()
}

func clientNamed(name string) *mcp.Client { return mcp.NewClient(&mcp.Implementation{Name: name}, nil) }

func TestAResultFitsItsClient(t *testing.T) {
	for _, client := range []struct {
		name, revision string
		bytes, lines   int
	}{
		{"codex-mcp-client", "2026-07-28", 12_000, 12_000},
		{"opencode", "2025-11-25", 50 << 10, 2000},
	} {
		t.Run(client.name, func(t *testing.T) {
			long := countTo(9000)
			b := harness.New(t).Write("a.txt", long).Write("b.txt", long)
			for n := range 2100 {
				b.Write(fmt.Sprint("many/", n), "")
			}
			s := b.ServeTo(clientNamed(client.name), client.revision)
			call := func(tool string, args harness.Args) harness.Result {
				result := s.OK(tool, args)
				whole := result.Text + "\n\n" + result.Notice
				require.LessOrEqual(t, len(whole), client.bytes, tool)
				require.Less(t, strings.Count(whole, "\n"), client.lines, tool)
				require.NotContains(t, result.Notice, "The text was cut", "%s lost a part that no page gives", tool)
				return result
			}
			pages := func(tool string, args harness.Args) (all string) {
				for args != nil {
					page := call(tool, args)
					all, args = all+page.Text, page.Next()
				}
				return all
			}
			assert.Equal(t, long, pages("read_file", harness.Args{"path": "a.txt"}))
			assert.Len(t, pages("read_file", harness.Args{"path": "a.txt", "tail": 9000}), len(long)-1)
			assert.Equal(t, 9000, strings.Count(pages("search_content", harness.Args{"path": "a.txt", "pattern": "."}), "a.txt:"))
			assert.Contains(t, call("read_multiple_files", harness.Args{"paths": []string{"a.txt", "b.txt"}}).Text, "==> b.txt (cut)")
			assert.Contains(t, call("directory_tree", nil).Text, "many/ …")
			edited := call("edit_file", harness.Args{"path": "b.txt", "edits": []harness.Args{{"oldText": "\n", "newText": "x\n", "replaceAll": true}}})
			assert.Equal(t, 9000, strings.Count(pages("history", harness.Args{"id": edited.Int("change_id")}), "x\n"))

			needWorkingCommands(t, s)
			failed := call("run_command", harness.Args{"command": "cat a.txt; exit 3"})
			assert.Contains(t, failed.Notice, "Exit code 3")
			assert.Equal(t, long, pages("manage_job", harness.Args{"action": "output", "id": failed.Int("output_id")}))
			assert.Len(t, strings.Fields(pages("manage_job", harness.Args{"action": "output", "id": failed.Int("output_id"), "pattern": "."})), 9000)
			binary := call("run_command", harness.Args{"command": `head -c 20000 /dev/zero | tr '\0' '\377'`})
			assert.Equal(t, strings.Repeat(`\xff`, 20000), pages("manage_job", harness.Args{"action": "output", "id": binary.Int("output_id")}))
		})
	}
}

func TestAChosenLimitBeatsTheClients(t *testing.T) {
	b := harness.New(t).Write("a.txt", countTo(9000))
	assert.Nil(t, b.ServeTo(clientNamed("codex-mcp-client"), "", "--max-output", "48KB").OK("read_file", harness.Args{"path": "a.txt"}).Next())
	assert.Nil(t, b.ServeTo(clientNamed("another"), "").OK("read_file", harness.Args{"path": "a.txt"}).Next())
}

func TestALongContinuationIsToldByWhatChanges(t *testing.T) {
	s := harness.New(t).Write("a.txt", countTo(900)).Serve("--max-output", "1KB")
	cut := s.OK("search_content", harness.Args{"pattern": ".|" + strings.Repeat("x", 2100)})
	assert.Contains(t, cut.Notice, fmt.Sprintf(`the same arguments, but {"offset":%d}`, cut.Int("count")))
	assert.NotContains(t, cut.Notice, "_meta")
}
