//go:build amd64 || arm64

package broker

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"path"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// The calls that make, remove and rename entries. A name such as "." continues, for the kernel to refuse in its own way.

// makeEntry is for the calls that make an entry and return nothing.
func (b *broker) makeEntry(n *notification, p place, call port.FileCall, act func(dir int, name string) error) reply {
	switch {
	case p.inside && p.err != nil:
		return failed(p.err)
	case !p.isEntry():
		return proceed
	case p.slash && p.kind == 0 && call.Kind != domain.Directory:
		return failed(unix.ENOENT)
	}
	call.Op, call.Path = cmp.Or(call.Op, port.MakeEntry), p.path
	return failed(b.mediate(n, call, func(places port.Places) error { return b.at(p.path, places.Path, act) }))
}

// withUmask makes an entry that cannot be opened to be given its mode.
func (b *broker) withUmask(n *notification, mode uint32, act func(dir int, name string, mode uint32) error) func(int, string) error {
	return func(dir int, name string) error {
		mode, lost := b.umasks.apply(n, mode)
		if err := act(dir, name, mode); err != nil || lost == 0 {
			return err
		}
		_ = withHandle(dir, name, func(handle int) error { // a disk without modes refuses
			var stat unix.Stat_t
			return errors.Join(unix.Fstat(handle, &stat), unix.Chmod(handlePath(handle), stat.Mode&0o7777|lost))
		})
		return nil
	}
}

func (b *broker) mkdirAt(n *notification) reply {
	p := b.argument(n, n.int(0), n.args[1], noFollow)
	return b.makeEntry(n, p, port.FileCall{Kind: domain.Directory}, b.withUmask(n, uint32(n.args[2])&0o7777, unix.Mkdirat))
}

func (b *broker) mknodAt(n *notification) reply {
	b.mayGuess = false // it may make a file, as an open does
	p, mode := b.argument(n, n.int(0), n.args[1], noFollow), uint32(n.args[2])
	switch kind := mode & unix.S_IFMT; {
	case !p.isEntry() || p.err != nil || p.slash, kind == unix.S_IFIFO, kind == unix.S_IFSOCK:
		return b.makeEntry(n, p, port.FileCall{Kind: domain.Special}, b.withUmask(n, mode&0o777, func(dir int, name string, mode uint32) error {
			return unix.Mknodat(dir, name, kind|mode, 0)
		}))
	case kind == 0, kind == unix.S_IFREG:
		fd, err := b.openFile(n, p, request{unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL, mode & 0o7777}, nil)
		if err == nil {
			rawfd.Close(fd)
		}
		return failed(err)
	case kind == unix.S_IFCHR, kind == unix.S_IFBLK:
		return failed(unix.EPERM)
	}
	return proceed
}

func (b *broker) symlinkAt(n *notification) reply {
	target, err := n.text(n.args[0])
	if err != nil || target == "" {
		return proceed
	}
	p := b.argument(n, n.int(1), n.args[2], noFollow)
	return b.makeEntry(n, p, port.FileCall{Kind: domain.Link, Target: target}, func(dir int, name string) error { return unix.Symlinkat(target, dir, name) })
}

// bind gives the socket its absolute path where that fits, since programs read the name back to remove or to share it.
func (b *broker) bind(n *notification) reply {
	const family, longest = 2, len(unix.RawSockaddrUnix{}.Path)
	address, err := n.readAll(n.args[1], min(max(n.int(2), 0), family+longest))
	if err != nil || len(address) <= family || binary.NativeEndian.Uint16(address) != unix.AF_UNIX || address[family] == 0 {
		return proceed
	}
	given, _, _ := bytes.Cut(address[family:], []byte{0})
	b.mayGuess = false // the kernel would follow a link in the path that the socket is given
	p := b.resolve(n, unix.AT_FDCWD, string(given), noFollow)
	r := b.makeEntry(n, p, port.FileCall{Kind: domain.Special}, b.withUmask(n, 0o777, func(dir int, name string, mode uint32) error {
		socket, err := b.borrow(n, n.int(0))
		if err != nil {
			return err
		}
		defer rawfd.Close(socket)
		// No brokered run can put a link on that path meanwhile: the guard holds the root's lock.
		if name = path.Join(handlePath(dir), name); len(p.seen) < longest {
			name = p.seen
		}
		_ = unix.Fchmod(socket, mode) // the entry takes its mode from the socket
		return unix.Bind(socket, &unix.SockaddrUnix{Name: name})
	}))
	if errors.Is(r.err, domain.AlreadyExists) {
		r.err = unix.EADDRINUSE
	}
	return r
}

func (b *broker) unlinkAt(n *notification) reply {
	flags := n.int(2)
	p, call := b.argument(n, n.int(0), n.args[1], noFollow), port.FileCall{Op: port.RemoveFile}
	switch {
	case p.inside && p.err != nil:
		return failed(p.err)
	case !p.isEntry() || flags&^unix.AT_REMOVEDIR != 0:
		return proceed
	case p.slash && p.kind != 0 && p.kind != unix.S_IFDIR:
		return failed(unix.ENOTDIR)
	case flags != 0:
		call.Op = port.RemoveDirectory
	}
	call.Path = p.path
	return failed(b.mediate(n, call, func(places port.Places) error {
		return b.at(p.path, "", func(dir int, name string) error {
			if places.Keep == "" {
				return unix.Unlinkat(dir, name, flags)
			}
			return takeAway(dir, name, places.Keep)
		})
	}))
}

