//go:build linux

package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const longestReply = 8 * mb

// A server is a running MCP server, ours or the reference, and the client's ends of its stdio.
type server struct {
	root, log string
	cmd       *exec.Cmd
	in, out   *os.File
	replies   *bufio.Reader
	lastID    int
	startup   time.Duration // from exec to the answer to the first tools/list
}

// ourCommand has default settings but for flags, and a state directory of its own unless flags name one.
func (l *lab) ourCommand(root string, flags ...string) []string {
	return append([]string{l.binary, "serve", "--ignore-env", "--root", root, "--state-dir", l.tempDir()}, flags...)
}

func (l *lab) referenceCommand(root string) []string {
	return []string{l.node, l.peer(referencePackage, "dist/index.js"), root}
}

func (l *lab) ours(root string, flags ...string) *server {
	return l.start(root, l.ourCommand(root, flags...))
}

func (l *lab) reference(root string) *server { return l.start(root, l.referenceCommand(root)) }

func (l *lab) start(root string, argv []string) *server {
	s := &server{root: root, log: filepath.Join(l.tempDir(), "stderr"), cmd: exec.CommandContext(l.ctx, argv[0], argv[1:]...)}
	stdin, in := blockingPipe()
	out, stdout := blockingPipe()
	stderr := must(os.Create(s.log))
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = stdin, stdout, stderr
	s.in, s.out, s.replies = in, out, bufio.NewReaderSize(out, longestReply)

	began := time.Now()
	err := s.cmd.Start()
	stdin.Close()
	stdout.Close()
	stderr.Close()
	check(err)
	l.afterwards(s.stop)
	s.startup = s.handshake().Sub(began)
	return s
}

// blockingPipe stays out of Go's poller, whose wake-ups would be added to every call.
func blockingPipe() (reader, writer *os.File) {
	var ends [2]int
	check(syscall.Pipe2(ends[:], syscall.O_CLOEXEC))
	return os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe")
}

// stop kills the server, since nothing that it would save is needed. It may be called twice.
func (s *server) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
	s.in.Close()
	s.out.Close()
	s.replies = nil
}

func (s *server) path(name string) string { return filepath.Join(s.root, name) }
