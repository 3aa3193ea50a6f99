//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	kb = 1 << 10
	mb = 1 << 20
	gb = 1 << 30

	// The files that trials write. They are taken out of a shared tree again, with the quota report.
	writtenFile = "written.txt"
	echoedFile  = "a.txt"
	outsideFile = "d0000/outside.txt"
)

// tree returns a directory that is filled once for all experiments, or with -keep for all runs.
func (l *lab) tree(name string, fill func(dir string)) string {
	dir := filepath.Join(l.scratch, "trees", name)
	if l.keep {
		dir = filepath.Join(l.cache, "trees", name)
	}
	if _, err := os.Stat(dir); err != nil {
		draft := l.tempDir()
		fill(draft)
		check(os.MkdirAll(filepath.Dir(dir), 0o755))
		check(os.Rename(draft, dir))
		syscall.Sync() // or the first timed fsync would pay for it
	}
	for _, left := range []string{writtenFile, echoedFile, outsideFile, ".mcp-quota.json"} {
		check(os.RemoveAll(filepath.Join(dir, left)))
	}
	return dir
}

// goTree is a copy of the toolchain's src directory.
func (l *lab) goTree() string {
	return l.tree(output(l.ctx, "go", "env", "GOVERSION"), func(dir string) {
		check(os.CopyFS(dir, os.DirFS(filepath.Join(output(l.ctx, "go", "env", "GOROOT"), "src"))))
	})
}

const smallFile = 256

// treeOf holds small files that all differ, 100 to a directory.
func (l *lab) treeOf(files int) string {
	return l.tree(fmt.Sprint("files-", files), func(dir string) {
		for i := range files {
			put(filepath.Join(dir, fmt.Sprintf("d%04d/f%02d.txt", i/100, i%100)), sourceText(smallFile, i))
		}
	})
}

// sourceText is like code in what JSON must escape. Each version differs from the others on every line.
func sourceText(size, version int) string {
	var text strings.Builder
	for line := 0; text.Len() < size; line++ {
		fmt.Fprintf(&text, "\tresult%d := lookup(table, \"key %d\") // keep the value for later\n", line, version)
	}
	return text.String()[:size-1] + "\n"
}

func put(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(content), 0o644))
}

// putPieces writes a file that is too large to hold.
func putPieces(path string, count int, piece func(i int) string) {
	file := must(os.Create(path))
	defer file.Close()
	buffered := bufio.NewWriterSize(file, mb)
	for i := range count {
		must(buffered.WriteString(piece(i)))
	}
	check(buffered.Flush())
	check(file.Sync())
}

func contentOf(path string) string { return string(must(os.ReadFile(path))) }

func weigh(dir string) (files int, bytes float64) {
	check(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files++
			bytes += float64(must(entry.Info()).Size())
		}
		return err
	}))
	return files, bytes
}
