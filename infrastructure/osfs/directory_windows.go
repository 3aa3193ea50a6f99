package osfs

import (
	"errors"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// directory is an open directory. Its methods take single names and act on a link itself.
type directory struct {
	handle windows.Handle
	path   domain.RelativePath
	links  *os.Root
}

func (d directory) close() { release(d.handle) }

// release closes a handle through which no data was written, so there is no failure to report.
func release(handle windows.Handle) { _ = windows.CloseHandle(handle) }

// opening says how to open a name.
type opening struct {
	access, options, attributes uint32
	create                      bool
}

// itself opens a link rather than refuse it.
func itself(access uint32) opening {
	return opening{access: access, options: windows.FILE_OPEN_REPARSE_POINT}
}

// openAt shares everything, so that what the sandbox reads can still be replaced or removed.
func openAt(dir windows.Handle, name string, how opening) (handle windows.Handle, err error) {
	if err := checkName(name); err != nil {
		return 0, err
	}
	if name == "." {
		name = ""
	}
	object := windows.OBJECT_ATTRIBUTES{RootDirectory: dir, Attributes: windows.OBJ_CASE_INSENSITIVE}
	object.Length = uint32(unsafe.Sizeof(object))
	if object.ObjectName, err = windows.NewNTUnicodeString(name); err != nil {
		return 0, errName
	}
	if how.options&windows.FILE_OPEN_REPARSE_POINT == 0 {
		object.Attributes |= windows.OBJ_DONT_REPARSE
	}
	disposition := uint32(windows.FILE_OPEN)
	if how.create {
		disposition = windows.FILE_CREATE
	}
	err = windows.NtCreateFile(&handle, how.access|windows.FILE_READ_ATTRIBUTES|windows.SYNCHRONIZE, &object,
		&windows.IO_STATUS_BLOCK{}, nil, how.attributes,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE, disposition,
		how.options|windows.FILE_SYNCHRONOUS_IO_NONALERT|windows.FILE_OPEN_FOR_BACKUP_INTENT, 0, 0)
	if errors.Is(err, windows.STATUS_NOT_A_DIRECTORY) {
		// A link to a file is no directory either, but it is for Resolve to follow.
		if entry, _ := (directory{handle: dir}).stat(name); entry.Kind == domain.Link {
			return 0, errLink
		}
	}
	return handle, fromStatus(err)
}

// with opens a name for as long as act takes.
func (d directory) with(name string, how opening, act func(windows.Handle) error) error {
	handle, err := openAt(d.handle, name, how)
	if err != nil {
		return err
	}
	defer release(handle)
	return fromStatus(act(handle))
}

// patiently outwaits a virus scanner or an indexer, which hold a new file for a moment.
func patiently(try func() error) error {
	for pause := time.Millisecond; ; pause *= 2 {
		if err := try(); faultOf(err) != errBusy || pause > time.Second/2 {
			return err
		}
		time.Sleep(pause)
	}
}

func (d directory) stat(name string) (entry domain.Entry, err error) {
	err = d.with(name, itself(0), func(handle windows.Handle) error {
		entry, err = describeHandle(handle)
		return err
	})
	return entry, err
}

func (d directory) readLink(name string) (string, error) {
	entry, err := d.stat(name)
	if err != nil {
		return "", err
	}
	if entry.Kind != domain.Link {
		return "", errMissing
	}
	return d.links.Readlink(d.path.Child(name).String())
}

func (d directory) symlink(name, target string) error {
	if _, err := d.stat(name); faultOf(err) != errMissing {
		return errors.Join(err, errExists)
	}
	return d.links.Symlink(filepath.FromSlash(target), d.path.Child(name).String())
}

func (d directory) checkWritable(name string) error {
	err := d.with(name, opening{access: windows.FILE_WRITE_DATA}, func(windows.Handle) error { return nil })
	if faultOf(err) == errBusy {
		return nil // the right is there, and the file may be free by the time it is written
	}
	return err
}

func (d directory) mkdir(name string) error {
	how := opening{access: windows.FILE_LIST_DIRECTORY, options: windows.FILE_DIRECTORY_FILE | windows.FILE_OPEN_REPARSE_POINT, create: true}
	return d.with(name, how, func(windows.Handle) error { return nil })
}

// Information classes that x/sys does not name.
const (
	fileLinkInformation     = 11
	fileRenameInformationEx = 65
)

// setName sends FILE_RENAME_INFORMATION or FILE_LINK_INFORMATION, which are laid out alike.
func setName(handle windows.Handle, class, flags uint32, destination directory, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if name == "." {
		return errExists
	}
	info := struct {
		flags     uint32
		directory windows.Handle
		length    uint32
		name      [windows.MAX_PATH]uint16
	}{flags: flags, directory: destination.handle}
	wide, err := windows.UTF16FromString(name)
	if err != nil || len(wide) > len(info.name) {
		return errName
	}
	info.length = 2 * uint32(copy(info.name[:], wide)-1)
	return setInformation(handle, class, &info)
}

func setInformation[T any](handle windows.Handle, class uint32, info *T) error {
	return windows.NtSetInformationFile(handle, &windows.IO_STATUS_BLOCK{}, (*byte)(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info)), class)
}

