//go:build amd64 || arm64

package broker

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// Resolving only decides what a call is about. Whatever it finds is judged and then reached with no link followed,
// so a process that misleads it harms nobody but itself.

const (
	maxLinks      = 40
	deletedSuffix = " (deleted)"
)

// linkMode says what a path that ends in a link names.
type linkMode bool

const (
	follow   linkMode = true
	noFollow linkMode = false
)

func linkModeOf(flags uint64) linkMode { return flags&unix.AT_SYMLINK_NOFOLLOW == 0 }

// place is what a call names.
type place struct {
	seen   string // its path as the process would spell it, with no link on the way
	inside bool
	path   domain.RelativePath // if it is inside
	kind   uint32              // likewise: its S_IFMT bits, or 0 if nothing is there

	slash    bool   // the name ended in one, so it must be a directory
	dots     bool   // the name ended in "." or ".."
	viaLinks bool   // it was reached through one
	nameless string // of an open file that has lost its name, or never had one: the link to it in /proc
	err      error  // why it could not be reached
}

// isEntry reports whether the place is one that could be made, removed or renamed in the root.
func (p place) isEntry() bool { return p.inside && p.nameless == "" && !p.dots && !p.path.IsRoot() }

func (b *broker) placeAt(seen string) place {
	p := place{seen: seen, inside: b.Brokering != nil && hostpath.Within(seen, b.Root)}
	if p.inside {
		p.path = domain.ListedPath(strings.TrimPrefix(seen[len(b.Root):], "/"))
	}
	return p
}

// argument resolves the path at an address in the caller's memory.
func (b *broker) argument(n *notification, dir int, address uint64, mode linkMode) place {
	name, err := n.text(address)
	if err != nil {
		return place{err: err}
	}
	return b.resolve(n, dir, name, mode)
}

func (b *broker) resolve(n *notification, dir int, name string, mode linkMode) (p place) {
	start := place{seen: "/"}
	switch {
	case name == "":
		return place{err: unix.ENOENT}
	case name[0] != '/':
		if start = b.descriptor(n, dir); start.err != nil {
			return start
		} else if start.nameless != "" {
			return place{err: unix.ENOENT}
		}
	}
	trimmed := strings.TrimRight(name, "/")
	last := trimmed[strings.LastIndexByte(trimmed, '/')+1:]
	dots := last == "." || last == ".." || last == ""
	ok := false
	if !dots && !strings.Contains(name, "..") {
		p = b.placeAt(path.Join(start.seen, name))
		if b.mayGuess && mode == noFollow && trimmed == name && p.inside && b.Brokering.Held.IsEmpty() {
			b.guessed = true
			return p
		}
		p, ok = b.direct(n, p, mode)
	}
	if !ok {
		p = b.walk(n, start.seen, trimmed, mode)
	}
	p.slash, p.dots = p.slash || trimmed != name, dots
	return p
}

// direct is the quick way, for a path with no link or held directory on it.
func (b *broker) direct(n *notification, p place, mode linkMode) (place, bool) {
	if p.inside && !b.Brokering.Held.IsEmpty() {
		return p, false
	}
	if p.inside {
		// Mostly nothing is there yet, which one call can tell. Whether the directory is there, the call itself will find.
		handle, err := openHandle(b.root, p.path.String(), unix.O_NOFOLLOW, unix.RESOLVE_BENEATH)
		if err == nil {
			var stat unix.Stat_t
			err = unix.Fstat(handle, &stat)
			p.kind = stat.Mode & unix.S_IFMT
			rawfd.Close(handle)
		}
		if !errors.Is(err, unix.ENOENT) {
			p.err = err
		}
	} else {
		p.kind, _, p.err = b.look(n, p, false)
	}
	return p, !errors.Is(p.err, unix.ELOOP) && (p.kind != unix.S_IFLNK || mode == noFollow)
}

