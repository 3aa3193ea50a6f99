package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func approve(t *testing.T, b *harness.Box, answers string, flags ...string) harness.Output {
	t.Helper()
	return b.RunWithInput(answers, append([]string{"approve", "--profile", "project"}, flags...)...)
}

func assertNothingHeld(t *testing.T, b *harness.Box) {
	t.Helper()
	assert.Equal(t, "Nothing is held.\n", approve(t, b, "").Stdout)
}

func TestAHeldChangeIsShownAskedAboutAndUndone(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write(".vscode/settings.json", "old\n").Write(".vscode/gone.json", "gone\n")
		before := b.Snapshot(".")
		s := serveBrokered(t, b, tier)
		result := s.run(`set -e; sed -i s/old/new/ .vscode/settings.json; rm .vscode/gone.json; printf '\033[2Jrun\n' > .envrc; chmod +x .envrc
			mkdir -p .claude/commands; ln -s ../x .claude/commands/link; echo KEY=1 > .env; cat .env`)
		require.Equal(t, "KEY=1\n", result.Text, result.Notice)
		for _, name := range []string{".vscode/settings.json", ".vscode/gone.json", ".envrc", ".claude/commands/link", ".env"} {
			assert.Contains(t, result.Notice, fmt.Sprintf("%q", name))
		}
		assert.Equal(t, before, b.Snapshot("."))

		const look = "cat .vscode/* .env; ls -A . .claude/commands; readlink .claude/commands/link"
		const seen = "new\nKEY=1\n.:\n.claude\n.env\n.envrc\n.vscode\n\n.claude/commands:\nlink\n../x\n"
		assert.Equal(t, seen, s.succeeds(look), "on the fast route")
		assert.Equal(t, seen, s.succeeds(look+"; test -x .envrc && touch -c nothing"))
		assert.Equal(t, "old\n", s.OK("read_file", harness.Args{"path": ".vscode/settings.json"}).Text)

		shown := approve(t, b, "").Stdout
		for _, part := range []string{"-old\n+new\n", "-gone\n", "+KEY=1\n", `+\x1b[2Jrun`, "with the mode 755", "+../x", "Still held: 5."} {
			assert.Contains(t, shown, part)
		}
		assert.Equal(t, before, b.Snapshot("."))

		assert.Contains(t, approve(t, b, "d\nwhat?\ny\nn\ny\ny\n").Stdout, "Applied, as change 1:")
		assert.Equal(t, map[string]string{".env": "-rw-r--r-- KEY=1\n", ".vscode": "drwxr-xr-x", ".vscode/settings.json": "-rw-r--r-- new\n"}, b.Snapshot("."))

		s.Fails("file_not_found", "undo", nil)
		s.Fails("forbidden", "undo", harness.Args{"id": 1})
		cliOK(t, b, "undo", "--profile", "project")
		assert.Equal(t, before, b.Snapshot("."))
		s.Fails("forbidden", "undo", harness.Args{"id": 2})

		assert.Contains(t, approve(t, b, "", "--discard").Stdout, "Discarded:\n  .envrc\n")
		assertNothingHeld(t, b)
		assert.Equal(t, before, b.Snapshot("."))
	})
}

func TestNoDoorCanApprove(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b, binary := harness.New(t), harness.Binary(t)
		s := serveBrokered(t, b, tier, "--read-paths", binary)
		s.succeeds("echo x > .envrc")
		for _, state := range []string{b.State, "$TMPDIR/state"} {
			s.run(binary + " approve --all --root . --state-dir " + state)
		}
		assert.NotContains(t, strings.Join(s.Tools(), " "), "approve")
		assert.NotZero(t, b.Run("call", "approve").Code)
		assert.False(t, b.Exists(".envrc"))

		assert.Zero(t, approve(t, b, "", "--all").Code)
		assert.Equal(t, "x\n", b.Read(".envrc"))
	})
}

