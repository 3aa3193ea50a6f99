package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/cli/internal/hook"
)

// vetFiles holds a client's own file tool to the policy, and records its edits. An allowed call gets no answer, so the client's own rules still apply.
func (s *settings) vetFiles(ctx context.Context, call *hook.Call) error {
	for _, path := range call.Reads {
		if err := s.vetRead(ctx, call, path); err != nil {
			return err
		}
	}
	edits := slices.DeleteFunc(call.Edits, func(edit hook.Edit) bool { return s.isClientsOwn(call, true, edit.Path) })
	if len(edits) == 0 {
		return nil
	}
	use := assembly.OneLook
	if call.Done {
		use = assembly.OneCall
	}
	s.cwd = edits[0].Path
	return s.within(ctx, use, clientRoot(call.Project), func(ctx context.Context, box session) (err error) {
		if call.Done {
			if _, err = box.Files.RecordEdits(ctx, call.ID); err != nil {
				note("the edit was made, but it is not in history, so undo will not take it back")
			}
			return err
		}
		foreign := make([]guard.ForeignEdit, len(edits))
		for i, edit := range edits {
			foreign[i] = guard.ForeignEdit{Removes: edit.Removes, Size: edit.Size}
			if foreign[i].Path, err = box.asNamed(ctx, call.Tool, edit.Path); err != nil {
				return err
			}
		}
		return box.Files.PermitEdits(ctx, call.ID, foreign)
	})
}

func (s *settings) vetRead(ctx context.Context, call *hook.Call, host string) error {
	if s.isClientsOwn(call, false, host) {
		return nil
	}
	s.cwd = host
	return s.within(ctx, assembly.OneLook, clientRoot(call.Project), func(ctx context.Context, box session) error {
		if box.isReadPath(host, call.Searches) {
			return nil
		}
		path, err := box.asNamed(ctx, call.Tool, host)
		if err != nil {
			return err
		}
		withheld, err := box.Files.VetRead(ctx, path)
		if err != nil || !call.Searches || len(withheld) == 0 {
			return err
		}
		return printAnswer(call.Exclude(withheld))
	})
}

// isReadPath reports whether the owner has opened a path outside the root for reading. It may not lead into a root or the state.
func (s session) isReadPath(host string, withAllBeneath bool) bool {
	target, ok := destination(host)
	for _, guarded := range append(allRoots(s.loaded.Config), s.Root(), filepath.Dir(s.state)) {
		ok = ok && !isWithin(guarded, target) && (!withAllBeneath || !isWithin(target, guarded))
	}
	return ok && slices.ContainsFunc(s.loaded.Config.ReadPaths, func(dir string) bool { return isWithin(physical(dir), target) })
}

// asNamed returns the place in the root of a host path. It leaves the links inside the root to the guard, which judges both the name and the target.
func (s session) asNamed(ctx context.Context, operation, host string) (domain.RelativePath, error) {
	host = s.upToRoot(host)
	path, err := s.Locate(ctx, operation, host)
	if errors.Is(err, domain.Forbidden) {
		err = domain.Forbidden.Errorf("%s is outside the root, %s; the owner can open it for reading with MCP_SANDBOX_READ_PATHS", host, s.Root())
	}
	return path, err
}

// isClientsOwn reports whether a path is in one of the client's own places. A root that lies in one keeps its policy.
func (s *settings) isClientsOwn(call *hook.Call, writing bool, host string) bool {
	if !isIn(call.OwnPlaces(writing), host) {
		return false
	}
	loaded, err := s.load(clientRoot(call.Project))
	if err != nil {
		return false
	}
	target, _ := destination(host)
	return !slices.ContainsFunc(allRoots(loaded.Config), func(root string) bool {
		return isWithin(root, target) || isWithin(target, root)
	})
}

// isIn reports whether a path leads into one of the places.
func isIn(places []hook.Place, host string) bool {
	target, ok := destination(host)
	return ok && slices.ContainsFunc(places, func(place hook.Place) bool {
		place.Dir, _ = destination(place.Dir)
		return place.Holds(target)
	})
}

// destination resolves the links in as much of an absolute path as exists. It fails on a link that leads nowhere.
func destination(path string) (string, bool) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		parent, ok := destination(filepath.Dir(path))
		return filepath.Join(parent, filepath.Base(path)), ok
	}
	resolved, err := filepath.EvalSymlinks(path)
	return resolved, err == nil
}
