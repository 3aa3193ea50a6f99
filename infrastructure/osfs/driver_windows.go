package osfs

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// driver opens paths beneath the root's handle, one name at a time, and follows no link or junction.
// It uses the native calls, to which "NUL" and "a." are ordinary names rather than a device and an alias.
type driver struct {
	path string
	root *os.File
	// links reads and makes links, which takes more than one native call.
	links *os.Root
}

// openDriver also returns the root's path as the disk spells it.
func openDriver(root string) (*driver, string, error) {
	links, err := os.OpenRoot(root)
	if err != nil {
		return nil, "", err
	}
	top, err := links.Open(".")
	if err != nil {
		_ = links.Close()
		return nil, "", err
	}
	root = storedPath(windows.Handle(top.Fd()), root)
	return &driver{path: root, root: top, links: links}, root, nil
}

func (d *driver) close() error {
	_ = d.root.Close() // it was only read, and may be closed already
	return d.links.Close()
}

func (d *driver) open(p domain.RelativePath, how opening) (handle windows.Handle, err error) {
	if !p.Parent().IsRoot() {
		dir, err := d.enter(p.Parent())
		if err != nil {
			return 0, err
		}
		defer dir.close()
		return openAt(dir.handle, p.Name(), how)
	}
	root, err := d.root.SyscallConn()
	if err != nil || root.Control(func(root uintptr) { handle, err = openAt(windows.Handle(root), lastName(p), how) }) != nil {
		return 0, errClosed
	}
	return handle, err
}

func (d *driver) openDirectory(p domain.RelativePath, access uint32) (windows.Handle, error) {
	return d.open(p, opening{access: access, options: windows.FILE_DIRECTORY_FILE})
}

func (d *driver) enter(p domain.RelativePath) (directory, error) {
	handle, err := d.openDirectory(p, windows.FILE_TRAVERSE)
	return directory{handle, p, d.links}, err
}

func (d *driver) stat(p domain.RelativePath) (domain.Entry, error) {
	handle, err := d.open(p, itself(0))
	if err != nil {
		return domain.Entry{}, err
	}
	defer release(handle)
	return describeHandle(handle)
}

// list returns a directory's names, and the directory itself for describing them.
func (d *driver) list(p domain.RelativePath) (directory, []listed, error) {
	dir, err := d.enter(p)
	if err != nil {
		return dir, nil, err
	}
	handle, err := openAt(dir.handle, ".", opening{access: windows.FILE_GENERIC_READ, options: windows.FILE_DIRECTORY_FILE})
	var names []listed
	if err == nil {
		listing := os.NewFile(uintptr(handle), filepath.Join(d.path, p.String()))
		defer listing.Close()
		names, err = readNamesOf(listing)
	}
	if err != nil {
		dir.close()
	}
	return dir, names, err
}

// storedName returns the long name, in its own case, under which p's directory lists it.
func (d *driver) storedName(p domain.RelativePath) (string, error) {
	if _, err := d.stat(p); err != nil {
		return "", err // which also keeps wildcards and links out of the search
	}
	pattern, err := windows.UTF16PtrFromString(extendedPath(filepath.Join(d.path, p.String())))
	if err != nil {
		return "", err
	}
	var found windows.Win32finddata
	search, err := windows.FindFirstFile(pattern, &found)
	if faultOf(err) == errMissing {
		return "", errLink // it was there a moment ago, and to call it missing would let an alias stand
	}
	if err != nil {
		return "", err
	}
	defer windows.FindClose(search)
	return windows.UTF16ToString(found.FileName[:]), nil
}

type reader = os.File

func (d *driver) openToRead(p domain.RelativePath) (*reader, domain.Entry, error) {
	f, err := d.openFile(p, opening{access: windows.FILE_GENERIC_READ})
	if err != nil {
		return nil, domain.Entry{}, err
	}
	entry, err := describeFile(f)
	if err != nil {
		_ = f.Close()
	}
	return f, entry, err
}

func (d *driver) create(p domain.RelativePath, mode fs.FileMode) (*os.File, error) {
	how := opening{
		access:  windows.FILE_GENERIC_WRITE,
		options: windows.FILE_NON_DIRECTORY_FILE | windows.FILE_OPEN_REPARSE_POINT,
		create:  true,
	}
	if mode&0o200 == 0 {
		how.attributes = windows.FILE_ATTRIBUTE_READONLY
	}
	f, err := d.openFile(p, how)
	if faultOf(err) == errDirectory {
		err = errExists
	}
	return f, err
}

func (d *driver) openToAppend(p domain.RelativePath) (*os.File, error) {
	f, err := d.openFile(p, opening{access: windows.FILE_GENERIC_WRITE, options: windows.FILE_NON_DIRECTORY_FILE})
	if err != nil {
		return nil, err
	}
	if _, err = f.Seek(0, io.SeekEnd); err != nil {
		_ = f.Close()
	}
	return f, err
}

func (d *driver) openFile(p domain.RelativePath, how opening) (f *os.File, err error) {
	err = patiently(func() error {
		handle, err := d.open(p, how)
		if err == nil {
			f = os.NewFile(uintptr(handle), p.String())
		}
		return err
	})
	return f, err
}

// chmod sets the one mode that Windows has: whether a file is read-only.
func (d *driver) chmod(p domain.RelativePath, mode fs.FileMode) error {
	handle, err := d.open(p, opening{access: windows.FILE_WRITE_ATTRIBUTES})
	if err != nil {
		return err
	}
	defer release(handle)
	return setReadOnly(handle, mode&0o200 == 0)
}

func (d *driver) syncDir(p domain.RelativePath) error {
	handle, err := d.openDirectory(p, windows.FILE_APPEND_DATA)
	if faultOf(err) == errDenied {
		return nil // then nothing was changed in it either
	}
	if err != nil {
		return err
	}
	_ = windows.FlushFileBuffers(handle) // only some file systems do this for a directory
	return windows.CloseHandle(handle)
}
