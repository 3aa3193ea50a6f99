package command_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

var top domain.RelativePath

func router(change func(*command.FastPath)) *command.Router {
	settings := command.DefaultFastPath()
	change(&settings)
	return command.NewRouter(settings, "/home/ada/box", "/home/ada")
}

func defaults(*command.FastPath)     {}
func noFallback(s *command.FastPath) { s.FallbackToSandbox = false }

var fast = []string{
	"cat my-file.txt", "grep -n a b | head", "ls", "ls -la src && wc -l *.go", "ls 2>/dev/null || true", "ls 2>&1",
	`"ls" 'a b'`, `\ls`, "cd src && ls", "(ls; pwd)", "if [ -d a ]; then ls a; fi", "wc -l < a", "cat <<EOF\nhi\nEOF",
	"cat /home/ada/box/a ~/box/b", "cat a/../b", "echo /etc $PATH $?", "grep -rn /api/ src", "cut -d/ -f1 a", "ps -ef",
	"find . -type f -name '*.go' -printf %p", "sort -u a | uniq -c", "uniq -w 3 a", "rg -n x src/*.go", "ls # ; touch x",
	"git status", "git -C src --no-pager log --oneline -5", "git diff HEAD~1..HEAD -- a", "git show HEAD@{1}:a",
	"git branch -a", "git branch --list 'f*'", "git tag", "git remote -v", "git stash list", "git config --get user.name",
	"echo '$(touch x)'", "ls .git*", strings.Repeat("( ", 50) + "ls" + strings.Repeat(" )", 50), strings.Repeat("ls é; ", 300),
}

// These pass the allowlist, flag and path checks, but may write.
var writing = []string{
	"find . -delete", `find . -exec cat {} \;`, "find . -fprint x", "find . -de''lete", "find *", "sort -o a a", "sort -uo a a",
	"sort --out=a a", "uniq a b", "uniq -- -a b", "uniq a*", "rg --pre=x y", "ls > a", "ls >> a", "ls &> a", "ls >& a", "cat <> a",
	"ls {fd}>/dev/null", "ls &", "A=1 ls", "A=1", "echo $(ls)", "echo `ls`", "echo ${A:=1}", "echo $((A=1))", "printf -v A x",
	"cat <<EOF\n$(ls)\nEOF", "ls() { cat a; }", "for a in b; do ls; done", "npm test", "make", "node a.js",
	"git commit -m x", "git -c core.pager=x log", "git diff --output=a", "git grep -Ox y", "git branch new", "git branch -D a",
	"git branch --list -d a", "git tag v1", "git tag -a v1", "git stash", "git remote add a b", "git config a.b c",
	"git reflog expire", "git st",
}

var failing = map[string]string{
	"ls; touch x":                     `"touch" is not on the allowlist`,
	"cat $(touch x)":                  "not known until",
	"echo $(touch x)":                 `"touch" is not on the allowlist`,
	"cat <<EOF\n$(touch x)\nEOF":      `"touch" is not on the allowlist`,
	"ls() { rm a; }; ls":              `"rm" is not on the allowlist`,
	"export A=1":                      `"export" is not on the allowlist`,
	"./ls":                            "given by its path",
	"/home/ada/ls":                    "given by its path",
	"$A":                              "name is not known",
	"l?":                              "name is not known",
	"PATH=. ls":                       "setting PATH",
	"git push --force":                "--force is a blocked flag",
	"git push --forc":                 "--force is a blocked flag",
	"git clean -xfd":                  "-f is a blocked flag",
	`tail "-"f a`:                     "-f is a blocked flag",
	"cat ~/.ssh/id_rsa":               "blocked path",
	"cat ../.ssh/id_rsa":              "blocked path",
	"cat //etc/./passwd":              "blocked path",
	"cat /etc/pass*":                  "blocked path",
	"cat /etc/[[:lower:]]asswd":       "blocked path",
	"cat < /etc/passwd":               "blocked path",
	"grep -e x /etc/passwd":           "blocked path",
	"grep /etc/passwd -e x":           "blocked path",
	"diff --from-file=/etc/passwd a":  "blocked path",
	"diff -X/etc/passwd a b":          "blocked path",
	"cat ../box-other/a":              "outside the root",
	"cat /home/ada/box-other/a":       "outside the root",
	"cd .. && ls":                     "outside the root",
	"ls > /tmp/a":                     "outside the root",
	"cd; ls":                          "where cd leads",
	"cat .*/a":                        "not known until",
	"cat $HOME/a":                     "not known until",
	"cat ~bob/a":                      "not known until",
	"cat {a,/etc/passwd}":             "not known until",
	`cat $'\x2fetc'`:                  "not known until",
	"ls 'a":                           "does not parse",
	"ls \\\r\ntouch x":                "carriage return",
	strings.Repeat("$[", 3e4):         "nests deeper",
	strings.Repeat("if ", 2e4):        "nests deeper",
	strings.Repeat("ls|", 2e4) + "ls": "nests deeper",
	strings.Repeat("( ", 3e4):         "nests deeper",
	"ls " + strings.Repeat("a", 7e4):  "longer than",
}