func TestApprovingNeverOverwritesThePersonsLaterEditUnseen(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write(".envrc", "old\n")
	s := serveBrokered(t, b, "namespaces")
	s.succeeds("echo held > .envrc; echo held > .zshrc")
	onHost(t, b, "echo mine > new; mv new .envrc")
	assert.Equal(t, "mine\n", s.succeeds("cat .envrc"))

	assert.Contains(t, approve(t, b, "", "--all", "typo").Stderr, `nothing is held at "typo"`)
	out := approve(t, b, "", "--all")
	assert.Equal(t, 1, out.Code)
	assert.Contains(t, out.Stderr, `".envrc" has changed since`)
	assert.Equal(t, "mine\nheld\n", b.Read(".envrc")+b.Read(".zshrc"))

	assert.Contains(t, approve(t, b, "y\n", ".envrc").Stdout, "-mine\n+held\n")
	assert.Equal(t, "held\n", b.Read(".envrc"))
}

func TestHoldingAWriteToASecretDoesNotRevealIt(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write(".env", confinedCanary+"\n").Write("keys/id_rsa", confinedCanary)
	s := serveBrokered(t, b, "namespaces")
	s.succeeds("echo A=1 >> .env && echo B=2 >> .env && chmod 600 .env")
	result := s.run("cat .env; cat 0<> .env; exec 3>> .env; cat /proc/self/fd/3; mv .env plain; ln .env plain; mv .env .envrc; mv keys .idea; mv keys open; cat plain .envrc .idea/* open/*")
	assert.NotContains(t, result.Text, confinedCanary)

	shown := approve(t, b, "y\n").Stdout
	assert.Contains(t, shown, "add to its end, with the mode 600")
	assert.NotContains(t, shown, confinedCanary)
	assert.Equal(t, "-rw------- "+confinedCanary+"\nA=1\nB=2\n", b.Snapshot(".")[".env"])
	assertNothingHeld(t, b)
}

func TestAHeldMoveLeavesThePersonsFilesUntilItIsApproved(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write("notes/a.txt", "a").Write(".envrc", "e").Write("sample", "s")
	before := b.Snapshot(".")
	s := serveBrokered(t, b, "namespaces")
	s.succeeds("set -e; mv notes .idea; mv .envrc plain; mv sample .env")
	assert.Equal(t, before, b.Snapshot("."))
	assert.Equal(t, ".env\n.idea\nplain\naes", s.succeeds("ls -A; cat .idea/a.txt plain .env"))
	approve(t, b, "", "--all")
	assert.Equal(t, map[string]string{".env": "-rw-r--r-- s", ".idea": "drwxr-xr-x", ".idea/a.txt": "-rw-r--r-- a", "plain": "-rw-r--r-- e"}, b.Snapshot("."))
	assertNothingHeld(t, b)
}

func TestHeldContentIsBoundedAndNeverDropped(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	s := serveBrokered(t, b, "namespaces")
	s.succeeds("echo first > .envrc")
	result := s.Call("run_command", harness.Args{"command": "truncate -s 300M .zshrc; sleep 600"})
	assert.Contains(t, result.Text, "held changes may take up 256 MB")
	refused := s.run("echo x > .bashrc")
	assert.Contains(t, refused.Text, "No space left")
	assert.Contains(t, refused.Notice, "mcp-sandbox approve")
	s.succeeds("echo x > ordinary; sleep 0.2")

	approve(t, b, "", "--discard", ".zshrc")
	approve(t, b, "", "--all")
	assert.Equal(t, "first\n", b.Read(".envrc"))
}

func TestProjectGeneratorsFinish(t *testing.T) {
	for name, generate := range map[string]string{
		"cp":     "cp -a template app",
		"rsync":  "rsync -a template/ app",
		"tar":    "mkdir app; tar -cC template . | tar --no-same-owner -xC app",
		"python": `python3 -c 'import shutil; shutil.copytree("template", "staging"); shutil.move("staging", "app")'`,
		"shell":  `echo 'mkdir -p app/.vs""code/deep; cat template/.v*/deep/a > app/.vs""code/deep/a; echo main > app/main' | sh -e`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write("template/.vscode/deep/a", "settings").Write("template/main", "main\n")
			needSystemPrograms(t, b, "rsync", "tar", "python3")
			s := serveBrokered(t, b, "namespaces")
			result := s.run("set -e; " + generate)
			assert.Zero(t, result.Int("exit_code"), result.Text)
			assert.Contains(t, result.Notice, `Held, and not applied: "app/.vscode/deep/a" (protected).`)
			assert.Equal(t, map[string]string{"main": "-rw-r--r-- main\n"}, b.Snapshot("app"))
			approve(t, b, "", "--all")
			assert.Equal(t, b.Snapshot("template"), b.Snapshot("app"))
		})
	}
}

