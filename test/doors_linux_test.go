package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

func needMasks(t *testing.T) {
	t.Helper()
	out := harness.New(t).Run("exec", "--isolation", "namespaces", "--", "true")
	need.That(t, out.Code == 0, "user namespaces: "+out.Stderr)
}

// deed is one thing to do, spelled for both doors.
type deed struct {
	tool    string
	args    harness.Args
	command string
}

func doRead(path string) deed { return deed{"read_file", harness.Args{"path": path}, "cat " + path} }

func doWrite(path, content string) deed {
	return deed{"write_file", harness.Args{"path": path, "content": content}, fmt.Sprintf("mkdir -p $(dirname %s) && printf %s > %[1]s", path, content)}
}

func doDelete(path string) deed {
	return deed{"delete_file", harness.Args{"path": path}, "rm -f " + path}
}

func doMove(from, to string) deed {
	return deed{"move_file", harness.Args{"source": from, "destination": to, "overwrite": true}, "mv " + from + " " + to}
}

func doCopy(from, to string) deed {
	return deed{"copy_file", harness.Args{"source": from, "destination": to}, "cp -r " + from + " " + to}
}

func doorsBox(t *testing.T) *harness.Box {
	b := harness.New(t)
	for _, name := range []string{"a.txt", "b.txt", "run.sh", ".env", ".notes", ".vscode/tasks.json", "app/id_rsa", "in/data.txt", "out/old.txt", "other/x.txt"} {
		b.Write(name, "CONTENT")
	}
	return b.Symlink(".env", "link.txt")
}

func TestOneTableOfRulesGivesTheSameVerdictsAtBothDoors(t *testing.T) {
	needMasks(t)
	const project, lists = "--profile=project", "--read-dirs=in --write-dirs=out"
	for _, c := range []struct {
		flags   string
		deed    deed
		allowed bool
	}{
		{"", doRead("a.txt"), true},
		{"", doWrite("new/c.txt", "x"), true},
		{"", doDelete("a.txt"), true},
		{"", doMove("in", "moved"), true},
		{"", doCopy("in", "copied"), true},
		{"", doRead(".notes"), false},
		{"", doWrite(".new", "x"), false},
		{"", doMove("a.txt", ".a"), false},
		{"", doDelete(".notes"), false},
		{project, doRead(".notes"), true},
		{project, doWrite(".new", "x"), true},
		{project, doRead(".env"), false},
		{project, doRead("link.txt"), false},
		{project, doWrite(".env", "x"), false},
		{project, doWrite("link.txt", "x"), false},
		{project, doWrite("in/.env.local", "x"), false},
		{project, doMove(".env", "env"), false},
		{project, doMove("app", "moved"), false},
		{project, doRead(".vscode/tasks.json"), true},
		{project, doWrite(".vscode/tasks.json", "x"), false},
		{project, doWrite(".envrc", "x"), false},
		{project, doMove(".vscode", "moved"), false},
		{project, doMove("in", ".idea"), false},
		{project + " --secrets=!.env", doRead(".env"), true},
		{"--secrets=*.txt", doRead("a.txt"), false},
		{"--block-dangerous", doRead("run.sh"), false},
		{"--block-dangerous", doWrite("new.SH", "x"), false},
		{"--block-dangerous", doMove("a.txt", "a.exe"), false},
		{"--block-dangerous --allowed-extensions=sh", doWrite("new.sh", "x"), true},
		{"--allowed-extensions=sh", doRead("a.txt"), false},
		{"--max-file-size=10", doWrite("a.txt", "0123456789"), true},
		{"--max-file-size=10", doWrite("a.txt", "0123456789a"), false},
		{"--max-file-size=3", doMove("a.txt", "c.txt"), true},
		{"--quota=75", doWrite("c.txt", "12345"), true},
		{"--quota=75", doWrite("c.txt", "123456"), false},
		{"--quota=10", doDelete("a.txt"), true},
		{"--allow-delete=false", doDelete("a.txt"), false},
		{"--allow-delete=false", doMove("a.txt", "c.txt"), true},
		{"--allow-delete=false", doMove("a.txt", "b.txt"), false},
		{"--allow-directory-ops=false", doWrite("new/c.txt", "x"), false},
		{"--allow-directory-ops=false", doMove("in", "moved"), false},
		{"--allow-binary=false", deed{"write_file", harness.Args{"path": "c", "content": "AAECAAAA", "encoding": "base64"}, `printf '\0\1\2\0\0\0' > c`}, false},
		{"--read-only", doRead("a.txt"), true},
		{"--read-only", doWrite("a.txt", "x"), false},
		{lists, doRead("in/data.txt"), true},
		{lists, doRead("out/old.txt"), true},
		{lists, doRead("other/x.txt"), false},
		{lists, doWrite("out/new.txt", "x"), true},
		{lists, doWrite("in/data.txt", "x"), false},
		{lists, doWrite("new.txt", "x"), false},
		{lists + " --strict=false", doWrite("other/x.txt", "x"), true},
		{lists + " --strict=false", doRead(".env"), false},
	} {
		t.Run(c.flags+" "+c.deed.command, func(t *testing.T) {
			t.Parallel()
			byTool := doorsBox(t)
			before := byTool.Snapshot(".")
			toolResult := byTool.Serve(strings.Fields(c.flags)...).Call(c.deed.tool, c.deed.args)
			require.Equal(t, c.allowed, toolResult.Code == "", toolResult.Text)

			for _, tier := range []string{"namespaces", runtimeTier} {
				t.Run(tier, func(t *testing.T) {
					byCommand := doorsBox(t)
					commandResult := byCommand.Serve(append(tierFlags(t, tier), strings.Fields(c.flags)...)...).Call("run_command", harness.Args{"command": c.deed.command})
					require.NotEqual(t, "unavailable", commandResult.Code, commandResult.Text)
					assert.Equal(t, byTool.Snapshot("."), byCommand.Snapshot("."), commandResult.Text+commandResult.Notice)
					if c.deed.tool == "read_file" {
						assert.Equal(t, c.allowed, strings.Contains(commandResult.Text, "CONTENT"), commandResult.Text)
					} else {
						assert.Equal(t, c.allowed, !assert.ObjectsAreEqual(before, byCommand.Snapshot(".")))
					}
				})
			}
		})
	}
}