// lacksPOSIXSemantics recognises how FAT, older network shares and Wine answer the newer calls.
func lacksPOSIXSemantics(err error) bool {
	status, _ := errors.AsType[windows.NTStatus](err)
	switch status {
	case windows.STATUS_INVALID_INFO_CLASS, windows.STATUS_INVALID_PARAMETER, windows.STATUS_NOT_SUPPORTED,
		windows.STATUS_NOT_IMPLEMENTED, windows.STATUS_INVALID_DEVICE_REQUEST:
		return true
	}
	return false
}

// hardLink asks for the right to delete, because a file that another program holds would keep its new name too.
func (d directory) hardLink(name string, destination directory, newName string) error {
	return d.with(name, itself(windows.FILE_WRITE_ATTRIBUTES|windows.DELETE), func(handle windows.Handle) error {
		return setName(handle, fileLinkInformation, 0, destination, newName)
	})
}

// withdraw opens a name in order to move or remove it.
func (d directory) withdraw(name string, act func(windows.Handle) error) error {
	return patiently(func() error { return d.with(name, itself(windows.DELETE), act) })
}

func (d directory) rename(name string, destination directory, newName string) error {
	return d.withdraw(name, func(handle windows.Handle) error {
		return setName(handle, windows.FileRenameInformation, 0, destination, newName)
	})
}

func (d directory) replace(name string, destination directory, newName string) error {
	old, _ := destination.stat(newName)
	if old.Kind == domain.Directory {
		return errDirectory
	}
	return d.withdraw(name, func(handle windows.Handle) error {
		const flags = windows.FILE_RENAME_REPLACE_IF_EXISTS | windows.FILE_RENAME_POSIX_SEMANTICS | windows.FILE_RENAME_IGNORE_READONLY_ATTRIBUTE
		err := setName(handle, fileRenameInformationEx, flags, destination, newName)
		if !lacksPOSIXSemantics(err) {
			return err
		}
		err = destination.whileWritable(newName, func() error {
			return setName(handle, windows.FileRenameInformation, windows.FILE_RENAME_REPLACE_IF_EXISTS, destination, newName)
		})
		if old.Kind != domain.Missing && errors.Is(err, windows.STATUS_ACCESS_DENIED) {
			return errBusy // the older call replaces no file that anyone has open
		}
		return err
	})
}

func (d directory) remove(name string) error {
	return d.withdraw(name, func(handle windows.Handle) error {
		flags := uint32(windows.FILE_DISPOSITION_DELETE | windows.FILE_DISPOSITION_POSIX_SEMANTICS | windows.FILE_DISPOSITION_IGNORE_READONLY_ATTRIBUTE)
		if err := setInformation(handle, windows.FileDispositionInformationEx, &flags); !lacksPOSIXSemantics(err) {
			return err
		}
		return d.whileWritable(name, func() error { return setInformation(handle, windows.FileDispositionInformation, new(true)) })
	})
}

// whileWritable lifts the read-only mark, which stops the older calls, and puts it back if act fails.
func (d directory) whileWritable(name string, act func() error) error {
	mark := func(readOnly bool) error {
		return d.with(name, itself(windows.FILE_WRITE_ATTRIBUTES), func(handle windows.Handle) error { return setReadOnly(handle, readOnly) })
	}
	if entry, _ := d.stat(name); entry.Kind != domain.File || entry.Mode&0o200 != 0 || mark(false) != nil {
		return act()
	}
	err := act()
	if err != nil {
		_ = mark(true)
	}
	return err
}