// takeAway removes a file by moving it to where it is kept. A directory that someone has just put in its place goes back.
func takeAway(dir int, name, keep string) error {
	if unix.Renameat(dir, name, unix.AT_FDCWD, keep) != nil {
		return unix.EXDEV // an unlink will then say what is wrong, if anything is
	}
	var stat unix.Stat_t
	if unix.Lstat(keep, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return cmp.Or(unix.Renameat2(unix.AT_FDCWD, keep, dir, name, unix.RENAME_NOREPLACE), error(unix.EISDIR))
	}
	return nil
}

// checkPair answers a call with two paths, unless both are entries in the root.
func checkPair(from, to place) (r reply, answered bool) {
	switch {
	case !from.inside && !to.inside, from.dots, to.dots:
		return proceed, true
	case from.err != nil || to.err != nil:
		return failed(cmp.Or(from.err, to.err)), true
	case !from.inside || !to.inside:
		return failed(unix.EXDEV), true
	case from.path.IsRoot() || to.path.IsRoot():
		return failed(unix.EBUSY), true
	}
	return reply{}, false
}

func (b *broker) atBoth(from, to domain.RelativePath, act func(fromDir int, fromName string, toDir int, toName string) error) error {
	return b.at(from, "", func(fromDir int, fromName string) error {
		return b.at(to, "", func(toDir int, toName string) error { return act(fromDir, fromName, toDir, toName) })
	})
}

func (b *broker) renameAt(n *notification) reply {
	flags := uint(uint32(n.args[4]))
	to := b.argument(n, n.int(2), n.args[3], noFollow)
	b.mayGuess = b.mayGuess && !to.slash // which makes the source's kind matter
	from := b.argument(n, n.int(0), n.args[1], noFollow)
	call := port.FileCall{Op: port.RenameEntry, From: from.path, Path: to.path, Exclusive: flags == unix.RENAME_NOREPLACE}
	if flags == unix.RENAME_EXCHANGE {
		call.Op = port.ExchangeEntries
	} else if flags != 0 && !call.Exclusive {
		return proceed
	}
	if r, answered := checkPair(from, to); answered {
		return r
	}
	if (from.slash || to.slash && flags != unix.RENAME_EXCHANGE) && from.kind != 0 && from.kind != unix.S_IFDIR && (!call.Exclusive || to.kind == 0) {
		return failed(unix.ENOTDIR)
	}
	return failed(b.mediate(n, call, func(places port.Places) error {
		return b.atBoth(from.path, to.path, func(fromDir int, fromName string, toDir int, toName string) error {
			if places.Keep != "" && unix.Linkat(toDir, toName, unix.AT_FDCWD, places.Keep, 0) != nil {
				return unix.EXDEV
			}
			err := error(unix.EINVAL)
			if places.New {
				err = unix.Renameat2(fromDir, fromName, toDir, toName, unix.RENAME_NOREPLACE)
			}
			if errors.Is(err, unix.EINVAL) { // which is also how a network disk refuses that flag
				err = unix.Renameat2(fromDir, fromName, toDir, toName, flags)
			}
			if err != nil && places.Keep != "" {
				_ = unix.Unlink(places.Keep)
			}
			return err
		})
	}))
}

func (b *broker) linkAt(n *notification) reply {
	flags := n.args[4]
	from, to := b.nameAt(n, n.int(0), n.args[1], flags, linkMode(flags&unix.AT_SYMLINK_FOLLOW != 0)), b.argument(n, n.int(2), n.args[3], noFollow)
	if uint32(flags)&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return proceed
	}
	if r, answered := checkPair(from, to); answered {
		return r
	}
	switch {
	case from.nameless != "":
		return b.giveName(n, from, to)
	case from.slash && from.kind != 0 && from.kind != unix.S_IFDIR:
		return failed(unix.ENOTDIR)
	}
	return b.makeEntry(n, to, port.FileCall{Op: port.LinkFile, From: from.path}, func(toDir int, toName string) error {
		return b.at(from.path, "", func(fromDir int, fromName string) error { return unix.Linkat(fromDir, fromName, toDir, toName, 0) })
	})
}

// giveName links a file that was made with O_TMPFILE.
func (b *broker) giveName(n *notification, from, to place) reply {
	handle, err := namelessHandle(from)
	if err != nil {
		return failed(err)
	}
	defer rawfd.Close(handle)
	return b.makeEntry(n, to, port.FileCall{Kind: domain.File}, func(dir int, name string) error {
		var stat unix.Stat_t
		err := unix.Linkat(unix.AT_FDCWD, handlePath(handle), dir, name, unix.AT_SYMLINK_FOLLOW)
		if err == nil && unix.Fstat(handle, &stat) == nil {
			b.linked.put(stat.Ino, to.path)
		}
		return err
	})
}