func randomScript(random *rand.Rand) string {
	name := func() string {
		return []string{"a", "b", "c", "d", "d/a", "d/e", "d/e/f", "c/b", "node_modules/m", ".hidden"}[random.IntN(10)]
	}
	var script []string
	for range 1 + random.IntN(4) {
		forms := []string{
			"echo $RANDOM > %[1]s", "echo more >> %[1]s", "mkdir -p %[1]s", "rm -rf %[1]s", "mv -T %[1]s %[2]s", "cp -rT %[1]s %[2]s",
			"ln -sT %[1]s %[2]s", "chmod 700 %[1]s", "chmod 555 %[1]s", "sed -i s/1/2/ %[1]s", ": > %[1]s",
			"ln %[1]s via && echo linked >> via; rm -f via",
		}
		script = append(script, fmt.Sprintf(forms[random.IntN(len(forms))]+" # %[1]s %[2]s", name(), name()))
	}
	return strings.Join(script, "\n")
}

func TestRandomCommandsAreUndoneExactly(t *testing.T) {
	needMasks(t)
	for seed := range uint64(14) {
		tier := "namespaces"
		if seed >= 12 {
			tier = runtimeTier
		}
		t.Run(fmt.Sprint(tier, "-", seed), func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write("a", "1\n").Write("d/a", "11\n").Write("d/e/f", "111\n").Symlink("a", "b")
			// No directory counts as rebuildable here, so every byte must come back.
			s, random := b.Serve(append(tierFlags(t, tier), "--rebuildable=nothing")...), rand.New(rand.NewPCG(seed, 0))
			var trees []map[string]string
			var scripts []string
			for range 25 {
				before, script := b.Snapshot("."), randomScript(random)
				result := s.OK("run_command", harness.Args{"command": script})
				require.False(t, b.Exists(".hidden"), script)
				if _, changed := result.Meta["change_id"]; changed {
					trees, scripts = append(trees, before), append(scripts, script)
				} else {
					require.Equal(t, before, b.Snapshot("."), script)
				}
			}
			require.NotEmpty(t, trees)
			for i := len(trees) - 1; i >= 0; i-- {
				result := s.Call("undo", nil)
				require.Empty(t, result.Code, "%s\n%s", scripts[i], result.Text)
				require.Equal(t, trees[i], b.Snapshot("."), scripts[i])
			}
		})
	}
}

func TestCommandOfAKilledServerCanBeUndone(t *testing.T) {
	needMasks(t)
	inAllTiers(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("dir/a", "a").Write("b", "b")
		before := b.Snapshot(".")
		raw := b.Raw(tierFlags(t, tier)...).Initialize()
		raw.Post(9, "run_command", harness.Args{"command": "rm -r dir; echo B > b; touch ready; sleep 600", "timeout": 600})
		require.Eventually(t, func() bool { return b.Exists("ready") }, harness.Patience, harness.Patience/10000)
		raw.Kill()

		var which harness.Args
		if tier == runtimeTier {
			which = harness.Args{"id": 1} // comparing cannot be sure whose the change is, so it must be named
		}
		b.Serve().OK("undo", which)
		assert.Equal(t, before, b.Snapshot("."))
	})
}
