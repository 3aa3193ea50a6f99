//go:build unix

package srt

import (
	"runtime"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/proxyenv"
)

// launcher runs sandbox-runtime's command line, $1, beside a watchdog that no command can signal. Descriptor 3 ends
// when the server dies; the watchdog then notes the time in the file $2, and kills the group.
const launcher = `trap '' HUP INT QUIT TERM USR1 USR2
{ read -r _ <&3; touch -c "$2"; kill -KILL 0; } >/dev/null 2>&1 4>&- &
exec 3<&-
trap : HUP INT QUIT TERM USR1 USR2
eval "$1"`

// Until the command starts, stderr is a pipe to the server, and the command's own waits as descriptor 4.
// These are the lines by which the entry script tells how far it came.
const (
	saidStarted     = "mcp-sandbox: started"
	saidNoDirectory = "mcp-sandbox: no directory"
	saidNoEntry     = "mcp-sandbox: no entry"
)

// On Linux the way to the proxy is opened beside the command, which could be quicker.
const awaitProxy = `for _ in {1..500}; do (: <>"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}") 2>/dev/null && break; sleep 0.01; done`

// The server may itself have inherited descriptors, which no rule on paths would bind.
const closeOthers = `for fd in /dev/fd/*; do case ${fd##*/} in [012] | *[!0-9]*) ;; *) eval "exec ${fd##*/}>&-" ;; esac; done`

// entryScript returns the first thing that bash runs inside the confinement. It is a file, so that no text of the
// user's passes through sandbox-runtime or an unconfined shell. It replaces all variables but the proxy's address.
func entryScript(request *message.Request) string {
	dir := quote(request.Dir)
	lines := []string{"cd " + dir + " 2>/dev/null || { [ -d " + dir + " ] && echo " + saidNoEntry + " || echo " + saidNoDirectory + "; exit; } >&2"}
	run := "exec /usr/bin/env -i " + quote(request.Env...)
	if request.Proxy {
		const port = "${HTTP_PROXY##*:}"
		for _, name := range proxyenv.Names() {
			run += " " + name + `="` + proxyenv.Address(port) + `"`
		}
		// Of two values, env takes the last.
		for _, variable := range request.Env {
			if strings.HasPrefix(variable, proxyenv.Java+"=") {
				run += " " + quote(variable) + `"` + proxyenv.JavaOptions(port) + `"`
			}
		}
		if runtime.GOOS == "linux" {
			lines = append(lines, awaitProxy)
		}
	}
	run += " " + quote(request.Shell) + " " + quote(request.ShellArgv[1:]...)
	return strings.Join(append(lines, "echo "+saidStarted+" >&2", "exec 2>&4 4>&-", closeOthers, run), "\n") + "\n"
}

// quote spells arguments for a shell. The first is no program, so it needs no care of its own.
func quote(words ...string) string {
	return strings.TrimPrefix(command.Quote(append([]string{"_"}, words...)), "_ ")
}
