package porttest

import (
	"io"
	"io/fs"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// disk is a file system under test, with steps that must succeed.
type disk struct {
	*require.Assertions
	port.FileSystem
	t *testing.T
}

func newDisk(t *testing.T, files port.FileSystem) disk { return disk{require.New(t), files, t} }

func at(path string) domain.RelativePath {
	p, err := domain.NewRelativePath(path)
	if err != nil {
		panic(err)
	}
	return p
}

func (d disk) mkdirAll(dir domain.RelativePath) {
	d.t.Helper()
	for step := range dir.Descent() {
		if d.stat(step.String()).Kind == domain.Missing {
			d.NoError(d.Mkdir(step))
		}
	}
}

func (d disk) create(path, content string) error {
	_, err := d.Create(at(path), strings.NewReader(content), port.Attributes{Mode: 0o644})
	return err
}

func (d disk) put(path, content string) {
	d.t.Helper()
	d.mkdirAll(at(path).Parent())
	d.NoError(d.create(path, content))
}

// link skips the test on Windows, if this user or this emulator cannot make links.
func (d disk) link(path, target string) {
	d.t.Helper()
	d.mkdirAll(at(path).Parent())
	err := d.Symlink(at(path), target)
	if runtime.GOOS == "windows" && (err != nil || d.stat(path).Kind != domain.Link) {
		d.t.Skip("needs symbolic links")
	}
	d.NoError(err)
}

func (d disk) stat(path string) domain.Entry {
	d.t.Helper()
	entry, err := d.Stat(at(path))
	d.NoError(err)
	return entry
}

func (d disk) read(path string) string {
	d.t.Helper()
	file, err := d.Open(at(path))
	d.NoError(err)
	defer file.Close()
	content, err := io.ReadAll(io.NewSectionReader(file, 0, file.Entry().Size))
	d.NoError(err)
	return string(content)
}

// fails requires an error with this code whose message holds no host path.
func (d disk) fails(code domain.Code, err error, about ...any) {
	d.t.Helper()
	d.ErrorIs(err, code, about...)
	d.NotContains(err.Error(), d.Root(), about...)
}

// hasMode compares only what Windows keeps of a mode, when on Windows.
func (d disk) hasMode(mode fs.FileMode, path string) {
	d.t.Helper()
	kept := ^fs.FileMode(0)
	if runtime.GOOS == "windows" {
		kept = 0o200
	}
	d.Equal(mode&kept, d.stat(path).Mode&kept)
}

func errorOf[T any](_ T, err error) error { return err }
