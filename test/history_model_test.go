package test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// TestUndoGivesBackTheFirstTreeOnDisk is the model test of the application, on the real disk and across real restarts.
func TestUndoGivesBackTheFirstTreeOnDisk(t *testing.T) {
	for seed := range historyScale(t, "MCP_TEST_SEQUENCES", 10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, b := rand.New(rand.NewPCG(uint64(seed), 4)), historyVariedBox(t)
			first, s, changes := b.Snapshot("."), b.Serve(), 0
			hasShell := slices.Contains(s.Tools(), "run_command") && s.Call("run_command", harness.Args{"command": "true"}).Code == ""
			for i := 0; i < 20 || changes == 0; i++ {
				if random.IntN(10) == 0 {
					s.Kill()
					s = b.Serve()
				}
				before := b.Snapshot(".")
				tool, args := historyRandomCall(random, before, hasShell)
				result := s.Call(tool, args)
				t.Logf("%s %q: %.150q %q", tool, fmt.Sprint(args), result.Text, result.Notice)
				require.NotContains(t, []string{"internal", "unavailable"}, result.Code)
				if result.Meta["change_id"] == nil {
					historyRequireTree(t, before, b, "after a call that changed nothing")
				} else {
					changes++
				}
			}
			if seed%2 == 0 {
				t.Log(s.Call("undo", harness.Args{"since": 1}).Text)
			}
			for ; seed%2 == 1 && changes > 0; changes-- {
				t.Log(s.Call("undo", nil).Text)
			}
			historyRequireTree(t, first, b, "after undoing all")
		})
	}
}

func historyVariedBox(t *testing.T) *harness.Box {
	b := harness.New(t).Write("a", "text of a\r\n").Write("b/a", "text \xe9").Write("b/b/a", "text\n").Write("b/c", "")
	b.Write("d/a", strings.Repeat("long text\n", 15_000)).Symlink("a", "c").Symlink("nowhere", "b/b/c").Symlink("../b", "d/b")
	require.NoError(t, os.Mkdir(b.Path("b/b/b"), 0o500))
	require.NoError(t, os.Link(b.Path("b/a"), b.Path("d/c")))
	for name, mode := range map[string]os.FileMode{"a": 0o777, "b/a": 0o600, "b/b": 0o770 | os.ModeSticky, "b/b/a": 0o444} {
		require.NoError(t, os.Chmod(b.Path(name), mode))
	}
	return b
}

func historyRandomCall(random *rand.Rand, tree map[string]string, hasShell bool) (string, harness.Args) {
	existing := append(slices.Sorted(maps.Keys(tree)), "a")
	name := func() string {
		if random.IntN(3) > 0 {
			return existing[random.IntN(len(existing))]
		}
		return strings.Join([]string{"b", "e", string(rune('a' + random.IntN(5)))}[random.IntN(3):], "/")
	}
	one, other, flag, content := name(), name(), random.IntN(3) > 0, fmt.Sprintln("text", random.IntN(4))
	if hasShell && random.IntN(4) == 0 {
		scripts := []string{
			"rm -rf $1", "mv $1 $2", "cp -a $1 $2", "ln -s $1 $2", "ln $1 $2", "mkdir -p $1/e", "echo text >> $1", "echo same > $1",
			"chmod 750 $1", "chmod u-w $1", "rm -rf $1; mkdir $1; echo text > $1/a", "mv $1 f; mv $2 $1; mv f $2",
		}
		return "run_command", harness.Args{"command": strings.NewReplacer("$1", one, "$2", other).Replace(scripts[random.IntN(len(scripts))])}
	}
	switch random.IntN(9) {
	case 0:
		return "write_file", harness.Args{"path": one, "content": content, "executable": flag}
	case 1:
		return "append_file", harness.Args{"path": one, "content": content}
	case 2:
		return "edit_file", harness.Args{"path": one, "edits": []harness.Args{
			{"oldText": "text", "newText": "a text", "replaceAll": true},
			{"oldText": "text", "newText": "texts", "replaceAll": true, "path": other},
		}}
	case 3:
		return "create_directory", harness.Args{"path": one}
	case 4:
		return "delete_file", harness.Args{"path": one}
	case 5:
		return "delete_directory", harness.Args{"path": one, "recursive": flag}
	case 6:
		return "move_file", harness.Args{"source": one, "destination": other, "overwrite": flag}
	case 7:
		return "copy_file", harness.Args{"source": one, "destination": other, "overwrite": flag}
	}
	return "undo", nil
}