func TestNpmInstallsAPackageThatShipsEditorSettings(t *testing.T) {
	for _, tracking := range []string{"broker", "compare"} {
		t.Run(tracking, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write("package.json", `{"dependencies": {"shipped": "file:shipped.tgz"}}`)
			b.Write("../package/package.json", `{"name": "shipped", "version": "1.0.0"}`).Write("../package/index.js", "console.log('loaded')")
			b.Write("../package/.idea/workspace.xml", "<x/>").Write("../package/.env", "SAMPLE=1")
			b.Program("npm")
			onHost(t, b, "tar -czf shipped.tgz -C .. package; npm install --offline --no-audit --no-fund --no-update-notifier")
			s := serveConfined(t, b, "namespaces", "--write-tracking", tracking)
			assert.Contains(t, s.succeeds("npm ci --offline --no-audit --no-fund --no-update-notifier && node -r shipped -e 0"), "loaded")
			assert.Equal(t, "<x/>SAMPLE=1", b.Read("node_modules/shipped/.idea/workspace.xml")+b.Read("node_modules/shipped/.env"))
			assertNothingHeld(t, b)
		})
	}
}

func TestAHeldVersionThatIsOvertakenIsSetAsideAndNotOverwritten(t *testing.T) {
	t.Parallel()
	b := harness.New(t).Write(".envrc", "old\n")
	s := serveBrokered(t, b, "namespaces")
	s.succeeds("echo first held > .envrc")
	b.Write(".envrc", "mine\n")
	assert.Contains(t, s.run("echo second >> .envrc").Notice, "set aside")
	assert.Contains(t, onHost(t, b, "grep -rh held "+b.State+"/*/set-aside"), "first held\n")
	assert.Contains(t, approve(t, b, "").Stdout, " mine\n+second\n")
}

func TestASecretThatIsNamedAfterItWasOpenedIsHeld(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t)
		needSystemPrograms(t, b, "python3")
		serveBrokered(t, b, tier).succeeds(`python3 -c '
import os
first = os.open(".", os.O_TMPFILE | os.O_WRONLY)
second = os.open(f"/proc/self/fd/{first}", os.O_WRONLY)
os.link(f"/proc/self/fd/{first}", ".env", dst_dir_fd=os.open(".", os.O_RDONLY))
os.close(first)
os.write(second, b"KEY=1")'`)
		assert.False(t, b.Exists(".env"))
		assert.Contains(t, approve(t, b, "").Stdout, "+KEY=1")
	})
}

func TestTheBrokerOpensNoSecretForACommand(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t).Write("gone", confinedCanary)
		onHost(t, b, "mkfifo .env")
		theirs, err := os.Open(b.Path("gone"))
		require.NoError(t, err)
		defer theirs.Close()
		require.NoError(t, os.Remove(b.Path("gone")))

		s := serveBrokered(t, b, tier)
		assert.Contains(t, s.run("exec 3<> .env").Text, "Permission denied")
		assert.NotContains(t, s.run(fmt.Sprintf("cat 0<> /proc/%d/fd/%d", os.Getpid(), theirs.Fd())).Text, confinedCanary)
	})
}

// Node and Go read one directory from whichever thread is free.
func TestAListingWithHeldEntriesIsWholeThoughThreadsShareIt(t *testing.T) {
	inEachTier(t, func(t *testing.T, tier string) {
		b := harness.New(t)
		for i := range 1500 { // more than the C library reads at once
			b.Write(fmt.Sprintf("many/file%04d", i), "")
		}
		needSystemPrograms(t, b, "python3")
		s := serveBrokered(t, b, tier)
		s.succeeds("echo x > many/.envrc; echo x > many/.zshrc")
		assert.Equal(t, "1502\n", s.succeeds(`python3 -c '
import os, threading
listing = os.scandir("many")
names = [next(listing).name]
rest = threading.Thread(target=lambda: names.extend(entry.name for entry in listing))
rest.start()
rest.join()
print(len(names))'`))
	})
}
