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

// survey follows what one repository refers to, as git would. Whatever leaves the root is out of a door's reach, and is dropped.
type survey struct {
	files port.FileReader
	user  User

	referents
	existing []domain.Entry
	tree     domain.RelativePath // the work tree
	included disk.PathSet
}

func (r *Referents) newSurvey() *survey { return &survey{files: r.files, user: r.user} }

func (s *survey) workTree(dir domain.RelativePath) {
	marker, _ := s.files.Stat(dir.Child(directory))
	if marker.Kind == domain.Link {
		marker, _ = s.follow(dir, directory)
	}
	switch s.tree = dir; marker.Kind {
	case domain.Directory:
		s.repository(marker.Path)
	case domain.File:
		s.pointer(dir.Child(directory), s.content(marker.Path))
	}
}

func (s *survey) pointer(file domain.RelativePath, content []byte) {
	s.tree = file.Parent()
	if dir, ok := s.followPointer(file, content); ok {
		s.repository(dir)
	}
}

func (s *survey) followPointer(file domain.RelativePath, content []byte) (domain.RelativePath, bool) {
	text, ok := pointerText(file, content)
	if !ok {
		return domain.RelativePath{}, false
	}
	target, ok := s.follow(file.Parent(), text)
	return target.Path, ok
}

func (s *survey) repository(dir domain.RelativePath) {
	s.settingsFile(dir, "config.worktree", 0)
	if shared, ok := s.obeyed(dir, "commondir"); ok && shared.Kind == domain.File {
		if dir, ok = s.followPointer(dir.Child("commondir"), s.content(shared.Path)); !ok {
			return
		}
	} else if isLinkedWorkTree(dir) {
		dir = dir.Parent().Parent() // git writes that pointer last
	}
	for _, content := range s.user.Settings {
		s.settings(domain.RelativePath{}, content, maxIncludeDepth)
	}
	s.settingsFile(dir, "config", 0)
	s.hooks(dir, "hooks")
}

// userIncludes finds the files in the root that the person's own settings include.
func (s *survey) userIncludes() {
	for _, content := range s.user.Settings {
		entries, _ := gitconfig.Parse(content)
		for _, e := range entries {
			if name := s.expand(e.Value); gitconfig.IsInclude(e.Key) && path.IsAbs(name) {
				s.settingsFile(domain.RelativePath{}, name, 1)
			}
		}
	}
}

func (s *survey) settingsFile(dir domain.RelativePath, name string, depth int) {
	file, ok := s.obeyed(dir, name)
	if !ok || file.Kind != domain.File || s.included[file.Path] {
		return
	}
	add(&s.included, file.Path)
	// An include is relative to where the file was named, even if that is a link.
	if named, ok := s.follow(dir, path.Dir(name)); ok {
		s.settings(named.Path, s.content(file.Path), depth)
	}
}

func (s *survey) settings(dir domain.RelativePath, content []byte, depth int) {
	entries, _ := gitconfig.Parse(content) // git obeys nothing in a file that does not parse
	for _, e := range entries {
		switch name := s.expand(e.Value); {
		case name == "":
		case gitconfig.IsInclude(e.Key) && depth < maxIncludeDepth: // on any condition, since a branch or a remote can change
			s.settingsFile(dir, name, depth+1)
		case e.Key == "core.hookspath":
			s.hooks(s.tree, name)
		case e.Key == "core.fsmonitor" && strings.Contains(name, "/"):
			program, _, _ := strings.Cut(name, " ")
			s.obeyed(s.tree, program)
		case e.Key == "core.worktree":
			s.follow(dir, name)
		}
	}
}

func (s *survey) hooks(from domain.RelativePath, name string) {
	dir, ok := s.follow(from, name)
	if !ok {
		return
	}
	if s.tree.Within(dir.Path) { // the whole project cannot be protected
		for _, hook := range hookNames {
			s.obeyed(dir.Path, hook)
		}
		return
	}
	s.protect(dir)
	entries, _ := s.files.Names(dir.Path)
	for _, entry := range entries {
		if entry.Kind == domain.Link {
			s.obeyed(dir.Path, entry.Path.Name())
		}
	}
}

// obeyed protects the file that a name leads to, whether or not it exists yet.
func (s *survey) obeyed(dir domain.RelativePath, name string) (domain.Entry, bool) {
	entry, ok := s.follow(dir, name)
	if ok && entry.Kind != domain.Directory {
		s.protect(entry)
	}
	return entry, ok
}

// protect leaves out what its name protects, and a command may write as far as it is harmless.
func (s *survey) protect(entry domain.Entry) {
	if IsPlumbing(entry.Path) || entry.Path.Name() == "hooks" && domain.IsGitDir(entry.Path.Parent()) {
		return
	}
	add(&s.trees, entry.Path.Folded())
	if entry.Kind != domain.Missing {
		s.existing = append(s.existing, entry)
	}
}

// follow resolves a name from dir, and notes every path on the way. It reports false if the name leaves the root.
func (s *survey) follow(dir domain.RelativePath, name string) (domain.Entry, bool) {
	at := domain.Entry{Path: dir, Kind: domain.Directory}
	for links := 0; name != "" && links <= maxLinks; {
		if at.Path.IsRoot() && (name == ".." || strings.HasPrefix(name, "../")) {
			name = path.Join(s.files.Root(), name) // it may come back in
		}
		if path.IsAbs(name) {
			inside, err := s.files.Locate(path.Clean(name))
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
			add(&s.ways, next.Folded())
			at, _ = s.files.Stat(next)
			if at.Path = next; at.Kind == domain.Link {
				target, _ := s.files.ReadLink(next)
				at, name = domain.Entry{Path: next.Parent(), Kind: domain.Directory}, target+"/"+name
				links++
			}
		}
	}
	return at, name == ""
}

func (s *survey) expand(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return s.user.Home + "/" + rest
	}
	return name
}

func (s *survey) content(file domain.RelativePath) []byte {
	content, _ := disk.Head(s.files, file, gitconfig.MaxBytes) // git could not read it either
	return content
}

// add makes the set on first use, since most directories hold no repository.
func add(set *disk.PathSet, path domain.RelativePath) {
	if *set == nil {
		*set = disk.PathSet{}
	}
	(*set)[path] = true
}
