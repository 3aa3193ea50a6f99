package osfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const enterFlags = unix.O_RDONLY | unix.O_DIRECTORY

func canOpenBeneath(int) bool { return false }

func openBeneath(int, string, int, uint32) (int, error) { return -1, errors.ErrUnsupported }

func renameExclusive(source int, name string, destination int, newName string) error {
	return unix.RenameatxNp(source, name, destination, newName, unix.RENAME_EXCL)
}

func entryOf(stat *unix.Stat_t) domain.Entry {
	entry := newEntry(uint32(stat.Mode), stat.Size, stat.Nlink > 1, stampOf(stat))
	if stat.Btim.Sec > 0 {
		entry.Created = time.Unix(stat.Btim.Unix())
	}
	return entry
}

func (d directory) statFully(name string) (domain.Entry, error) { return d.stat(name) }

func readNames(fd int) ([]listed, error) {
	own, err := openAt(fd, ".", enterFlags, 0)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(own), ".")
	defer dir.Close()
	return readNamesOf(dir)
}

func (d *driver) chmod(p domain.RelativePath, mode fs.FileMode) error {
	dir, err := d.enter(p.Parent())
	if err != nil {
		return err
	}
	defer dir.close()
	if entry, _ := dir.stat(lastName(p)); entry.Kind == domain.Link {
		return errLink
	}
	return uninterrupted(func() error {
		return unix.Fchmodat(int(dir), lastName(p), systemMode(mode), unix.AT_SYMLINK_NOFOLLOW)
	})
}

// mayBeAlias is always true, since APFS and HFS+ ignore normalisation and, by default, case.
func mayBeAlias(string) bool { return true }

// isStoredName spares most calls a listing. For a file with several hard links the kernel may give
// any of its names, so a different answer settles nothing.
func (d *driver) isStoredName(p domain.RelativePath) bool {
	if entry, _ := d.stat(p); entry.Kind != domain.Directory && entry.Kind != domain.File {
		return false
	}
	fd, err := d.open(p, unix.O_EVTONLY|harmless, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return filepath.Base(storedPath(fd, "")) == p.Name()
}

// storedPath returns an open file's path as the disk spells it, or else fallback.
func storedPath(fd int, fallback string) string {
	buffer := new([unix.PathMax]byte)
	var pinner runtime.Pinner
	pinner.Pin(buffer) // its address travels as an int
	defer pinner.Unpin()
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(buffer)))); err != nil {
		return fallback
	}
	return unix.ByteSliceToString(buffer[:])
}
