package osfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const maxLinks = 40 // as many as Linux follows

// stat describes p itself, under the spelling that the disk has for it.
func (s *PathSandbox) stat(p domain.RelativePath) (domain.Entry, error) {
	entry, err := s.driver.stat(p)
	if isAbsent(err) {
		entry, err = domain.Entry{}, nil
	}
	entry.Path = p
	if err == nil && mayBeAlias(p.String()) {
		entry.Path, err = s.respell(p)
	}
	if err != nil {
		return domain.Entry{}, explain(err, p)
	}
	return entry, nil
}

// isAbsent counts a name that cannot exist here as missing, so that callers answer alike on every system.
func isAbsent(err error) bool {
	known := faultOf(err)
	return known == errMissing || known == errName
}

// respell replaces names that only reach an entry, by another case or as a short name, with its own.
// Rules are written for the latter.
func (s *PathSandbox) respell(p domain.RelativePath) (domain.RelativePath, error) {
	var stored domain.RelativePath
	for step := range p.Descent() {
		name, err := s.driver.storedName(stored.Child(step.Name()))
		if isAbsent(err) {
			return p.Rebase(step.Parent(), stored), nil
		}
		if err != nil {
			return p, err
		}
		stored = stored.Child(name)
	}
	return stored, nil
}

// resolve follows every link in p. Most paths hold none, and cost one stat.
func (s *PathSandbox) resolve(p domain.RelativePath) (domain.Entry, error) {
	entry, err := s.stat(p)
	if entry.Kind == domain.Link || errors.Is(err, errLink) {
		return s.follow(p.String(), strconv.Quote(p.String()))
	}
	return entry, err
}

// walk is a path being followed one name at a time.
type walk struct {
	*PathSandbox
	ahead   []string
	inside  domain.RelativePath // where the walk stands, unless it is outside
	outside string              // the host directory where it stands; empty when inside
	links   int
	strayed bool // it has followed a link that lies outside
}

// follow walks a host path, or one that starts at the root. subject is what errors call it.
func (s *PathSandbox) follow(path, subject string) (domain.Entry, error) {
	w := walk{PathSandbox: s}
	err := w.turn(path)
	for err == nil && len(w.ahead) > 0 && w.links <= maxLinks {
		name := w.ahead[0]
		w.ahead = w.ahead[1:]
		if w.outside == "" {
			err = w.stepInside(name)
		} else {
			err = w.stepOutside(filepath.Join(w.outside, name))
		}
	}
	switch {
	case w.links > maxLinks && !w.strayed:
		return domain.Entry{}, domain.InvalidPath.Errorf("%s leads into a loop of links", subject)
	case w.links > maxLinks, w.outside != "", errors.Is(err, errOutside):
		// Whatever went wrong out there is none of the caller's business.
		return domain.Entry{}, domain.Forbidden.Errorf("%s %v", subject, errOutside)
	case err != nil:
		return domain.Entry{}, err
	}
	entry, err := s.stat(w.inside)
	if entry.Kind == domain.Link {
		return domain.Entry{}, explain(errLink, w.inside)
	}
	return entry, err
}

// turn makes the walk take target before what else lies ahead.
func (w *walk) turn(target string) error {
	target = plainPath(target)
	volume := filepath.VolumeName(target)
	switch rest, within := w.cutRoot(target); {
	case within:
		w.inside, w.outside, target = domain.RelativePath{}, "", rest
	case volume != "" && (!filepath.IsAbs(target) || !strings.EqualFold(volume, filepath.VolumeName(w.root))):
		return errOutside // merely looking at a network share would sign in to it
	case volume != "" || target != "" && os.IsPathSeparator(target[0]):
		w.outside, target = filepath.VolumeName(w.root)+string(filepath.Separator), target[len(volume):]
	}
	w.ahead = append(components(target), w.ahead...)
	return nil
}

func (w *walk) stepInside(name string) error {
	if name == ".." {
		if w.inside.IsRoot() {
			return w.stepOutside(filepath.Dir(w.root))
		}
		w.inside = w.inside.Parent()
		return nil
	}
	entry, err := w.stat(w.inside.Child(name))
	if err != nil {
		return err
	}
	if entry.Kind != domain.Link {
		w.inside = entry.Path
		return nil
	}
	target, err := w.readLink(entry.Path)
	if err != nil {
		return err
	}
	w.links++
	return w.turn(target)
}

func (w *walk) stepOutside(next string) error {
	info, err := os.Lstat(next)
	switch {
	case err != nil:
		return errOutside
	case os.SameFile(info, w.identity):
		w.inside, w.outside = domain.RelativePath{}, ""
		return nil
	case info.Mode().Type() == fs.ModeDir:
		w.outside = next
		return nil
	}
	target, err := os.Readlink(next)
	if err != nil {
		return errOutside
	}
	w.links++
	w.strayed = true
	return w.turn(target)
}

func (s *PathSandbox) readLink(p domain.RelativePath) (target string, err error) {
	err = s.inParent(p, func(dir directory, name string) error {
		target, err = dir.readLink(name)
		return err
	})
	return target, err
}

// inParent acts on p through a handle on its directory.
func (s *PathSandbox) inParent(p domain.RelativePath, act func(dir directory, name string) error) error {
	dir, err := s.driver.enter(p.Parent())
	if err != nil {
		return explain(err, p)
	}
	defer dir.close()
	return explain(act(dir, lastName(p)), p)
}

// lastName is how p is called in its parent; the root is its own parent.
func lastName(p domain.RelativePath) string {
	if p.IsRoot() {
		return "."
	}
	return p.Name()
}