// walk goes name by name, as the kernel would in a root that had the held changes.
func (b *broker) walk(n *notification, start, name string, mode linkMode) place {
	at, ahead, links, slash := b.placeAt(start), strings.Split(name, "/"), 0, false
	at.kind = unix.S_IFDIR
	for len(ahead) > 0 && at.err == nil {
		step := ahead[0]
		switch ahead = ahead[1:]; {
		case step == "":
			continue
		case at.kind == 0 || at.nameless != "":
			at.err = unix.ENOENT
			continue
		case at.kind != unix.S_IFDIR:
			at.err = unix.ENOTDIR
			continue
		}
		next := b.placeAt(path.Join(at.seen, step))
		var target string
		next.kind, target, next.err = b.look(n, next, true)
		isLast := !slices.ContainsFunc(ahead, func(name string) bool { return name != "" })
		if next.kind != unix.S_IFLNK || next.err != nil || isLast && mode == noFollow {
			at = next
			continue
		}
		switch links++; {
		case links > maxLinks:
			at.err = unix.ELOOP
		case hostpath.Within(next.seen, "/proc") && !b.mayFollow(n, next.seen):
			at = place{err: unix.EACCES}
		case hostpath.Within(next.seen, "/proc"):
			at = b.opened(n, b.inProc(n, next.seen))
		default:
			if slash = slash || isLast && strings.HasSuffix(target, "/"); path.IsAbs(target) {
				at = b.placeAt("/")
				at.kind = unix.S_IFDIR
			}
			ahead = append(strings.Split(target, "/"), ahead...)
		}
	}
	at.slash, at.viaLinks = slash, links > 0
	return at
}

// look returns the kind of entry at a place, and a link's target if that is wanted. It fails with ELOOP on a link above it.
func (b *broker) look(n *notification, p place, wantsTarget bool) (kind uint32, target string, err error) {
	var name string
	dir := unix.AT_FDCWD
	switch standIn, isHeld := b.standInAt(p); {
	case isHeld && standIn.Kind == domain.Missing:
		return 0, "", nil
	case isHeld:
		name = standIn.Location
	case wantsTarget && (p.seen == "/proc/self" || p.seen == "/proc/thread-self"):
		return unix.S_IFDIR, "", nil
	case wantsTarget && hostpath.Within(p.seen, "/proc"):
		name = b.inProc(n, p.seen)
	default:
		if dir, name, err = b.parentOf(n, p); err != nil {
			if _, inHeld := b.standInAt(place{inside: p.inside, path: p.path.Parent()}); inHeld {
				err = nil
			}
			return 0, "", err
		}
		defer b.release(dir)
	}
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err == unix.ENOENT {
		return 0, "", nil
	} else if err != nil {
		return 0, "", err
	}
	if kind = stat.Mode & unix.S_IFMT; kind == unix.S_IFLNK && wantsTarget {
		target, err = readLink(dir, name)
	}
	return kind, target, err
}

func (b *broker) standInAt(p place) (port.StandIn, bool) {
	if !p.inside {
		return port.StandIn{}, false
	}
	return b.Brokering.Held.At(p.path)
}

// mayFollow keeps a process from using the broker's right to look at the descriptors of the user's other programs.
// With mounts of its own, it sees none of those.
func (b *broker) mayFollow(n *notification, link string) bool {
	process, _, _ := strings.Cut(strings.TrimPrefix(link, "/proc/"), "/")
	return b.ReadOnlyMounts || process == "self" || process == "thread-self" || process == strconv.Itoa(statusNumber(n.proc(), "Tgid", 10))
}

// inProc returns our name for a path in the caller's /proc, whose "self" would be us.
func (b *broker) inProc(n *notification, seen string) string {
	for _, self := range []string{"/proc/self/", "/proc/thread-self/"} {
		if rest, ok := strings.CutPrefix(seen, self); ok {
			return n.proc() + "/" + rest
		}
	}
	return n.proc() + "/root" + seen
}

