//go:build amd64 || arm64

package broker

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

const setID = unix.S_ISUID | unix.S_ISGID

// request is what an open asks for.
type request struct {
	flags uint64
	mode  uint32
}

func (r request) has(flags uint64) bool { return r.flags&flags == flags }

func (r request) onlyReads() bool { return r.has(unix.O_PATH) || r.flags&writingFlags == 0 }

func (r request) linkMode() linkMode {
	return linkMode(!r.has(unix.O_NOFOLLOW) && !r.has(unix.O_CREAT|unix.O_EXCL))
}

func (r request) handOver(fd int, err error) reply {
	if err != nil {
		return failed(err)
	}
	return reply{value: int64(fd), handsOver: true, closeOnExec: r.has(unix.O_CLOEXEC)}
}

func (b *broker) openAt(n *notification) reply {
	r := request{uint64(uint32(n.args[2])), uint32(n.args[3]) & 0o7777}
	if r.onlyReads() {
		return b.openToRead(n, b.mayBeHeld(n, n.int(0), n.args[1], r.linkMode()), r)
	}
	b.mayGuess = false // the guard is told whether a file is there, and notes a new one before it is made
	return b.open(n, b.argument(n, n.int(0), n.args[1], r.linkMode()), r)
}

func (b *broker) openAt2(n *notification) reply {
	how, err := n.readAll(n.args[2], unix.SizeofOpenHow)
	if err != nil || n.args[3] < unix.SizeofOpenHow {
		return proceed
	}
	r := request{binary.NativeEndian.Uint64(how), uint32(binary.NativeEndian.Uint64(how[8:]))}
	limits := binary.NativeEndian.Uint64(how[16:])
	if r.onlyReads() {
		return b.openToRead(n, b.mayBeHeld(n, n.int(0), n.args[1], r.linkMode()), r)
	}
	// The kernel checks the arguments before it looks at the name.
	if _, err := unix.Openat2(-1, "", &unix.OpenHow{Flags: r.flags, Mode: binary.NativeEndian.Uint64(how[8:]), Resolve: limits}); err == unix.EINVAL {
		return failed(err)
	}
	name, err := n.text(n.args[1])
	if err != nil {
		return proceed
	}
	start := b.descriptor(n, n.int(0))
	b.mayGuess = false
	if limits&unix.RESOLVE_IN_ROOT != 0 && name != "" {
		name = "." + path.Clean("/"+name)
	}
	p := b.resolve(n, n.int(0), name, r.linkMode())
	escapes := path.IsAbs(name) || strings.HasPrefix(path.Clean(name)+"/", "../") || !hostpath.Within(p.seen, start.seen)
	switch {
	case !p.inside:
		return proceed
	case limits&unix.RESOLVE_NO_SYMLINKS != 0 && p.viaLinks:
		return failed(unix.ELOOP)
	case limits&(unix.RESOLVE_BENEATH|unix.RESOLVE_IN_ROOT) != 0 && escapes:
		return failed(unix.EXDEV)
	}
	return b.open(n, p, r)
}

func (b *broker) open(n *notification, p place, r request) reply {
	switch {
	case !p.inside, r.has(unix.O_CREAT | unix.O_DIRECTORY), p.dots && !r.has(temporaryFile):
		return proceed
	case p.err != nil:
		return failed(p.err)
	case p.nameless != "":
		return b.reopen(p, r)
	case r.has(temporaryFile):
		return b.openNameless(n, p, r)
	case p.slash && r.has(unix.O_CREAT):
		return failed(unix.EISDIR)
	case p.kind != 0 && r.has(unix.O_CREAT|unix.O_EXCL):
		// The guard says so, unless the path is none of the process's business.
	case (p.slash || r.has(unix.O_DIRECTORY)) && p.kind != 0 && p.kind != unix.S_IFDIR:
		return failed(unix.ENOTDIR)
	case p.kind == unix.S_IFLNK:
		return failed(unix.ELOOP)
	case p.kind != 0 && r.flags&(unix.O_ACCMODE|unix.O_TRUNC) == 0 && p.kind != unix.S_IFDIR:
		return b.openToRead(n, p, r) // there is nothing to create
	case p.kind == unix.S_IFIFO:
		return b.openFIFO(n, p, r)
	case p.kind == unix.S_IFSOCK:
		return failed(unix.ENXIO)
	case p.kind == unix.S_IFCHR, p.kind == unix.S_IFBLK:
		return failed(unix.EACCES)
	}
	return r.handOver(b.openFile(n, p, r, func(int) error { return nil }))
}

// openFile opens a regular file, and does the rest of the call on it while the guard still looks on.
func (b *broker) openFile(n *notification, p place, r request, rest func(fd int) error) (fd int, err error) {
	call := port.FileCall{
		Op: port.OpenFile, Path: p.path, Creates: r.has(unix.O_CREAT), Exclusive: r.has(unix.O_CREAT | unix.O_EXCL),
		Truncates: r.has(unix.O_TRUNC), Appends: r.has(unix.O_APPEND), Reads: r.flags&unix.O_ACCMODE != unix.O_WRONLY,
		Absent: p.kind == 0, SetsID: p.kind == 0 && r.mode&setID != 0,
	}
	fd = -1
	err = b.mediate(n, call, func(places port.Places) (err error) {
		if places.New {
			fd, err = b.create(n, p.path, places.Path, request{r.flags | unix.O_CREAT | unix.O_EXCL, r.mode})
		} else {
			err = b.at(p.path, places.Path, func(dir int, name string) (err error) {
				if fd, err = openRegular(dir, name, r.flags&^(unix.O_CREAT|unix.O_EXCL)); err != nil {
					return err
				}
				return rest(fd)
			})
		}
		var stat unix.Stat_t
		if err == nil && unix.Fstat(fd, &stat) == nil {
			b.given.add(&stat, r.flags)
			if places.Created != nil {
				*places.Created = domain.Entry{Kind: domain.File, Mode: fs.FileMode(stat.Mode).Perm(), Stamp: domain.Stamp{Inode: stat.Ino}}
			}
		}
		return err
	})
	if err != nil {
		rawfd.Close(fd)
	}
	return fd, err
}

