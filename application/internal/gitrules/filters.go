package gitrules

import (
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/gitconfig"
)

// WritesToRead reports whether the repository around dir has LFS or is a partial clone.
func WritesToRead(files port.FileReader, dir domain.RelativePath) bool {
	for ; ; dir = dir.Parent() {
		repository := dir.Child(directory)
		if entry, _ := files.Stat(repository); entry.Kind == domain.Directory {
			if lfs, _ := files.Stat(repository.Child("lfs")); lfs.Kind == domain.Directory {
				return true
			}
			settings, _ := disk.Head(files, repository.Child("config"), gitconfig.MaxBytes)
			return strings.Contains(strings.ToLower(string(settings)), "promisor")
		}
		if dir.IsRoot() {
			return false
		}
	}
}
