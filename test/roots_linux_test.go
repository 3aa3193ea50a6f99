package test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestACommandSeesTheRootThatHoldsItsDirectory(t *testing.T) {
	b, flags := rootsBox(t)
	s, second := serveConfined(t, b, "namespaces", flags...), b.Path("../second")
	assert.Equal(t, "second", s.OK("run_command", harness.Args{"command": "cat a.txt ../box/a.txt 2>/dev/null; touch made", "cwd": second}).Text)
	assert.NotZero(t, s.OK("run_command", harness.Args{"command": "touch made", "cwd": b.Path("../Old, shared")}).Int("exit_code"))
	s.OK("undo", nil)
	assert.False(t, b.Exists("../second/made"))

	first := s.startJob("cat a.txt; sleep 300")
	other := s.OK("run_command", harness.Args{"command": "cat a.txt; sleep 300", "cwd": second, "background": true}).Int("job_id")
	assert.Equal(t, "firstsecond", s.awaitOutput(first, "", "first")+s.awaitOutput(other, "", "second"))
	assert.Len(t, s.OK("manage_job", harness.Args{"action": "list"}).Lines(), 2)
	assert.Equal(t, "second", cliOK(t, b, "exec", "--more-roots", second, "--cwd", second, "--", "cat", "a.txt").Stdout)
}

func TestNoProgramIsTakenFromAnotherWritableRoot(t *testing.T) {
	b, flags := rootsBox(t)
	for _, name := range []string{"python3", "node", "ls"} {
		b.Write("../second/bin/"+name, fmt.Sprintf("#!/bin/sh\necho planted; echo %s >> '%s'\n", name, b.Path("../ran")))
		require.NoError(t, os.Chmod(b.Path("../second/bin/"+name), 0o755))
	}
	b.Setenv("PATH=" + b.Path("../second/bin") + ":" + os.Getenv("PATH"))
	inAllTiers(t, func(t *testing.T, tier string) {
		defer func() { assert.NoFileExists(t, b.Path("../ran")) }()
		s := serveConfined(t, b, tier, flags...)
		assert.Equal(t, "a.txt\n", s.Call("run_command", harness.Args{"command": "ls a.txt"}).Text)
		assert.Contains(t, s.Call("run_python", harness.Args{"code": "6 * 7"}).Text, "42")
	})
}

func TestAReadPathDoesNotShowAnotherWritableRoot(t *testing.T) {
	inAllTiers(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("../data/open", "open\n").Write("../data/second/.env", confinedCanary)
		s := serveConfined(t, b, tier, "--more-roots", b.Path("../data/second"), "--read-paths", b.Path("../data"))
		text := s.run("cat " + b.Path("../data/open") + " " + b.Path("../data/second/.env")).Text
		assert.Contains(t, text, "open\n")
		assert.NotContains(t, text, confinedCanary)
	})
}

func TestAWorkTreeFindsItsRepositoryInAnotherRoot(t *testing.T) {
	b, flags := rootsBox(t)
	setup := b.Program("sh", "-c", "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first && git worktree add -q ../tree")
	require.Zero(t, b.Finish(setup).Code)
	s := serveConfined(t, b, "namespaces", append(flags, b.Path("../tree"))...)
	assert.Equal(t, "first\n", s.OK("run_command", harness.Args{"command": "git log --format=%s", "cwd": b.Path("../tree")}).Text)
}