// knownFlags are those that openat heeds. It passes over any other, which openat2 would refuse.
const knownFlags = writingFlags | unix.O_EXCL | unix.O_DIRECTORY | unix.O_NOCTTY | unix.O_APPEND | unix.O_NONBLOCK | unix.O_SYNC | unix.O_ASYNC | unix.O_DIRECT | unix.O_NOATIME

// create makes a file where the guard wants it: as a held copy, or else in the root.
func (b *broker) create(n *notification, p domain.RelativePath, held string, r request) (fd int, err error) {
	mode, lost := b.umasks.apply(n, r.mode&^setID)
	flags := r.flags&knownFlags | unix.O_NOFOLLOW | unix.O_CLOEXEC
	if held != "" {
		fd, err = unix.Open(held, int(flags), mode)
	} else {
		fd, err = unix.Openat2(b.root, p.String(), &unix.OpenHow{Flags: flags, Mode: uint64(mode), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
	}
	if err == nil && lost != 0 {
		_ = unix.Fchmod(fd, mode) // a disk without modes refuses
	}
	return fd, err
}

// openRegular neither waits for nor hands on anything else that someone has just put in a file's place.
func openRegular(dir int, name string, flags uint64) (int, error) {
	fd, err := unix.Openat(dir, name, int(flags)|unix.O_NOFOLLOW|unix.O_CLOEXEC|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
	if err != nil {
		return -1, err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(fd, &stat); err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = unix.EBUSY
	}
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, int(flags))
	}
	if err != nil {
		rawfd.Close(fd)
		return -1, err
	}
	return fd, nil
}

// openNameless makes a file that is in no directory. The guard hears of it if it is ever given a name.
func (b *broker) openNameless(n *notification, p place, r request) reply {
	fd := -1
	err := b.mediate(n, port.FileCall{Op: port.CheckWrite, Path: p.path}, func(places port.Places) (err error) {
		fd, err = b.create(n, p.path, places.Path, r)
		return err
	})
	return r.handOver(fd, err)
}

// reopen opens a file that has no name, so that no rule binds it.
func (b *broker) reopen(p place, r request) reply {
	handle, err := namelessHandle(p)
	if err != nil {
		return failed(err)
	}
	defer rawfd.Close(handle)
	return r.handOver(unix.Open(handlePath(handle), int(r.flags&^unix.O_NOFOLLOW)|unix.O_CLOEXEC, 0))
}

// namelessHandle checks on the handle itself, since the process may have changed its descriptor since it was looked at.
func namelessHandle(p place) (int, error) {
	handle, err := unix.Open(p.nameless, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	var stat unix.Stat_t
	if seen, _ := readLink(unix.AT_FDCWD, handlePath(handle)); seen != p.seen || unix.Fstat(handle, &stat) != nil || stat.Nlink > 0 || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		rawfd.Close(handle)
		return -1, unix.ENOENT
	}
	return handle, nil
}

// openFIFO waits for a reader on the side, so that other calls are answered meanwhile.
func (b *broker) openFIFO(n *notification, p place, r request) reply {
	const maxWaiters = 64 // each takes a thread
	if b.waiters.Load() >= maxWaiters {
		return failed(unix.ENFILE)
	}
	handle := -1
	err := b.mediate(n, port.FileCall{Op: port.CheckWrite, Path: p.path}, func(port.Places) error {
		return b.at(p.path, "", func(dir int, name string) (err error) {
			var stat unix.Stat_t
			if handle, err = openHandle(dir, name, unix.O_NOFOLLOW, 0); err == nil && (unix.Fstat(handle, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO) {
				err = unix.EBUSY
			}
			return err
		})
	})
	if err != nil {
		rawfd.Close(handle)
		return failed(err)
	}
	b.waiters.Add(1)
	b.waiting.Go(func() {
		defer b.waiters.Add(-1)
		defer rawfd.Close(handle)
		fd, err := -1, actAsCommand()
		flags := int(r.flags &^ (unix.O_CREAT | unix.O_NOFOLLOW))
		for pause := 100 * time.Microsecond; err == nil; pause = min(2*pause, 10*time.Millisecond) {
			if fd, err = unix.Open(handlePath(handle), flags|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); !errors.Is(err, unix.ENXIO) || r.has(unix.O_NONBLOCK) {
				break
			}
			time.Sleep(pause)
			err = b.checkWaiting(n)
		}
		if err == nil {
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags)
		}
		b.send(n, r.handOver(fd, err), &pin{})
	})
	return reply{later: true}
}

func (b *broker) truncate(n *notification) reply {
	p, length := b.argument(n, unix.AT_FDCWD, n.args[0], follow), int64(n.args[1])
	switch {
	case !p.inside || p.nameless != "" || length < 0 || p.kind != 0 && (p.kind != unix.S_IFREG || p.slash):
		return proceed // to be refused for what it is
	case p.err != nil:
		return failed(p.err)
	}
	r := request{flags: unix.O_WRONLY}
	if length == 0 {
		r.flags |= unix.O_TRUNC
	}
	fd, err := b.openFile(n, p, r, func(fd int) error { return unix.Ftruncate(fd, length) })
	if err == nil {
		rawfd.Close(fd)
	}
	return failed(err)
}
