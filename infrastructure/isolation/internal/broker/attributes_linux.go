//go:build amd64 || arm64

package broker

import (
	"encoding/binary"
	"io/fs"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// naming finds the file that a call's first arguments name.
type naming func(*broker, *notification) place

func byDescriptor(b *broker, n *notification) place {
	if n.int(0) == unix.AT_FDCWD {
		return place{err: unix.EBADF}
	}
	return b.descriptor(n, n.int(0))
}

func byPath(mode linkMode) naming {
	return func(b *broker, n *notification) place { return b.argument(n, unix.AT_FDCWD, n.args[0], mode) }
}

// byPathAt takes the position of the call's flags, or 0 if it has none.
func byPathAt(position int) naming {
	return func(b *broker, n *notification) place {
		var flags uint64
		if position != 0 {
			flags = uint64(uint32(n.args[position]))
		}
		if flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0 {
			return place{err: unix.EINVAL}
		}
		return b.nameAt(n, n.int(0), n.args[1], flags, linkModeOf(flags))
	}
}

func byPathOrDescriptor(position int) naming {
	return func(b *broker, n *notification) place {
		if n.args[1] == 0 && n.int(0) != unix.AT_FDCWD {
			return b.descriptor(n, n.int(0))
		}
		return byPathAt(position)(b, n)
	}
}

// nameAt is argument for a call that takes AT_EMPTY_PATH.
func (b *broker) nameAt(n *notification, dir int, address, flags uint64, mode linkMode) place {
	name, err := n.text(address)
	switch {
	case err != nil:
		return place{err: err}
	case name == "" && flags&unix.AT_EMPTY_PATH != 0:
		return b.descriptor(n, dir)
	}
	return b.resolve(n, dir, name, mode)
}

// alteration is a change to a file's attributes, with all its operands read.
type alteration struct {
	call   port.FileCall
	setID  bool // it asks for the setuid or setgid bit
	apply  func(handle int) error
	onOpen func(fd int) error // the same for an open file, where that is worth having
}

// change answers a call that alters attributes. It works on a handle, so that what was checked is what is changed.
func change(name naming, operands func(*notification) (alteration, error)) func(*broker, *notification) reply {
	return func(b *broker, n *notification) reply {
		a, err := operands(n)
		if err == nil && namesOpenFile(n) {
			if done, err := b.changeGiven(n, a); done {
				return failed(err)
			}
		}
		p := name(b, n)
		switch {
		// A descriptor from the broker is on a mount that is not read-only, and could be swapped in.
		case !p.inside && b.ReadOnlyMounts && !a.setID:
			return proceed
		case err != nil:
			return failed(err)
		case p.err != nil:
			return failed(p.err)
		case p.slash && p.kind != 0 && p.kind != unix.S_IFDIR:
			return failed(unix.ENOTDIR)
		case !p.inside:
			return failed(b.changeScratch(n, p, a))
		case p.nameless != "":
			handle, err := namelessHandle(p)
			if err != nil {
				return failed(err)
			}
			defer rawfd.Close(handle)
			return failed(a.apply(handle))
		}
		a.call.Path = p.path
		if a.setID {
			kind, _, _ := b.look(n, p, false)
			a.call.SetsID = kind == unix.S_IFREG
		}
		return failed(b.mediate(n, a.call, func(places port.Places) error {
			return b.at(p.path, places.Path, func(dir int, name string) error { return withHandle(dir, name, a.apply) })
		}))
	}
}

func namesOpenFile(n *notification) bool {
	return n.number == unix.SYS_FCHMOD || n.number == unix.SYS_FCHOWN || n.number == unix.SYS_UTIMENSAT && n.args[1] == 0 && n.int(3) == 0
}

// changeScratch is for a file outside the root, which must be in a directory that the process may write itself.
func (b *broker) changeScratch(n *notification, p place, a alteration) error {
	apply := func(handle int) error {
		seen, err := readLink(unix.AT_FDCWD, handlePath(handle))
		if err != nil || !slices.ContainsFunc(b.Scratch, func(dir string) bool { return hostpath.Within(seen, dir) }) || b.placeAt(seen).inside {
			return unix.EACCES
		}
		if err := b.checkWaiting(n); err != nil {
			return err
		}
		return a.apply(handle)
	}
	if p.nameless != "" {
		handle, err := unix.Open(p.nameless, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer rawfd.Close(handle)
		var stat unix.Stat_t
		if b.ReadOnlyMounts && (unix.Fstat(handle, &stat) != nil || stat.Nlink > 0) {
			return unix.EACCES // one of the standard streams may be a file in the host's /tmp
		}
		return apply(handle)
	}
	dir, name, err := b.parentOf(n, p)
	if err != nil {
		return err
	}
	defer b.release(dir)
	return withHandle(dir, name, apply)
}

func withHandle(dir int, name string, act func(handle int) error) error {
	handle, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer rawfd.Close(handle)
	return act(handle)
}

func handlePath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// modeAt leaves out the bits that would let others run a file as its owner. On a directory they only pass on the group.
func modeAt(position int) func(*notification) (alteration, error) {
	return func(n *notification) (alteration, error) {
		mode := uint32(n.args[position]) & 0o7777
		call := port.FileCall{Op: port.SetMode, Mode: fs.FileMode(mode).Perm()}
		return alteration{call, mode&setID != 0, func(handle int) error {
			var stat unix.Stat_t
			if mode&setID != 0 && unix.Fstat(handle, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
				return unix.Chmod(handlePath(handle), mode)
			}
			return unix.Chmod(handlePath(handle), mode&^setID)
		}, func(fd int) error { return unix.Fchmod(fd, mode) }}, nil
	}
}

func attribute(apply func(handle int) error) alteration {
	return alteration{call: port.FileCall{Op: port.SetAttribute}, apply: apply}
}

// eitherWay is for a call that takes an open file as well as a handle.
func eitherWay(apply func(fd int) error) alteration {
	a := attribute(apply)
	a.onOpen = apply
	return a
}

func ownerAt(position int) func(*notification) (alteration, error) {
	return func(n *notification) (alteration, error) {
		user, group := n.int(position), n.int(position+1)
		return eitherWay(func(handle int) error { return unix.Fchownat(handle, "", user, group, unix.AT_EMPTY_PATH) }), nil
	}
}

// timesAt is for two times in seconds, each followed by a fraction of so many nanoseconds, unless that is 0.
func timesAt(position int, fraction int64) func(*notification) (alteration, error) {
	return func(n *notification) (alteration, error) {
		var times []unix.Timespec // none is now
		if address := n.args[position]; address != 0 {
			size := 16
			if fraction == 0 {
				size = 8
			}
			data, err := n.readAll(address, 2*size)
			if err != nil {
				return alteration{}, err
			}
			for one := range slices.Chunk(data, size) {
				times = append(times, unix.Timespec{Sec: int64(binary.NativeEndian.Uint64(one)), Nsec: int64(binary.NativeEndian.Uint64(one[size-8:])) * fraction})
			}
		}
		return eitherWay(func(handle int) error { return unix.UtimesNanoAt(handle, "", times, unix.AT_EMPTY_PATH) }), nil
	}
}

func setExtended(n *notification) (alteration, error) {
	const largest = 64 << 10
	name, err := n.text(n.args[1])
	if err != nil {
		return alteration{}, err
	} else if n.args[3] > largest {
		return alteration{}, unix.E2BIG
	}
	value, err := n.readAll(n.args[2], int(n.args[3]))
	flags := n.int(4)
	a := attribute(func(handle int) error { return unix.Setxattr(handlePath(handle), name, value, flags) })
	if name == "system.posix_acl_access" {
		const ownersRights = 6 // the place of the first entry's, after a version and a tag
		if a.call.Op = port.SetMode; len(value) > ownersRights {
			a.call.Mode = fs.FileMode(value[ownersRights]&7) << 6
		}
	}
	return a, err
}

func removeExtended(n *notification) (alteration, error) {
	name, err := n.text(n.args[1])
	return attribute(func(handle int) error { return unix.Removexattr(handlePath(handle), name) }), err
}

// accessAt answers for the root as the broker would, since the process's own rights there always say no.
func (b *broker) accessAt(n *notification) reply {
	mode, flags := uint32(n.args[2]), n.args[3]
	links := linkModeOf(flags)
	check := func(handle int) error { return unix.Access(handlePath(handle), mode) }
	if mode&unix.W_OK == 0 {
		return b.onHeld(n, b.mayBeHeld(n, n.int(0), n.args[1], links), func(dir int, name string) reply { return failed(withHandle(dir, name, check)) })
	}
	switch p := b.nameAt(n, n.int(0), n.args[1], flags, links); {
	case !p.inside || p.nameless != "":
		return proceed
	case p.err != nil:
		return failed(p.err)
	case p.slash && p.kind != 0 && p.kind != unix.S_IFDIR:
		return failed(unix.ENOTDIR)
	default:
		return failed(b.mediate(n, port.FileCall{Op: port.CheckWrite, Path: p.path}, func(places port.Places) error {
			return b.at(p.path, places.Path, func(dir int, name string) error { return withHandle(dir, name, check) })
		}))
	}
}