// parentOf returns a handle on the directory of a place, for release. One outside the root is only looked at through it.
func (b *broker) parentOf(n *notification, p place) (dir int, name string, err error) {
	if p.inside {
		return b.parentInRoot(p.path)
	}
	if b.view < 0 { // no process of a launch can change it
		if b.view, err = unix.Open(n.proc()+"/root", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return -1, "", err
		}
	}
	dir, err = openHandle(b.view, path.Dir(p.seen), unix.O_DIRECTORY, unix.RESOLVE_IN_ROOT)
	return dir, path.Join(".", path.Base(p.seen)), err
}

func (b *broker) parentInRoot(p domain.RelativePath) (dir int, name string, err error) {
	if p.Parent().IsRoot() {
		return b.root, p.String(), nil
	}
	dir, err = openHandle(b.root, p.Parent().String(), unix.O_DIRECTORY, unix.RESOLVE_BENEATH)
	return dir, p.Name(), err
}

func (b *broker) release(dir int) {
	if dir != b.root && dir != unix.AT_FDCWD {
		rawfd.Close(dir)
	}
}

func openHandle(dir int, name string, flags, resolve uint64) (fd int, err error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: resolve | unix.RESOLVE_NO_SYMLINKS}
	for err = unix.EAGAIN; err == unix.EAGAIN || err == unix.EINTR; {
		fd, err = unix.Openat2(dir, name, &how)
	}
	return fd, err
}

// at runs act where the guard wants a path's call to be made: on a held copy, or else in the root.
func (b *broker) at(p domain.RelativePath, held string, act func(dir int, name string) error) error {
	if held != "" {
		return act(unix.AT_FDCWD, held)
	}
	dir, name, err := b.parentInRoot(p)
	if err != nil {
		return err
	}
	defer b.release(dir)
	return act(dir, name)
}

// descriptor returns the place of one of the caller's descriptors, or of its working directory.
func (b *broker) descriptor(n *notification, fd int) place {
	if fd == unix.AT_FDCWD {
		return b.named(n.proc() + "/cwd")
	}
	p := b.named(n.proc() + "/fd/" + strconv.Itoa(fd))
	if errors.Is(p.err, unix.ENOENT) {
		p.err = unix.EBADF
	}
	return p
}

// named returns the place that a link in /proc names, without its kind.
func (b *broker) named(link string) place {
	seen, err := readLink(unix.AT_FDCWD, link)
	switch {
	case err != nil:
		return place{err: err}
	case !path.IsAbs(seen):
		return place{nameless: link} // a pipe or a socket
	}
	if b.Brokering != nil {
		if held, ok := b.heldAt(seen); ok {
			return b.placeAt(path.Join(b.Root, held.String()))
		}
	}
	p := b.placeAt(path.Clean(seen))
	if !strings.HasSuffix(seen, deletedSuffix) {
		return p
	}
	var open unix.Stat_t
	if p.err = unix.Stat(link, &open); p.err != nil || !p.inside || open.Nlink == 0 {
		p.nameless = link
		return p
	}
	for _, candidate := range []domain.RelativePath{p.path, b.linked.get(open.Ino)} {
		var named unix.Stat_t
		if b.at(candidate, "", func(dir int, name string) error { return unix.Fstatat(dir, name, &named, unix.AT_SYMLINK_NOFOLLOW) }) == nil && named.Ino == open.Ino {
			return b.placeAt(path.Join(b.Root, candidate.String()))
		}
	}
	p.err = unix.ENOENT // it lives on under a name that is not known, and cannot be judged
	return p
}

// opened is named with the kind.
func (b *broker) opened(n *notification, link string) place {
	p := b.named(link)
	if p.err == nil && p.nameless == "" {
		p.kind, _, p.err = b.look(n, p, true)
	}
	return p
}

func readLink(dir int, name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, buffer[:])
	return string(buffer[:max(n, 0)]), err
}
