package index

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// refresh does not list again the directories without events that skip accepts.
func (x *Index) refresh(ctx context.Context, verify bool, skip func(*directory) bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if x.newWatcher != nil {
		x.tree.watcher, x.newWatcher = x.newWatcher(x.files.Root()), nil
	}
	news := x.tree.watcher.drain()
	x.doubt = x.doubt || news.doubt || len(x.tree.unwatched) > 0
	var err error
	if !x.current || news.lost || verify && x.doubt {
		err = x.scanAll(ctx, news)
	} else {
		err = x.catchUp(ctx, news, skip)
	}
	for p, fresh := range news.fresh {
		x.doubt = x.doubt || fresh && x.tree.find(p).kind == domain.Missing // it went before it could be looked at
	}
	x.tree.links.changed = nil
	x.current = err == nil // a refresh that stopped half way has used up its events
	return err
}

func (x *Index) scanAll(ctx context.Context, news news) error {
	if _, err := x.examine(domain.RelativePath{}, suspected); err != nil {
		return err
	}
	if err := x.scan(ctx, []*directory{x.tree.top.directory}, true); err != nil {
		return err
	}
	for p, why := range news.paths {
		if why != suspected && x.tree.find(p).kind == domain.File {
			x.tree.report(p)
		}
	}
	return nil
}

// catchUp looks at what the events name, at the directories that give none, and at the other names of what changed.
func (x *Index) catchUp(ctx context.Context, news news, skip func(*directory) bool) error {
	for dir := range x.tree.unwatched {
		news.add(dir.path, suspected)
	}
	subtrees, err := x.examineAll(news.paths)
	if err != nil {
		return err
	}
	unwatched := slices.Collect(maps.Keys(x.tree.unwatched))
	if skip != nil {
		unwatched = slices.DeleteFunc(unwatched, skip)
	}
	if err := x.scan(ctx, subtrees, true); err != nil {
		return err
	}
	if err := x.scan(ctx, unwatched, false); err != nil {
		return err
	}
	subtrees, err = x.examineAll(x.tree.links.suspects(x.tree.top.directory))
	if err != nil {
		return err
	}
	return x.scan(ctx, subtrees, true)
}

// examineAll looks at the paths, parents first, and returns the topmost directories beneath which all must be listed.
func (x *Index) examineAll(paths map[domain.RelativePath]cause) ([]*directory, error) {
	var subtrees []*directory
	for _, p := range slices.SortedFunc(maps.Keys(paths), domain.RelativePath.Compare) {
		dir, err := x.examine(p, paths[p])
		if err != nil {
			return nil, err
		}
		if dir != nil && (len(subtrees) == 0 || !p.Within(subtrees[len(subtrees)-1].path)) {
			subtrees = append(subtrees, dir)
		}
	}
	return subtrees, nil
}

// examine looks at one path, and returns the directory there if all beneath it must be listed.
func (x *Index) examine(p domain.RelativePath, why cause) (*directory, error) {
	parent := x.tree.find(p.Parent()).directory
	if parent == nil {
		return nil, nil
	}
	seen := time.Now()
	entry, err := x.files.Stat(p)
	if err != nil && !outOfReach(err) {
		return nil, err
	}
	next := newNode(entry, seen)
	var dir *directory
	if p.IsRoot() {
		dir = x.tree.setTop(next)
	} else {
		dir = x.tree.set(parent, p, next, why >= written && next.kind != domain.Directory)
	}
	if why == rebound && next.kind == domain.Directory {
		dir = x.tree.find(p).directory
	}
	return dir, nil
}

// outOfReach tells a path that is closed to us or has just gone from a failure, such as a lack of file
// descriptors, after which it would be a lie to call the path missing.
func outOfReach(err error) bool {
	return errors.Is(err, domain.PermissionDenied) || errors.Is(err, domain.FileNotFound) ||
		errors.Is(err, domain.Forbidden) || errors.Is(err, domain.InvalidPath)
}

// scanner lists directories side by side.
type scanner struct {
	*Index
	group   errgroup.Group
	filling sync.Mutex
}

// scan lists dirs and every new directory beneath them; if deep, the known ones too.
func (x *Index) scan(ctx context.Context, dirs []*directory, deep bool) error {
	if len(dirs) == 0 {
		return nil
	}
	s := &scanner{Index: x}
	s.group.SetLimit(min(2*runtime.GOMAXPROCS(0), 16))
	err := s.listAll(ctx, dirs, deep)
	return cmp.Or(err, s.group.Wait())
}

func (s *scanner) listAll(ctx context.Context, dirs []*directory, deep bool) error {
	for i, dir := range dirs {
		if i < len(dirs)-1 && s.group.TryGo(func() error { return s.list(ctx, dir, deep) }) {
			continue
		}
		if err := s.list(ctx, dir, deep); err != nil {
			return err
		}
	}
	return nil
}

// list watches before it reads, so that no change falls between the two.
func (s *scanner) list(ctx context.Context, dir *directory, deep bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	watched := s.tree.watcher.watch(dir.path)
	var stamp domain.Stamp
	if !watched && s.tree.watcher.keepsTimes(dir.path) {
		stamp = s.settledStamp(dir)
	}
	seen := time.Now()
	entries, err := s.files.List(dir.path)
	if err != nil && !outOfReach(err) {
		return err
	}
	if err != nil {
		watched, stamp = false, domain.Stamp{}
	}
	return s.listAll(ctx, s.record(dir, entries, seen, deep, watched, stamp), true)
}

// settledStamp returns a directory's stamp, unless a change to its names could leave the same one.
func (s *scanner) settledStamp(dir *directory) domain.Stamp {
	s.filling.Lock()
	defer s.filling.Unlock()
	if n := s.tree.find(dir.path); !n.recent {
		return n.stamp
	}
	return domain.Stamp{}
}

func (s *scanner) record(dir *directory, entries []domain.Entry, seen time.Time, deep, watched bool, stamp domain.Stamp) []*directory {
	s.filling.Lock()
	defer s.filling.Unlock()
	if s.tree.find(dir.path).directory != dir {
		return nil // the listing of a directory above has dropped it meanwhile
	}
	if dir.listed = stamp; watched {
		delete(s.tree.unwatched, dir)
	} else {
		s.tree.unwatched[dir] = struct{}{}
	}
	return s.tree.fill(dir, entries, seen, deep)
}
