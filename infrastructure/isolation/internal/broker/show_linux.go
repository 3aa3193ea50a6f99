//go:build amd64 || arm64

package broker

import (
	"bytes"
	"encoding/binary"
	"path"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// The calls that read. Each continues unless it is about a held path, so the broker never reads the root for a process.

const standInPrefix = ".mcp-held-"

// standIns are empty directories in the process's own temporary directory, one for each directory that is only held.
// A descriptor of the host's would lead out of the sandbox by "..".
type standIns struct {
	names map[domain.RelativePath]string
	paths map[string]domain.RelativePath
}

// heldAt returns the path for which something at this place stands in.
func (b *broker) heldAt(seen string) (domain.RelativePath, bool) {
	if p, ok := b.standIns.paths[seen]; ok {
		return p, true
	}
	return b.Brokering.Held.PathOf(seen)
}

// standInFor returns the parent, for release, and the name of a held directory's stand-in.
func (b *broker) standInFor(n *notification, held port.StandIn) (dir int, name string, err error) {
	s, p := &b.standIns, held.Path
	if s.names == nil {
		s.names, s.paths = map[domain.RelativePath]string{}, map[string]domain.RelativePath{}
	}
	if s.names[p] == "" {
		s.names[p] = path.Join(b.Temporary, standInPrefix+strconv.Itoa(len(s.names)))
		s.paths[s.names[p]] = p
	}
	var stat unix.Stat_t
	if err := unix.Lstat(held.Location, &stat); err != nil {
		return -1, "", err
	}
	if dir, name, err = b.parentOf(n, place{seen: s.names[p]}); err == nil {
		_ = unix.Mkdirat(dir, name, 0o700) // it may be there
		if handle, err := openHandle(dir, name, unix.O_DIRECTORY, unix.RESOLVE_BENEATH); err == nil {
			_ = unix.Chmod(handlePath(handle), stat.Mode&0o777|0o500)
			rawfd.Close(handle)
		}
	}
	return dir, name, err
}

// mayBeHeld resolves a path only if it could be a held one, and otherwise returns a place outside the root.
func (b *broker) mayBeHeld(n *notification, dir int, address uint64, mode linkMode) place {
	if b.Brokering.Held.IsEmpty() {
		return place{}
	}
	name, err := n.text(address)
	if err != nil || !b.Brokering.Held.HasName(path.Base(strings.TrimSuffix(name, "/."))) {
		return place{}
	}
	return b.resolve(n, dir, name, mode)
}

// onHeld answers a call on what stands in for a place, if anything does.
func (b *broker) onHeld(n *notification, p place, answer func(dir int, name string) reply) reply {
	standIn, isHeld := b.standInAt(p)
	switch {
	case !isHeld || p.err != nil:
		return proceed
	case standIn.Kind == domain.Missing:
		return failed(unix.ENOENT)
	case standIn.Kind != domain.Directory && p.slash:
		return failed(unix.ENOTDIR)
	case standIn.Kind != domain.Directory:
		return answer(unix.AT_FDCWD, standIn.Location)
	case b.at(p.path, "", func(dir int, name string) error { return withHandle(dir, name+"/.", func(int) error { return nil }) }) == nil:
		return proceed // only its mode is held
	}
	dir, name, err := b.standInFor(n, standIn)
	if err != nil {
		return failed(err)
	}
	defer b.release(dir)
	return answer(dir, name)
}

func (b *broker) openToRead(n *notification, p place, r request) reply {
	return b.onHeld(n, p, func(dir int, name string) reply {
		flags := int(r.flags&(unix.O_DIRECTORY|unix.O_NONBLOCK)) | unix.O_NOFOLLOW | unix.O_CLOEXEC
		if p.kind == unix.S_IFDIR {
			flags |= unix.O_DIRECTORY // the process can change its stand-ins
		}
		return r.handOver(unix.Openat(dir, name, flags, 0))
	})
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

func (b *broker) statAt(n *notification) reply {
	p := b.mayBeHeld(n, n.int(0), n.args[1], linkModeOf(n.args[3]))
	return b.onHeld(n, p, func(dir int, name string) reply {
		var stat unix.Stat_t
		if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return failed(err)
		}
		return failed(b.deliver(n, n.args[2], bytesOf(&stat)))
	})
}

func (b *broker) statx(n *notification) reply {
	p := b.mayBeHeld(n, n.int(0), n.args[1], linkModeOf(n.args[2]))
	return b.onHeld(n, p, func(dir int, name string) reply {
		var stat unix.Statx_t
		if err := unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW, n.int(3), &stat); err != nil {
			return failed(err)
		}
		return failed(b.deliver(n, n.args[4], bytesOf(&stat)))
	})
}

