package test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/journal"
	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// historyCall is one change of a cycle that has every kind, and that ends where it began.
type historyCall struct {
	tool string
	args harness.Args
	tree map[string]string // before the call
}

func historyLarge(word string) string { return strings.Repeat(word+"\n", 140_000/len(word)) }

func historyFill(b *harness.Box) *harness.Box {
	return b.Write("a.txt", "old a").Write("dir/b.txt", "old b").Write("dir/deep/c.txt", "old c").
		Write("large.txt", historyLarge("old")).Write("log.txt", "start\n")
}

// historyCycle learns the trees of the cycle from a run that nothing disturbs.
func historyCycle(t *testing.T) []historyCall {
	edit := func(old, with string) harness.Args {
		var edits []harness.Args
		for _, path := range []string{"a.txt", "dir/b.txt", "dir/deep/c.txt"} {
			edits = append(edits, harness.Args{"path": path, "oldText": old, "newText": with})
		}
		return harness.Args{"path": "a.txt", "edits": edits}
	}
	cycle := []historyCall{
		{tool: "edit_file", args: edit("old", "new")},
		{tool: "write_file", args: harness.Args{"path": "large.txt", "content": historyLarge("new")}},
		{tool: "append_file", args: harness.Args{"path": "log.txt", "content": strings.Repeat("more\n", 5000)}},
		{tool: "undo"},
		{tool: "copy_file", args: harness.Args{"source": "dir", "destination": "x/copy"}},
		{tool: "move_file", args: harness.Args{"source": "x/copy/b.txt", "destination": "x/copy/deep/c.txt", "overwrite": true}},
		{tool: "move_file", args: harness.Args{"source": "x", "destination": "y/moved"}},
		{tool: "delete_directory", args: harness.Args{"path": "y", "recursive": true}},
		{tool: "undo"},
		{tool: "delete_directory", args: harness.Args{"path": "y", "recursive": true}},
		{tool: "edit_file", args: edit("new", "old")},
		{tool: "write_file", args: harness.Args{"path": "large.txt", "content": historyLarge("old")}},
	}
	b := historyFill(harness.New(t))
	s := b.Serve()
	defer s.Stop()
	for i, call := range cycle {
		cycle[i].tree = b.Snapshot(".")
		s.OK(call.tool, call.args)
	}
	historyRequireTree(t, cycle[0].tree, b, "the cycle does not close")
	return cycle
}

// historyRequireTree compares trees whose files are too large to print.
func historyRequireTree(t *testing.T, want map[string]string, b *harness.Box, what string) {
	t.Helper()
	brief := func(tree map[string]string) map[string]string {
		short := map[string]string{}
		for name, content := range tree {
			short[name] = fmt.Sprintf("%.40q (%d bytes)", content, len(content))
		}
		return short
	}
	if got := b.Snapshot("."); !maps.Equal(want, got) {
		require.Equal(t, brief(want), brief(got), what)
		require.Fail(t, "the content differs", what)
	}
}

func TestKillsAtRandomMomentsLoseAndTearNothing(t *testing.T) {
	const killsPerRoot = 20
	cycle, kills, interrupted := historyCycle(t), historyScale(t, "MCP_TEST_KILLS", 40), 0
	random := rand.New(rand.NewPCG(4, 4))
	for done := 0; done < kills; done += killsPerRoot {
		t.Run(fmt.Sprint("from kill ", done), func(t *testing.T) {
			b := historyFill(harness.New(t))
			s, position := b.Serve(), 0
			s.OK("history", nil) // its audit line makes the state directory
			for range min(killsPerRoot, kills-done) {
				position = historyWorkUntilKilled(t, s, cycle, position, time.Duration(random.Int64N(int64(30*time.Millisecond))))
				if journal.New(historyStateDir(t, b)).Unfinished() {
					interrupted++
				}
				s = b.Serve()
				s.OK("history", nil)
				recorded := len(historyChanges(t, b))
				require.Contains(t, []int{position, position + 1}, recorded, "changes in history, after %d were acknowledged", position)
				position = recorded
				historyRequireTree(t, cycle[position%len(cycle)].tree, b, fmt.Sprint("after change ", position))
			}
			if changes := historyChanges(t, b); len(changes) > 0 {
				s.Call("undo", harness.Args{"since": changes[len(changes)-1].ID})
			}
			historyRequireTree(t, cycle[0].tree, b, "after undoing all")
		})
	}
	t.Logf("%d of %d kills fell inside a change", interrupted, kills)
}

// historyWorkUntilKilled goes on with the cycle, and returns the position after the last acknowledged change.
func historyWorkUntilKilled(t *testing.T, s *harness.Server, cycle []historyCall, position int, delay time.Duration) int {
	dead := make(chan struct{})
	time.AfterFunc(delay, func() {
		defer close(dead)
		s.Kill()
	})
	defer func() { <-dead }()
	for ; ; position++ {
		call := cycle[position%len(cycle)]
		result, disconnected := s.Try(t.Context(), call.tool, call.args)
		if disconnected != nil {
			return position
		}
		require.Empty(t, result.Code, "%s: %s", call.tool, result.Text)
	}
}
