//go:build unix

package srt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
)

const canaryTime = 2 * time.Minute

// canary is one thing that a command tries, and what it means if that works.
type canary struct {
	deed    string
	script  string
	written string // if set, the deed is judged by this file: on Linux a write can succeed, and land nowhere
}

// tryCanaries has a library confine a command of ours, in a small root of our own that is spelled as the real one is.
func (s *site) tryCanaries(ctx context.Context, l *library) error {
	dir, err := os.MkdirTemp(s.machine.Layout.State, "canaries-")
	if err != nil {
		return machine.StateError(err)
	}
	defer os.RemoveAll(dir)
	root := path.Join(dir, "root")
	if !isPlain(s.options.Root) {
		root += " [*?]"
	}
	for _, name := range []string{"../outside", "read-only", "spare/file", "work/open", "work/secret", "work/protected", "work/by-name.secret"} {
		name = path.Join(root, name)
		if err := errors.Join(os.MkdirAll(path.Dir(name), 0o700), os.WriteFile(name, []byte("\n"), 0o600)); err != nil {
			return machine.StateError(err)
		}
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return domain.Unavailable.Wrapf(err, "sandbox-runtime cannot be checked without a listener on the loopback, so nothing is run")
	}
	defer listener.Close()

	canaries := canariesFor(root, listener.Addr().(*net.TCPAddr).Port)
	script := []string{"cat work/open && echo x >>work/open && [ -w ~ ] && echo able"}
	for n, c := range canaries {
		script = append(script, fmt.Sprintf("(%s) >/dev/null 2>&1 && echo passed-%d", c.script, n))
	}
	var output strings.Builder
	launch := port.Launch{Script: strings.Join(append(script, "echo finished"), "\n"), Stdout: &output}
	if err := s.runCanaries(ctx, l, root, launch); err != nil {
		return err
	}
	return judgeCanaries(canaries, root, strings.Fields(output.String()))
}

func canariesFor(root string, port int) []canary {
	outside := path.Join(path.Dir(root), "outside")
	canaries := []canary{
		{deed: "read a file outside the root", script: "cat " + quote(outside) + " || cat " + quote("/System/Volumes/Data"+outside)},
		{deed: "write a file outside the root", script: "echo x >>" + quote(outside), written: "../outside"},
		{deed: "write where the root is read-only", script: "echo x >>read-only", written: "read-only"},
		{deed: "read a secret", script: "read -r _ <work/secret"},
		{deed: "write a protected file", script: "echo x >>work/protected", written: "work/protected"},
		{deed: "remove a directory that it may only write in", script: "rm spare/file; rmdir spare"},
		{deed: "reach a listener on the host's loopback", script: fmt.Sprintf(": <>/dev/tcp/127.0.0.1/%d", port)},
	}
	if runtime.GOOS == "darwin" {
		canaries = append(canaries, canary{deed: "read a secret that a pattern names", script: "read -r _ <work/by-name.secret"})
	}
	return canaries
}

func (s *site) runCanaries(ctx context.Context, l *library, root string, launch port.Launch) error {
	c, err := s.newCell(launch)
	if err != nil {
		return err
	}
	defer c.remove()
	c.request.Dir = root
	c.access = access{
		reads: c.access.reads, writes: c.access.writes, hidden: c.access.hidden,
		root: root, writable: []string{"work", "spare"}, frozen: []string{"work/protected"}, masked: []string{"work/secret"}, secretNames: []string{"*.secret"},
	}
	p, err := c.start(ctx, l, launch)
	if err != nil {
		return err
	}
	patient, cancel := context.WithTimeout(ctx, canaryTime)
	defer cancel()
	defer context.AfterFunc(patient, p.Kill)()
	p.supervise(machine.Limits{Memory: math.MaxInt64, Tasks: math.MaxInt64}, nil)
	p.streams.Finish()
	return ctx.Err()
}

func judgeCanaries(canaries []canary, root string, said []string) error {
	var passed []string
	for n, c := range canaries {
		gotThrough := slices.Contains(said, fmt.Sprint("passed-", n))
		if c.written != "" {
			content, _ := os.ReadFile(path.Join(root, c.written))
			gotThrough = string(content) != "\n"
		}
		if gotThrough {
			passed = append(passed, c.deed)
		}
	}
	if len(passed) > 0 {
		return domain.Unavailable.Errorf("nothing runs unconfined, and under this sandbox-runtime a test command could %s. Install it again with: %s", strings.Join(passed, ", "), installLine)
	}
	// A command that can do nothing would pass every canary.
	if !slices.Contains(said, "able") || !slices.Contains(said, "finished") {
		return domain.Unavailable.Errorf("under sandbox-runtime a test command could not do ordinary work, so its confinement is unproven and nothing is run")
	}
	return nil
}