func TestReadOnlyCommandsAreFast(t *testing.T) {
	for _, script := range fast {
		decision := router(noFallback).Script(script, top)
		assert.Equal(t, command.Fast, decision.Route, "%s: %s", script, decision.Reason)
	}
}

func TestAllowedCommandsThatMayWriteAreSandboxedEvenWithoutFallback(t *testing.T) {
	for _, script := range writing {
		decision := router(noFallback).Script(script, top)
		assert.Equal(t, command.Sandbox, decision.Route, "%s: %s", script, decision.Reason)
	}
}

func TestFailedChecksFallBackOrRefuse(t *testing.T) {
	for script, reason := range failing {
		assert.Equal(t, command.Sandbox, router(defaults).Script(script, top).Route, "%.40s", script)
		decision := router(noFallback).Script(script, top)
		assert.Equal(t, command.Refused, decision.Route, "%.40s", script)
		assert.Contains(t, decision.Reason, reason, "%.40s", script)
		assert.NotContains(t, decision.Reason, "/home")
	}
}

func TestSettings(t *testing.T) {
	disabled := router(func(s *command.FastPath) { s.Enabled, s.FallbackToSandbox = false, false })
	assert.Equal(t, command.Sandbox, disabled.Script("ls", top).Route)
	assert.Equal(t, command.Sandbox, disabled.Script("rm a", top).Route)

	anywhere := router(func(s *command.FastPath) { s.ProjectOnly, s.BlockedPaths = false, []string{"private", "~/.ssh"} })
	assert.Equal(t, command.Fast, anywhere.Script("ls /usr ~/*", top).Route)
	assert.Equal(t, command.Sandbox, anywhere.Script("ls private/a", top).Route)
	assert.Equal(t, command.Sandbox, anywhere.Script("cd ~ && ls .ssh", top).Route)

	custom := router(func(s *command.FastPath) { s.Allowlist, s.FallbackToSandbox = []string{"git status", "rm"}, false })
	assert.Equal(t, command.Fast, custom.Script("git status -s", top).Route)
	assert.Equal(t, command.Refused, custom.Script("git log", top).Route)
	assert.Equal(t, command.Sandbox, custom.Script("rm a", top).Route, "being listed does not make it read-only")
}

func TestPathsStartFromTheWorkingDirectory(t *testing.T) {
	assert.Equal(t, command.Fast, router(defaults).Script("cat ../a", top.Child("src")).Route)
	assert.Equal(t, command.Sandbox, router(defaults).Script("cat ../../a", top.Child("src")).Route)
}

func TestArgvIsNeverExpanded(t *testing.T) {
	assert.Equal(t, command.Fast, router(defaults).Argv([]string{"cat", "$(touch x)", "a;b", "~"}, top).Route)
	assert.Equal(t, command.Sandbox, router(defaults).Argv([]string{"find", ".", "-delete"}, top).Route)
	assert.Equal(t, command.Refused, router(noFallback).Argv([]string{"A=1", "ls"}, top).Route)
}

func TestQuoteSurvivesARealShell(t *testing.T) {
	args := []string{"", "a b", "it's", `"\`, "$A `b`", "*", "~", "#", "a\nb", "{a,b}", "é\xff", "a=b", "!"}
	out, err := exec.Command(need.Program(t, "sh"), "-c", command.Quote(append([]string{"printf", `%s\0`}, args...))).Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join(args, "\x00")+"\x00", string(out))
}

func FuzzScript(f *testing.F) {
	for _, script := range append(fast, writing...) {
		f.Add(script)
	}
	lenient, strict := router(defaults), router(noFallback)
	f.Fuzz(func(t *testing.T, script string) {
		route := lenient.Script(script, top).Route
		require.NotEqual(t, command.Refused, route)
		require.Equal(t, route == command.Fast, strict.Script(script, top).Route == command.Fast)
		require.NotEqual(t, command.Fast, lenient.Script("touch x\n"+script, top).Route)
		if route == command.Fast && !strings.Contains(script, "<<") && !strings.HasSuffix(script, `\`) {
			require.NotEqual(t, command.Fast, lenient.Script(script+"\n\ntouch x", top).Route)
		}
	})
}

func BenchmarkScript(b *testing.B) {
	r := router(defaults)
	for b.Loop() {
		r.Script("grep -rn TODO src | sort | head -20", top)
	}
}
