//go:build unix

package scratch

import (
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const (
	furnishedName = ".furnished" // in HOME: a line for each entry that Furnish has made, with a digest of what it was to be
	maxFurnished  = 1 << 20
)

// Furnish puts entries into the commands' HOME, and removes those of an earlier call that are no longer wanted.
// What a command has made of an entry stays until the entry is to be something else. Commands may have put links
// anywhere in HOME, and none is followed out of it.
func Furnish(home string, files []message.File) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		clearWay(home, message.File{Path: furnishedName})
		root, err = os.OpenRoot(home)
	}
	if err != nil {
		return err
	}
	defer root.Close()
	before, after := readFurnished(root), map[string]string{}
	for _, file := range files {
		hash := fnv.New64a()
		_, _ = io.WriteString(hash, file.Content)
		after[file.Path] = fmt.Sprintf("%o-%x", file.Mode, hash.Sum64())
	}
	for name := range before {
		if after[name] == "" {
			_ = root.Remove(name) // a directory may have been filled
		}
	}
	for _, file := range files {
		if _, err := os.Lstat(path.Join(home, file.Path)); err == nil && before[file.Path] == after[file.Path] {
			continue
		}
		if err := replace(root, file); err != nil {
			return err
		}
	}
	if maps.Equal(before, after) {
		return nil
	}
	var record strings.Builder
	for _, name := range slices.Sorted(maps.Keys(after)) {
		record.WriteString(after[name] + " " + name + "\n")
	}
	return replace(root, message.File{Path: furnishedName, Mode: message.ModeFile, Content: record.String()})
}

// IsFurnished reports whether Furnish has put entries into a HOME since that was last emptied.
func IsFurnished(home string) bool {
	_, err := os.Lstat(path.Join(home, furnishedName))
	return err == nil
}

func readFurnished(root *os.Root) map[string]string {
	digests := map[string]string{}
	file, err := root.OpenFile(furnishedName, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return digests
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return digests
	}
	record, _ := io.ReadAll(io.LimitReader(file, maxFurnished))
	for line := range strings.Lines(string(record)) {
		digest, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		digests[name] = digest
	}
	return digests
}

func replace(root *os.Root, file message.File) error {
	if tryReplace(root, file) == nil {
		return nil
	}
	clearWay(root.Name(), file)
	return tryReplace(root, file)
}

// clearWay undoes what commands can have done to keep an entry from being made: it unlocks the directories above it,
// removes what has taken the place of one, and empties a directory that has taken the entry's own.
func clearWay(home string, file message.File) {
	dirs, name := path.Split(file.Path)
	if file.Mode == message.ModeDirectory {
		dirs, name = file.Path, ""
	}
	parent := unix.AT_FDCWD
	for _, step := range append([]string{home}, strings.FieldsFunc(dirs, func(r rune) bool { return r == '/' })...) {
		dir, err := open(parent, step, 0o700)
		if err != nil {
			_ = unix.Unlinkat(parent, step, 0) // which leaves a directory alone
			return
		}
		defer unix.Close(dir)
		parent = dir
	}
	walk(parent, name, 0, true, func(parent int, name string, stat *unix.Stat_t, _ int) { remove(parent, name, stat) })
}

// tryReplace makes an entry under another name first, since another server's commands may be using the old one.
func tryReplace(root *os.Root, file message.File) error {
	if file.Mode == message.ModeDirectory {
		return root.MkdirAll(file.Path, 0o700)
	}
	draft := fmt.Sprintf("%s.%d", file.Path, os.Getpid())
	if err := root.MkdirAll(path.Dir(file.Path), 0o700); err != nil {
		return err
	}
	_ = root.RemoveAll(draft)
	if err := create(root, draft, file); err != nil {
		return err
	}
	if info, err := root.Lstat(file.Path); err == nil && info.IsDir() {
		_ = root.RemoveAll(file.Path) // the commands' own cache, from before the host had one
	}
	return root.Rename(draft, file.Path)
}

func create(root *os.Root, name string, file message.File) error {
	if file.Mode == message.ModeLink {
		return root.Symlink(file.Content, name)
	}
	created, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer created.Close()
	_, err = created.WriteString(file.Content)
	return err
}
