//go:build unix

// Package scratch prepares, measures and empties the directories on disk that commands may fill.
// A command may be changing them meanwhile, so it works through handles and follows no link.
package scratch

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	minEntrySize = 512 // so that empty files count too
	maxDepth     = 512
	tooDeep      = 1 << 50 // the size of a tree that cannot be measured
)

// sizeOf returns the bytes that everything below dir takes on disk.
func sizeOf(dir string) int64 {
	var total int64
	complete := walk(unix.AT_FDCWD, dir, 0, false, func(_ int, _ string, stat *unix.Stat_t, _ int) {
		total += max(stat.Blocks*512, minEntrySize)
	})
	if !complete {
		return tooDeep
	}
	return total
}

// Reset empties each directory in dir, but for the slots that are taken. They stay, because they are mounted.
func Reset(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := dir + "/" + entry.Name()
		if lock, err := tryLock(name); !errors.Is(err, unix.EWOULDBLOCK) || !strings.HasPrefix(entry.Name(), slotPrefix) {
			Empty(name)
			_ = os.Remove(name + "/" + furnishedName) // another server may have furnished it while it was being emptied
			_ = lock.Close()
		}
	}
}

// Empty removes everything below dir, read-only directories included.
func Empty(dir string) {
	for again := true; again; {
		again = false
		walk(unix.AT_FDCWD, dir, 0, true, func(parent int, name string, stat *unix.Stat_t, depth int) {
			if !remove(parent, name, stat) && depth == maxDepth {
				// Too deep for this pass: bring it within reach of the next.
				again = unix.Renameat(parent, name, unix.AT_FDCWD, dir+"/deep-"+strconv.FormatUint(stat.Ino, 10)) == nil || again
			}
		})
	}
}

// remove removes an entry, and reports false for a directory that stays.
func remove(parent int, name string, stat *unix.Stat_t) bool {
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR) == nil
	}
	_ = unix.Unlinkat(parent, name, 0)
	return true
}

// walk visits the entries below a directory, each after its own, and reports whether it reached them all.
func walk(parent int, name string, depth int, writing bool, visit func(parent int, name string, stat *unix.Stat_t, depth int)) bool {
	if depth > maxDepth {
		return false
	}
	needed := uint32(0o500)
	if writing {
		needed = 0o700
	}
	dir, err := open(parent, name, needed)
	if err != nil {
		return true // gone, or no longer a directory
	}
	file := os.NewFile(uintptr(dir), name)
	defer file.Close()
	names, _ := file.Readdirnames(-1)
	complete := true
	for _, name := range names {
		var stat unix.Stat_t
		if unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR && !walk(dir, name, depth+1, writing, visit) {
			complete = false
		}
		visit(dir, name, &stat, depth)
	}
	return complete
}
