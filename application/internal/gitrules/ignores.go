package gitrules

import (
	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
)

// Ignores tells which files the ignore files in the root cover. It reads each once, so it suits one pass over many paths.
type Ignores struct {
	files   port.FileReader
	outer   func() ignore.Outer
	lists   map[domain.RelativePath]*ignore.List
	above   map[domain.RelativePath]domain.RelativePath // the Topmost of directories
	tops    map[domain.RelativePath]bool
	indexes map[domain.RelativePath]Staged
}

// NewIgnores does no I/O.
func NewIgnores(files port.FileReader, outer func() ignore.Outer) Ignores {
	return Ignores{
		files: files, outer: outer, lists: map[domain.RelativePath]*ignore.List{}, above: map[domain.RelativePath]domain.RelativePath{},
		tops: map[domain.RelativePath]bool{}, indexes: map[domain.RelativePath]Staged{},
	}
}

// Covers reports whether an ignore file names an entry, or a directory above it in the same work tree.
func (g Ignores) Covers(path domain.RelativePath, kind domain.Kind) bool {
	return !g.Topmost(path, kind).IsRoot()
}

// Topmost returns the highest such entry, and the root if there is none.
func (g Ignores) Topmost(path domain.RelativePath, kind domain.Kind) domain.RelativePath {
	if path.IsRoot() || IsInternal(path) {
		return domain.RelativePath{}
	}
	top, inCheckout := g.WorkTree(path)
	if dir := path.Parent(); dir != top {
		if _, known := g.above[dir]; !known {
			g.above[dir] = g.Topmost(dir, domain.Directory)
		}
		if !g.above[dir].IsRoot() {
			return g.above[dir]
		}
	}
	verdict := ignore.Unmatched
	for dir := path; verdict == ignore.Unmatched && dir != top; {
		if dir = dir.Parent(); g.listIn(dir) != nil {
			verdict = g.listIn(dir).Match(path.Rebase(dir, domain.RelativePath{}).String(), kind == domain.Directory)
		}
	}
	if verdict == ignore.Unmatched && !inCheckout {
		verdict = g.outer().Match(path.String(), kind == domain.Directory)
	}
	if verdict == ignore.Ignored {
		return path
	}
	return domain.RelativePath{}
}

// IsIgnored is Covers for a file that git does not track all the same. It may read the whole index.
func (g Ignores) IsIgnored(file domain.RelativePath) bool {
	if !g.Covers(file, domain.File) {
		return false
	}
	top, _ := g.WorkTree(file)
	if _, read := g.indexes[top]; !read {
		repository := top.Child(directory)
		data, _ := disk.Head(g.files, repository.Child("index"), MaxRecord) // without one, nothing is tracked
		g.indexes[top], _ = ParseIndex(data, IDSize(g.files, repository))
	}
	return !g.indexes[top].tracks(file.Rebase(top, domain.RelativePath{}).String())
}

// WorkTree returns the top of the innermost checkout that path lies in, or else the root and false.
func (g Ignores) WorkTree(path domain.RelativePath) (top domain.RelativePath, found bool) {
	for top = path.Parent(); ; top = top.Parent() {
		if _, known := g.tops[top]; !known {
			g.tops[top] = IsTop(g.files, top)
		}
		if g.tops[top] || top.IsRoot() {
			return top, g.tops[top]
		}
	}
}

// IsTop reports whether a directory is the top of a work tree. In a submodule or a linked one, .git is a file.
func IsTop(files port.FileReader, dir domain.RelativePath) bool {
	git, _ := files.Stat(dir.Child(directory))
	return git.Kind != domain.Missing
}

// listIn returns nil for a directory without patterns, which most are.
func (g Ignores) listIn(dir domain.RelativePath) *ignore.List {
	list, known := g.lists[dir]
	if !known {
		var private []byte
		if g.tops[dir] {
			private, _ = disk.Head(g.files, ExcludeFile(dir), MaxSettings)
		}
		if shared, _ := disk.Head(g.files, IgnoreFile(dir), MaxSettings); len(private)+len(shared) > 0 {
			list = ignore.Parse(append(append(private, '\n'), shared...))
		}
		g.lists[dir] = list
	}
	return list
}
