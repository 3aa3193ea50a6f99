//go:build linux || darwin

package osfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// driver opens paths beneath the root's descriptor and follows no link. Where the kernel cannot
// promise that for a whole path, it opens one name at a time.
type driver struct {
	root     descriptor
	stepwise bool
}

// descriptor is a file descriptor that cannot be used after Close, when its number may be another file's.
type descriptor struct {
	mu sync.RWMutex
	fd int // -1 once closed
}

func (d *descriptor) use(act func(fd int) error) error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if d.fd < 0 {
		return errClosed
	}
	return act(d.fd)
}

func (d *descriptor) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	fd := d.fd
	if d.fd = -1; fd < 0 {
		return nil
	}
	return unix.Close(fd)
}

// openDriver also returns the root's path as the disk spells it.
func openDriver(root string) (*driver, string, error) {
	// Going through "." tries the right to enter as well as the right to list.
	fd, err := openAt(unix.AT_FDCWD, root+"/.", unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, "", err
	}
	return &driver{root: descriptor{fd: fd}, stepwise: !canOpenBeneath(fd)}, storedPath(fd, root), nil
}

func (d *driver) close() error { return d.root.Close() }

func (d *driver) open(p domain.RelativePath, flags int, mode uint32) (fd int, err error) {
	err = d.root.use(func(root int) error {
		if !d.stepwise {
			fd, err = openBeneath(root, p.String(), flags, mode)
		}
		if d.stepwise || errors.Is(err, unix.ENAMETOOLONG) {
			fd, err = openStepwise(root, p.String(), flags, mode)
		}
		return err
	})
	return fd, err
}

func openStepwise(root int, path string, flags int, mode uint32) (int, error) {
	for dir := root; ; {
		name, rest, more := strings.Cut(path, "/")
		stepFlags := flags
		if more {
			stepFlags = enterFlags
		}
		fd, err := openAt(dir, name, stepFlags, mode)
		if errors.Is(err, unix.ENOTDIR) {
			// O_DIRECTORY says the same of a link as of a file.
			if entry, _ := directory(dir).stat(name); entry.Kind != domain.File && entry.Kind != domain.Special {
				err = errLink
			}
		}
		if dir != root {
			directory(dir).close()
		}
		if err != nil || !more {
			return fd, err
		}
		dir, path = fd, rest
	}
}

func openAt(dir int, name string, flags int, mode uint32) (fd int, err error) {
	err = uninterrupted(func() error {
		fd, err = unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
		return err
	})
	return fd, err
}

// uninterrupted repeats a call that one of the runtime's signals cut short, as happens on FUSE and CIFS.
func uninterrupted(call func() error) error {
	for {
		if err := call(); err == nil || !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (d *driver) enter(p domain.RelativePath) (directory, error) {
	fd, err := d.open(p, enterFlags, 0)
	return directory(fd), err
}

func (d *driver) stat(p domain.RelativePath) (entry domain.Entry, err error) {
	describe := func(dir int) error {
		entry, err = directory(dir).statFully(lastName(p))
		return err
	}
	if p.Parent().IsRoot() {
		err = d.root.use(describe)
		return entry, err
	}
	dir, err := d.enter(p.Parent())
	if err != nil {
		return entry, err
	}
	defer dir.close()
	err = describe(int(dir))
	return entry, err
}

// list returns a directory's names, and the directory itself for describing them.
func (d *driver) list(p domain.RelativePath) (directory, []listed, error) {
	fd, err := d.open(p, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return 0, nil, err
	}
	names, err := readNames(fd)
	if err != nil {
		directory(fd).close()
	}
	return directory(fd), names, err
}

// storedName returns the name under which p's directory lists it.
func (d *driver) storedName(p domain.RelativePath) (string, error) {
	if d.isStoredName(p) {
		return p.Name(), nil
	}
	wanted, err := d.stat(p)
	if err != nil {
		return "", err
	}
	dir, names, err := d.list(p.Parent())
	if err != nil {
		return "", err
	}
	defer dir.close()
	return pickName(p.Name(), names, func(name string) bool {
		entry, err := dir.stat(name)
		return err == nil && entry.Stamp.Inode == wanted.Stamp.Inode
	})
}

// pickName chooses among the names of one file: the one asked for, else one that differs from it
// only in case or normalisation, else any.
func pickName(asked string, names []listed, isSameFile func(name string) bool) (string, error) {
	key := domain.LookAlikeKey(asked)
	for _, fits := range []func(string) bool{
		func(name string) bool { return name == asked },
		func(name string) bool { return strings.EqualFold(domain.LookAlikeKey(name), key) && isSameFile(name) },
		isSameFile,
	} {
		for _, item := range names {
			if fits(item.name) {
				return item.name, nil
			}
		}
	}
	return "", errLink
}

// harmless keeps an open from waiting on a FIFO or adopting a terminal.
const harmless = unix.O_NONBLOCK | unix.O_NOCTTY

// reader is a bare descriptor: an os.File would cost two more system calls for every file searched.
type reader = descriptor

func (d *driver) openToRead(p domain.RelativePath) (*reader, domain.Entry, error) {
	fd, err := d.open(p, unix.O_RDONLY|harmless, 0)
	if err != nil {
		return nil, domain.Entry{}, err
	}
	entry, err := describeDescriptor(fd)
	if err != nil {
		_ = unix.Close(fd)
		return nil, entry, err
	}
	return &reader{fd: fd}, entry, nil
}

func (d *descriptor) ReadAt(buffer []byte, offset int64) (total int, err error) {
	err = d.use(func(fd int) error {
		for total < len(buffer) {
			n, err := unix.Pread(fd, buffer[total:], offset+int64(total))
			switch {
			case n > 0:
				total += n
			case err == nil:
				return io.EOF
			case !errors.Is(err, unix.EINTR):
				return err
			}
		}
		return nil
	})
	return total, err
}

func (d *driver) create(p domain.RelativePath, mode fs.FileMode) (*os.File, error) {
	return d.openFile(p, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
}

func (d *driver) openToAppend(p domain.RelativePath) (*os.File, error) {
	return d.openFile(p, unix.O_WRONLY|unix.O_APPEND|harmless, 0)
}

func (d *driver) openFile(p domain.RelativePath, flags int, mode fs.FileMode) (*os.File, error) {
	fd, err := d.open(p, flags, uint32(mode.Perm()))
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), p.String()), nil
}

func (d *driver) syncDir(p domain.RelativePath) error {
	dir, err := d.openFile(p, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err = dir.Sync(); errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil // this file system has nothing to sync for a directory
	}
	return err
}
