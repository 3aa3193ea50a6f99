package gitrules

import (
	"maps"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// maxSearched bounds the directories that are listed to find repositories which name paths outside their own work tree.
const maxSearched = 1000

// User is what the person's own git brings to every repository.
type User struct {
	Home     string   // for paths that start with a tilde
	Settings [][]byte // the content of their settings files
}

// Referents knows the paths that git on the host runs or obeys because something refers to them: core.hooksPath,
// an include, a linked hook, a pointer. No name tells those, so it reads the repositories. It is safe for concurrent use.
type Referents struct {
	files port.FileReader
	user  User
	skip  func(dir domain.RelativePath) bool

	mu       sync.Mutex
	searched bool
	byDir    map[domain.RelativePath]referents // of the repository whose work tree is there; they last until Expire
	reaching disk.PathSet                      // work trees whose repositories name something outside them
}

// referents is the folded paths that one repository refers to.
type referents struct {
	trees disk.PathSet // run or obeyed, with all beneath
	ways  disk.PathSet // on the way to those, so that a link there would lead git elsewhere
}

func (r referents) covers(folded domain.RelativePath, kind domain.Kind) bool {
	return len(r.trees) > 0 && r.trees.Covers(folded) || kind == domain.Link && r.ways[folded]
}

// NewReferents does no I/O. skip says which directories are not worth searching for repositories.
func NewReferents(files port.FileReader, user User, skip func(dir domain.RelativePath) bool) *Referents {
	return &Referents{files: files, user: user, skip: skip, byDir: map[domain.RelativePath]referents{}, reaching: disk.PathSet{}}
}

// Expire makes later answers reflect the disk as it is from now on.
func (r *Referents) Expire() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.byDir)
}

// Prepare does the search that the first question would otherwise wait for.
func (r *Referents) Prepare() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.search()
}

// Covers reports whether writing an entry of this kind at path would change what git on the host runs or obeys.
func (r *Referents) Covers(path domain.RelativePath, kind domain.Kind) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.search()
	folded := path.Folded()
	return r.anyCovers(path, func(found referents) bool { return found.covers(folded, kind) }) ||
		kind == domain.Directory && IsDirectory(folded) && r.wouldActivateAsRepository(path)
}

// NeedsOpen reports whether a directory must stay open to its owner, since what git refers to could not be found otherwise.
func (r *Referents) NeedsOpen(dir domain.RelativePath) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.search()
	folded := dir.Folded()
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.reaching)), func(workTree domain.RelativePath) bool { return workTree.Within(dir) }) ||
		r.anyCovers(dir, func(found referents) bool { return len(found.trees) > 0 && (found.ways[folded] || IsDirectory(folded)) })
}

// wouldActivateAsRepository reports whether the person's own settings would bring existing files into force in a new repository.
func (r *Referents) wouldActivateAsRepository(dir domain.RelativePath) bool {
	if entry, _ := r.files.Stat(dir); entry.Kind != domain.Missing || len(r.user.Settings) == 0 {
		return false
	}
	c := r.newCrawl()
	c.tree = dir.Parent()
	c.repository(dir)
	return r.activates(c)
}

// activates reports whether a crawl has found something in its work tree that anyone could have written until now.
func (r *Referents) activates(c *crawl) bool {
	return slices.ContainsFunc(c.existing, func(entry domain.Entry) bool {
		isCovered := r.anyCovers(entry.Path, func(found referents) bool { return found.covers(entry.Path.Folded(), entry.Kind) })
		return entry.Path.Within(c.tree) && !IsInternal(entry.Path) && !isCovered
	})
}

// anyCovers asks the repositories above a path, and those that reach outside their work trees.
func (r *Referents) anyCovers(path domain.RelativePath, covers func(referents) bool) bool {
	for dir := path; !dir.IsRoot(); {
		if dir = dir.Parent(); covers(r.of(dir)) {
			return true
		}
	}
	for dir := range r.reaching {
		if covers(r.of(dir)) {
			return true
		}
	}
	return false
}

// Existing returns the entries that the repositories in these work trees, and those known to reach further, refer to.
func (r *Referents) Existing(workTrees []domain.RelativePath) (entries []domain.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.search()
	for _, dir := range slices.AppendSeq(workTrees, maps.Keys(r.reaching)) {
		entries = append(entries, r.read(dir).existing...)
	}
	return entries
}

// WouldActivate reports whether a ".git" file with this content would make git run or obey something that is already beside it.
func (r *Referents) WouldActivate(pointer domain.RelativePath, content []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.search()
	c := r.newCrawl()
	c.pointer(pointer, content)
	return r.activates(c)
}

func (r *Referents) of(dir domain.RelativePath) referents {
	found, known := r.byDir[dir]
	if known {
		return found
	}
	found = r.read(dir).referents
	r.byDir[dir] = found
	delete(r.reaching, dir)
	inside := dir.Folded()
	for tree := range found.trees {
		if !tree.Within(inside) {
			r.reaching[dir] = true
		}
	}
	return found
}

func (r *Referents) read(dir domain.RelativePath) *crawl {
	c := r.newCrawl()
	if dir.IsRoot() {
		c.userIncludes()
	}
	c.workTree(dir)
	return c
}

// search reads the repositories nearest to the top, once. Any other is read when a path in its work tree is judged.
func (r *Referents) search() {
	if r.searched {
		return
	}
	r.searched = true
	queue := []domain.RelativePath{{}}
	for i := 0; i < len(queue); i++ {
		entries, _ := r.files.Names(queue[i]) // git could not use what cannot be listed either
		for _, entry := range entries {
			if IsDirectory(entry.Path) {
				r.of(queue[i])
			} else if entry.Kind == domain.Directory && len(queue) < maxSearched && !r.skip(entry.Path) {
				queue = append(queue, entry.Path)
			}
		}
	}
}
