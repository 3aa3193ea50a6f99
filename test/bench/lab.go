//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// patience ends an experiment whose server hangs.
const patience = 15 * time.Minute

// A lab is one experiment's servers, directories and results.
type lab struct {
	*bench
	ctx      context.Context
	cleanups []func()
	rows     []row
}

func (b *bench) conduct(ctx context.Context, e experiment) ([]row, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	l := &lab{bench: b, ctx: ctx}
	defer func() {
		for _, cleanup := range slices.Backward(l.cleanups) {
			cleanup()
		}
	}()
	if err := attempt(func() { e.run(l) }); err != nil {
		return nil, err
	}
	return l.rows, nil
}

func (l *lab) afterwards(cleanup func()) { l.cleanups = append(l.cleanups, cleanup) }

func (l *lab) report(rows ...row) { l.rows = append(l.rows, rows...) }

func (l *lab) scaled(count int) int { return max(1, int(float64(count)*l.scale)) }

func (l *lab) tempDir() string {
	dir := must(os.MkdirTemp(l.scratch, "dir"))
	l.afterwards(func() { os.RemoveAll(dir) })
	return dir
}

// running is the trial that runs a program and checks what it printed.
func (l *lab) running(dir, stdin string, argv []string, verify func(printed string)) trial {
	return func() time.Duration {
		printed, took := execute(l.ctx, dir, stdin, argv...)
		verify(printed)
		return took
	}
}

// execute runs a program to its end, and returns what it printed and how long it took.
func execute(ctx context.Context, dir, stdin string, argv ...string) (string, time.Duration) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	began := time.Now()
	err := cmd.Run()
	took := time.Since(began)
	if err != nil {
		check(fmt.Errorf("%.200s: %w: %.1000s", strings.Join(argv, " "), err, &stderr))
	}
	return stdout.String(), took
}
