//go:build !linux

package osfs

import (
	"io/fs"
	"os"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// readNamesOf leaves the kind of anything unusual, such as a junction, for a stat to find.
func readNamesOf(dir *os.File) ([]listed, error) {
	entries, err := dir.ReadDir(-1)
	names := make([]listed, len(entries))
	for i, entry := range entries {
		names[i].name = entry.Name()
		switch entry.Type() {
		case 0:
			names[i].kind = domain.File
		case fs.ModeDir:
			names[i].kind = domain.Directory
		}
	}
	return names, err
}
