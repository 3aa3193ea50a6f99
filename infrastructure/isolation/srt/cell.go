//go:build unix

package srt

import (
	"context"
	"os"
	"path"
	"runtime"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/scratch"
)

const entryName = "entry"

// cell is one launch, spelled out: what it runs, what it may do, and the directory that is its own.
type cell struct {
	request *message.Request
	access  access
	tmp     string
}

func (s *site) newCell(launch port.Launch) (_ *cell, err error) {
	m := s.machine
	places := machine.Places{Private: m.NewPrivate(), Home: m.Home}
	c := &cell{tmp: path.Join(places.Private, message.TmpName)}
	if launch.Sealed != nil {
		c.access.reads, c.access.hidden = shown(runtime.GOOS, m.SealedLayout(s.withOwnPrograms(*launch.Sealed)))
		c.access.hidden, c.access.writes = append(c.access.hidden, within(c.access.reads, s.options.Root)...), []string{c.tmp}
	} else {
		if c.tmp, err = m.LastingTmp(); err != nil {
			return nil, err
		}
		c.access = s.ofCommands()
		c.access.writes = []string{m.Home, c.tmp}
	}
	places.Tmp = c.tmp
	c.request = m.Request(launch, places, s.env)
	c.access.reads = append(c.access.reads, c.files())
	c.access.writable, c.access.frozen = c.request.Writable, c.request.Frozen
	for _, mask := range c.request.Masks {
		c.access.masked = append(c.access.masked, mask.Path)
	}
	return c, nil
}

func (s *site) withOwnPrograms(sealed port.Sealed) *port.Sealed {
	sealed.ReadPaths = slices.Concat(sealed.ReadPaths, s.installed.insiders())
	return &sealed
}

// ofCommands returns what every command may read. The host's caches and a work tree's repository are read-only.
func (s *site) ofCommands() access {
	a := access{root: s.options.Root, secretNames: s.options.SecretNames, protectedNames: s.options.ProtectedNames}
	caches := s.machine.Caches.Shown(false)
	more := caches.Dirs
	if repository := s.machine.Repository.Dir; repository != "" {
		for _, name := range message.RepositoryEntries() {
			if _, err := os.Lstat(path.Join(repository, name)); err == nil {
				more = append(more, path.Join(repository, name))
			}
		}
	}
	a.reads, a.hidden = shown(runtime.GOOS, s.machine.Layout, more...)
	a.hidden = append(a.hidden, caches.Private...)
	return a
}

func (c *cell) files() string { return path.Join(c.request.Private, message.FilesName) }

// start has the library confine the cell's command. The caller removes the cell once that has ended, or has not started.
func (c *cell) start(ctx context.Context, l *library, launch port.Launch) (*process, error) {
	c.request.Proxy = l.proxy != nil
	if err := c.write(); err != nil {
		return nil, machine.StateError(err)
	}
	l.turn.Lock()
	defer l.turn.Unlock()
	line, err := l.wrap(c.access, ". "+quote(path.Join(c.files(), entryName)))
	if err != nil {
		return nil, err
	}
	return startProcess(ctx, l.installed, line, launch)
}

func (c *cell) write() error {
	for _, dir := range []string{c.tmp, c.files()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	for _, file := range slices.Concat(c.request.Files, []message.File{{Path: entryName, Content: entryScript(c.request)}}) {
		if err := os.WriteFile(path.Join(c.files(), file.Path), []byte(file.Content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *cell) remove() {
	scratch.Empty(c.request.Private)
	_ = os.Remove(c.request.Private)
}
