package memory

import (
	"fmt"
	"io/fs"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// inode is a file, directory, link or special file, under any number of names.
type inode struct {
	number   uint64
	kind     domain.Kind
	mode     fs.FileMode
	names    int
	data     []byte // a file's content, or a link's target
	children map[string]*inode

	created, modified, changed int64
}

func (n *inode) entry(p domain.RelativePath) domain.Entry {
	if n == nil {
		return domain.Entry{Path: p}
	}
	entry := domain.Entry{
		Path: p, Kind: n.kind, Mode: n.mode,
		Modified: time.Unix(0, n.modified), Created: time.Unix(0, n.created),
		Stamp: domain.Stamp{Inode: n.number, Modified: n.modified, Changed: n.changed},
	}
	if n.kind == domain.File {
		entry.Size, entry.Shared = int64(len(n.data)), n.names > 1
	}
	return entry
}

// tick returns a time that is later than every one before it, so that each write gives a new stamp.
func (f *FileSystem) tick() int64 {
	f.clock += int64(time.Millisecond)
	return f.clock
}

func (f *FileSystem) newInode(kind domain.Kind, mode fs.FileMode, data []byte) *inode {
	f.inodes++
	now := f.tick()
	n := &inode{number: f.inodes, kind: kind, mode: mode, data: data, created: now, modified: now, changed: now}
	if kind == domain.Directory {
		n.children = map[string]*inode{}
	}
	return n
}

func (f *FileSystem) written(n *inode) {
	n.modified = f.tick()
	n.changed = n.modified
}

// bind gives a name in dir to n, taking it from whatever had it. A nil n only takes it away.
func (f *FileSystem) bind(dir *inode, name string, n *inode) {
	if old := dir.children[name]; old != nil {
		old.names--
		old.changed = f.tick()
		delete(dir.children, name)
	}
	if n != nil {
		n.names++
		n.changed = f.tick()
		dir.children[name] = n
	}
	f.written(dir)
}

// find returns what is at p, or nil. It follows no link.
func (f *FileSystem) find(p domain.RelativePath) (*inode, error) {
	n := f.top
	for step := range p.Descent() {
		switch {
		case n.kind == domain.Link:
			return nil, becameLink(p)
		case n.kind == domain.Directory && n.mode&ownerEnter == 0:
			return nil, denied(p)
		}
		if n = n.children[step.Name()]; n == nil {
			break
		}
	}
	return n, nil
}

// existing is find for something that must be there, must not be a link and must grant the owner rights.
func (f *FileSystem) existing(p domain.RelativePath, rights fs.FileMode) (*inode, error) {
	n, err := f.find(p)
	switch {
	case err != nil:
		return nil, err
	case n == nil:
		return nil, notFound(p)
	case n.kind == domain.Link:
		return nil, becameLink(p)
	case n.mode&rights != rights:
		return nil, denied(p)
	}
	return n, nil
}

func (f *FileSystem) regular(p domain.RelativePath, rights fs.FileMode) (*inode, error) {
	n, err := f.existing(p, rights)
	switch {
	case err != nil:
		return nil, err
	case n.kind == domain.Directory:
		return nil, domain.InvalidArgument.Errorf("%q is a directory, not a file", p)
	case n.kind == domain.Special:
		return nil, domain.Forbidden.Errorf("%q is a FIFO, socket or device", p)
	}
	return n, nil
}

func (f *FileSystem) directory(p domain.RelativePath, rights fs.FileMode) (*inode, error) {
	n, err := f.existing(p, 0)
	switch {
	case err != nil:
		return nil, err
	case n.kind != domain.Directory:
		return nil, notFound(p)
	case n.mode&rights != rights:
		return nil, denied(p)
	}
	return n, nil
}

// vacancy returns the directory in which p can be created.
func (f *FileSystem) vacancy(p domain.RelativePath) (*inode, error) {
	if n, _ := f.find(p); n != nil {
		return nil, domain.AlreadyExists.Errorf("%q already exists", p)
	}
	return f.directory(p.Parent(), ownerWrite|ownerEnter)
}

func notFound(p domain.RelativePath) error {
	return domain.FileNotFound.Errorf("%q does not exist", p)
}

func becameLink(p domain.RelativePath) error {
	return domain.Forbidden.Errorf("%q leads through a link", p)
}

func denied(p domain.RelativePath) error {
	return domain.PermissionDenied.Errorf("the mode of %q, or of a directory above it, denies this", p)
}

// Put writes a file as another program would: in place, with any missing parents, whatever the modes say.
// It and the other Put methods are for setting up tests, and panic on a path that makes no sense.
func (f *FileSystem) Put(path, content string) { f.put(path, domain.File, 0o644, content) }

// PutDir makes a directory and any missing parents.
func (f *FileSystem) PutDir(path string) { f.put(path, domain.Directory, 0o755, "") }

// PutLink makes a symbolic link and any missing parents.
func (f *FileSystem) PutLink(path, target string) { f.put(path, domain.Link, 0o777, target) }

// PutSpecial makes what stands for a FIFO, socket or device, and any missing parents.
func (f *FileSystem) PutSpecial(path string) { f.put(path, domain.Special, 0o644, "") }

func (f *FileSystem) put(path string, kind domain.Kind, mode fs.FileMode, data string) {
	p, err := domain.NewRelativePath(path)
	if err != nil || p.IsRoot() {
		panic("memory: cannot put " + path)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	dir := f.top
	for step := range p.Parent().Descent() {
		if dir.children[step.Name()] == nil {
			f.bind(dir, step.Name(), f.newInode(domain.Directory, 0o755, nil))
		}
		if dir = dir.children[step.Name()]; dir.kind != domain.Directory {
			panic("memory: not a directory: " + step.String())
		}
	}
	if n := dir.children[p.Name()]; n != nil && n.kind == kind {
		n.data = []byte(data)
		f.written(n)
		return
	}
	f.bind(dir, p.Name(), f.newInode(kind, mode, []byte(data)))
}

// Dump returns the whole tree by path: a file's content, "<dir>", "<special>", or "-> " and a link's
// target. A mode other than 644 for a file or 755 for a directory is put in front, as in "[600] text".
func (f *FileSystem) Dump() map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	tree := map[string]string{}
	f.top.dump(domain.RelativePath{}, tree)
	return tree
}

func (n *inode) dump(dir domain.RelativePath, tree map[string]string) {
	for name, child := range n.children {
		text, usual := string(child.data), fs.FileMode(0o644)
		switch child.kind {
		case domain.Directory:
			text, usual = "<dir>", 0o755
		case domain.Link:
			text, usual = "-> "+text, 0o777
		case domain.Special:
			text = "<special>"
		}
		if child.mode != usual {
			text = fmt.Sprintf("[%o] %s", child.mode, text)
		}
		tree[dir.Child(name).String()] = text
		child.dump(dir.Child(name), tree)
	}
}