func (b *broker) readlinkAt(n *notification) reply {
	return b.onHeld(n, b.mayBeHeld(n, n.int(0), n.args[1], noFollow), func(dir int, name string) reply {
		target, err := readLink(dir, name)
		if err != nil || n.int(3) <= 0 {
			return failed(unix.EINVAL)
		}
		target = target[:min(len(target), n.int(3))]
		return reply{value: int64(len(target)), err: b.deliver(n, n.args[2], []byte(target))}
	})
}

// noExtended answers that a held version has no extended attributes.
func noExtended(none reply) func(*broker, *notification) reply {
	return func(b *broker, n *notification) reply {
		return b.onHeld(n, b.mayBeHeld(n, unix.AT_FDCWD, n.args[0], noFollow), func(int, string) reply { return none })
	}
}

// The layout of struct linux_dirent64.
const (
	direntLength  = 16
	direntType    = 18
	direntName    = 19
	longestDirent = direntName + unix.NAME_MAX + 8
)

// list reads a directory through the process's own descriptor, leaves out the entries that are held, and puts their held versions first.
func (b *broker) list(n *notification) reply {
	const largest = 1 << 20
	if b.Brokering.Held.IsEmpty() {
		return proceed
	}
	p, room := b.descriptor(n, n.int(0)), min(n.int(2), largest)
	var standIns []port.StandIn
	if p.inside {
		standIns = b.Brokering.Held.In(p.path)
	}
	if len(standIns) == 0 || room < longestDirent {
		return proceed
	}
	dir, err := b.borrow(n, n.int(0))
	if err != nil {
		return proceed
	}
	defer rawfd.Close(dir)
	key := [2]int{statusNumber(n.proc(), "Tgid", 10), n.int(0)} // any thread may go on with a listing
	entries := b.leftovers.get(key)
	if position, _ := unix.Seek(dir, 0, unix.SEEK_CUR); position == 0 {
		entries = direntsOf(standIns)
	}
	// It always reads something, so that the next call is not taken for a first one.
	for buffer, read := make([]byte, room), false; !read || len(entries) == 0; read = true {
		size, err := unix.Getdents(dir, buffer)
		if err != nil {
			return failed(err)
		} else if size == 0 {
			break
		}
		entries = appendUnheld(entries, buffer[:size], standIns)
	}
	size := 0
	for size < len(entries) && size+lengthOf(entries[size:]) <= room {
		size += lengthOf(entries[size:])
	}
	if b.leftovers.forget(key); size < len(entries) {
		b.leftovers.put(key, bytes.Clone(entries[size:])) // without all that was read before them
	}
	return reply{value: int64(size), err: b.deliver(n, n.args[1], entries[:size])}
}

func lengthOf(dirent []byte) int { return int(binary.NativeEndian.Uint16(dirent[direntLength:])) }

func appendUnheld(entries, read []byte, standIns []port.StandIn) []byte {
	for ; len(read) > 0; read = read[lengthOf(read):] {
		name, _, _ := bytes.Cut(read[direntName:], []byte{0})
		if !slices.ContainsFunc(standIns, func(s port.StandIn) bool { return s.Path.Name() == string(name) }) {
			entries = append(entries, read[:lengthOf(read)]...)
		}
	}
	return entries
}

func direntsOf(standIns []port.StandIn) (entries []byte) {
	for _, standIn := range standIns {
		var stat unix.Stat_t
		if standIn.Kind == domain.Missing || unix.Lstat(standIn.Location, &stat) != nil {
			continue
		}
		dirent := make([]byte, (direntName+len(standIn.Path.Name())+8)&^7)
		binary.NativeEndian.PutUint64(dirent, stat.Ino)
		binary.NativeEndian.PutUint16(dirent[direntLength:], uint16(len(dirent)))
		dirent[direntType] = byte(stat.Mode >> 12)
		copy(dirent[direntName:], standIn.Path.Name())
		entries = append(entries, dirent...)
	}
	return entries
}
