package osfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const enterFlags = unix.O_PATH | unix.O_DIRECTORY

// canOpenBeneath tries openat2, which kernels before 5.6 lack and some containers block.
func canOpenBeneath(root int) bool {
	fd, err := openBeneath(root, ".", enterFlags, 0)
	if err == nil {
		directory(fd).close()
	}
	return err == nil
}

func openBeneath(root int, path string, flags int, mode uint32) (fd int, err error) {
	how := unix.OpenHow{
		Flags:   uint64(flags | unix.O_CLOEXEC),
		Mode:    uint64(mode),
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	}
	err = uninterrupted(func() error {
		fd, err = unix.Openat2(root, path, &how)
		return err
	})
	if errors.Is(err, unix.EXDEV) {
		err = errLink // a directory on the way was moved out of the root meanwhile
	}
	return fd, err
}

func renameExclusive(source int, name string, destination int, newName string) error {
	return unix.Renameat2(source, name, destination, newName, unix.RENAME_NOREPLACE)
}

// CloneTo implements port.Cloner.
func (f *file) CloneTo(descriptor uintptr) error {
	return f.reader.use(func(fd int) error { return unix.IoctlFileClone(int(descriptor), fd) })
}

func entryOf(stat *unix.Stat_t) domain.Entry {
	return newEntry(stat.Mode, stat.Size, stat.Nlink > 1, stampOf(stat))
}

// statFully is stat with the creation time, where the kernel and the file system have one.
func (d directory) statFully(name string) (domain.Entry, error) {
	var stat unix.Statx_t
	err := unix.Statx(int(d), name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat)
	if errors.Is(err, unix.ENOENT) {
		return domain.Entry{}, errMissing
	}
	if err != nil {
		return d.stat(name)
	}
	nano := func(t unix.StatxTimestamp) int64 { return t.Sec*int64(time.Second) + int64(t.Nsec) }
	stamp := domain.Stamp{Inode: stat.Ino, Modified: nano(stat.Mtime), Changed: nano(stat.Ctime)}
	entry := newEntry(uint32(stat.Mode), int64(stat.Size), stat.Nlink > 1, stamp)
	if stat.Mask&unix.STATX_BTIME != 0 && stat.Btime.Sec != 0 {
		entry.Created = time.Unix(0, nano(stat.Btime))
	}
	return entry, nil
}

// The layout of struct linux_dirent64.
const (
	direntLength = 16
	direntType   = 18
	direntName   = 19
)

func readNames(fd int) ([]listed, error) {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	var names []listed
	for {
		size, err := unix.Getdents(fd, buffer[:])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || size == 0 {
			return names, err
		}
		for records := buffer[:size]; len(records) > 0; records = records[binary.NativeEndian.Uint16(records[direntLength:]):] {
			name := records[direntName:]
			name = name[:bytes.IndexByte(name, 0)]
			if string(name) != "." && string(name) != ".." {
				names = append(names, listed{string(name), direntKind(records[direntType])})
			}
		}
	}
}

func direntKind(kind byte) domain.Kind {
	switch kind {
	case unix.DT_REG:
		return domain.File
	case unix.DT_DIR:
		return domain.Directory
	case unix.DT_LNK:
		return domain.Link
	case unix.DT_UNKNOWN:
		return domain.Missing
	}
	return domain.Special
}

// chmod works on a handle, because before Linux 6.6 no call takes a name and leaves a link alone.
func (d *driver) chmod(p domain.RelativePath, mode fs.FileMode) error {
	fd, err := d.open(p, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if entry, _ := describeDescriptor(fd); entry.Kind == domain.Link {
		return errLink
	}
	if unix.Fchmodat(fd, "", systemMode(mode), unix.AT_EMPTY_PATH) == nil {
		return nil
	}
	return uninterrupted(func() error { return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), systemMode(mode)) })
}

// mayBeAlias spots what a mounted FAT, SMB or WSL drive could take for another name: a short name,
// or a trailing dot or space. Another case is left as it is, since the rules that deny ignore case.
func mayBeAlias(path string) bool {
	for i := 1; i < len(path); i++ {
		if path[i-1] == '~' && '0' <= path[i] && path[i] <= '9' || path[i] == '/' && (path[i-1] == '.' || path[i-1] == ' ') {
			return true
		}
	}
	return path != "." && (strings.HasSuffix(path, ".") || strings.HasSuffix(path, " "))
}

func (d *driver) isStoredName(p domain.RelativePath) bool { return !mayBeAlias(p.Name()) }

func storedPath(_ int, path string) string { return path }
