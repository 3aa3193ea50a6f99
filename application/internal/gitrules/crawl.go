package gitrules

import (
	"path"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/gitconfig"
)

// These are git's and the kernel's own limits.
const (
	maxIncludeDepth = 10
	maxLinks        = 40
)

// crawl follows what one repository refers to, as git would. Whatever leaves the root is out of a door's reach, and is dropped.
type crawl struct {
	files port.FileReader
	user  User

	referents
	existing []domain.Entry
	tree     domain.RelativePath // the work tree
	included disk.PathSet
}

func (r *Referents) newCrawl() *crawl { return &crawl{files: r.files, user: r.user} }

func (c *crawl) workTree(dir domain.RelativePath) {
	marker, _ := c.files.Stat(dir.Child(directory))
	if marker.Kind == domain.Link {
		marker, _ = c.follow(dir, directory)
	}
	c.tree = dir
	switch marker.Kind {
	case domain.Directory:
		c.repository(marker.Path)
	case domain.File:
		c.pointer(dir.Child(directory), c.content(marker.Path))
	}
}

func (c *crawl) pointer(file domain.RelativePath, content []byte) {
	c.tree = file.Parent()
	if dir, ok := c.followPointer(file, content); ok {
		c.repository(dir)
	}
}

func (c *crawl) followPointer(file domain.RelativePath, content []byte) (domain.RelativePath, bool) {
	text, ok := pointerText(file, content)
	if !ok {
		return domain.RelativePath{}, false
	}
	target, ok := c.follow(file.Parent(), text)
	return target.Path, ok
}

func (c *crawl) repository(dir domain.RelativePath) {
	c.settingsFile(dir, "config.worktree", 0)
	if shared, ok := c.obeyed(dir, "commondir"); ok && shared.Kind == domain.File {
		if dir, ok = c.followPointer(dir.Child("commondir"), c.content(shared.Path)); !ok {
			return
		}
	} else if isLinkedWorkTree(dir) {
		dir = dir.Parent().Parent() // git writes that pointer last
	}
	for _, content := range c.user.Settings {
		c.settings(domain.RelativePath{}, content, maxIncludeDepth)
	}
	c.settingsFile(dir, "config", 0)
	c.hooks(dir, "hooks")
}

// userIncludes finds the files in the root that the person's own settings include.
func (c *crawl) userIncludes() {
	for _, content := range c.user.Settings {
		entries, _ := gitconfig.Parse(content)
		for _, e := range entries {
			if name := c.expand(e.Value); gitconfig.IsInclude(e.Key) && path.IsAbs(name) {
				c.settingsFile(domain.RelativePath{}, name, 1)
			}
		}
	}
}

func (c *crawl) settingsFile(dir domain.RelativePath, name string, depth int) {
	file, ok := c.obeyed(dir, name)
	if !ok || file.Kind != domain.File || c.included[file.Path] {
		return
	}
	add(&c.included, file.Path)
	// An include is relative to where the file was named, even if that is a link.
	if named, ok := c.follow(dir, path.Dir(name)); ok {
		c.settings(named.Path, c.content(file.Path), depth)
	}
}

func (c *crawl) settings(dir domain.RelativePath, content []byte, depth int) {
	entries, _ := gitconfig.Parse(content) // git obeys nothing in a file that does not parse
	for _, e := range entries {
		switch name := c.expand(e.Value); {
		case name == "":
		case gitconfig.IsInclude(e.Key) && depth < maxIncludeDepth: // on any condition, since a branch or a remote can change
			c.settingsFile(dir, name, depth+1)
		case e.Key == "core.hookspath":
			c.hooks(c.tree, name)
		case e.Key == "core.fsmonitor" && strings.Contains(name, "/"):
			program, _, _ := strings.Cut(name, " ")
			c.obeyed(c.tree, program)
		case e.Key == "core.worktree":
			c.follow(dir, name)
		}
	}
}

func (c *crawl) hooks(from domain.RelativePath, name string) {
	dir, ok := c.follow(from, name)
	if !ok {
		return
	}
	if c.tree.Within(dir.Path) { // the whole project cannot be protected
		for _, hook := range hookNames {
			c.obeyed(dir.Path, hook)
		}
		return
	}
	c.protect(dir)
	entries, _ := c.files.Names(dir.Path)
	for _, entry := range entries {
		if entry.Kind == domain.Link {
			c.obeyed(dir.Path, entry.Path.Name())
		}
	}
}

// obeyed protects the file that a name leads to, whether or not it exists yet.
func (c *crawl) obeyed(dir domain.RelativePath, name string) (domain.Entry, bool) {
	entry, ok := c.follow(dir, name)
	if ok && entry.Kind != domain.Directory {
		c.protect(entry)
	}
	return entry, ok
}

// protect leaves out what its name protects, and a command may write as far as it is harmless.
func (c *crawl) protect(entry domain.Entry) {
	if IsPlumbing(entry.Path) || entry.Path.Name() == "hooks" && domain.IsGitDir(entry.Path.Parent()) {
		return
	}
	add(&c.trees, entry.Path.Folded())
	if entry.Kind != domain.Missing {
		c.existing = append(c.existing, entry)
	}
}

// follow resolves a name from dir, and notes every path on the way. It reports false if the name leaves the root.
func (c *crawl) follow(dir domain.RelativePath, name string) (domain.Entry, bool) {
	at := domain.Entry{Path: dir, Kind: domain.Directory}
	for links := 0; name != "" && links <= maxLinks; {
		if at.Path.IsRoot() && (name == ".." || strings.HasPrefix(name, "../")) {
			name = path.Join(c.files.Root(), name) // it may come back in
		}
		if path.IsAbs(name) {
			inside, err := c.files.Locate(path.Clean(name))
			if err != nil {
				return at, false
			}
			at, name = domain.Entry{Kind: domain.Directory}, inside.String()
		}
		var step string
		step, name, _ = strings.Cut(name, "/")
		switch name = strings.TrimLeft(name, "/"); step {
		case ".":
		case "..":
			at = domain.Entry{Path: at.Path.Parent(), Kind: domain.Directory}
		default:
			next := at.Path.Child(step)
			add(&c.ways, next.Folded())
			at, _ = c.files.Stat(next)
			if at.Path = next; at.Kind == domain.Link {
				target, _ := c.files.ReadLink(next)
				at, name = domain.Entry{Path: next.Parent(), Kind: domain.Directory}, target+"/"+name
				links++
			}
		}
	}
	return at, name == ""
}

func (c *crawl) expand(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return c.user.Home + "/" + rest
	}
	return name
}

func (c *crawl) content(file domain.RelativePath) []byte {
	content, _ := disk.Head(c.files, file, gitconfig.MaxBytes) // git could not read it either
	return content
}

// add makes the set on first use, since most directories hold no repository.
func add(set *disk.PathSet, path domain.RelativePath) {
	if *set == nil {
		*set = disk.PathSet{}
	}
	(*set)[path] = true
}
