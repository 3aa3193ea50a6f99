package application

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// TreeRequest asks for an overview of all beneath a directory.
type TreeRequest struct {
	Path           domain.RelativePath
	Depth          int // levels to show; 0 is as many as fit
	Exclude        []string
	IncludeIgnored bool
	Offset         int // lines to skip, when the first level alone needs several pages
}

// branch is an entry of a tree.
type branch struct {
	entry    domain.Entry
	ignores  *ignoreChain
	depth    int
	children []*branch
	open     bool // its children are shown
	cost     int  // the bytes of their lines
}

const (
	treeIndent = "  "
	foldedMark = " …" // after a directory whose entries are not shown
)

// Tree indents each entry under its directory. When not everything fits, shallow levels come first and,
// within a level, small directories; rebuildable ones such as node_modules get only the room that is left.
func (f *Files) Tree(ctx context.Context, request TreeRequest) (Listing, error) {
	s := scope{request.Path, request.Exclude, request.IncludeIgnored, request.Offset}
	return f.explore(ctx, "directory_tree", s, func(ctx context.Context, w *walker, page *pager) error {
		if request.Depth < 0 {
			return domain.InvalidArgument.Errorf("depth cannot be negative; leave it out to get as many levels as fit")
		}
		t := tree{walker: w, page: page, levels: cmp.Or(request.Depth, math.MaxInt), room: page.budget}
		top := &branch{entry: w.start, ignores: w.inherited()}
		postponed, err := t.grow(ctx, []*branch{top}, f.guard.Policy().Rules().Rebuildable)
		if err == nil {
			_, err = t.grow(ctx, postponed, nil)
		}
		top.print(page, "")
		return err
	})
}

// tree decides which directories to open.
type tree struct {
	walker *walker
	page   *pager
	levels int
	room   int // bytes left on the page
}

// grow opens directories a level at a time while they fit, and returns those whose names it was to postpone.
func (t *tree) grow(ctx context.Context, level []*branch, postpone []string) (postponed []*branch, _ error) {
	for len(level) > 0 {
		for _, b := range level {
			if err := t.read(ctx, b); err != nil {
				return nil, err
			}
		}
		slices.SortStableFunc(level, func(a, b *branch) int { return cmp.Compare(a.cost, b.cost) })
		var next []*branch
		for _, b := range level {
			t.open(b)
			for _, child := range b.children {
				switch {
				case child.entry.Kind != domain.Directory || child.depth == t.levels:
				case slices.Contains(postpone, child.entry.Path.Name()):
					postponed = append(postponed, child)
				default:
					next = append(next, child)
				}
			}
		}
		level = next
	}
	return postponed, nil
}

// read lists a directory, keeping no more of its children than might be shown.
func (t *tree) read(ctx context.Context, b *branch) error {
	if t.room < 0 {
		return nil
	}
	t.page.StoppedAt = b.entry.Path
	entries, ignores, err := t.walker.children(ctx, t.walker.folder(b.entry), b.ignores)
	var line []byte
	for _, entry := range entries {
		child := &branch{entry: entry, ignores: ignores, depth: b.depth + 1}
		line = child.appendLine(line[:0])
		if b.cost += b.depth*len(treeIndent) + len(line) + 1; t.fits(b) {
			b.children = append(b.children, child)
		}
	}
	return err
}

// fits is always true of the top, whose entries go on further pages if they must.
func (t *tree) fits(b *branch) bool { return b.cost <= t.room || b.depth == 0 }

func (t *tree) open(b *branch) {
	if b.open = t.fits(b); b.open {
		t.room -= b.cost
		return
	}
	b.children, t.page.Depth = nil, min(b.depth, cmp.Or(t.page.Depth, b.depth))
}

func (b *branch) appendLine(line []byte) []byte {
	line = appendName(line, b.entry.Path.Name())
	switch {
	case b.entry.Kind == domain.File:
		return line
	case b.entry.Kind != domain.Directory:
		return fmt.Appendf(line, " (%s)", b.entry.Kind)
	case b.open:
		return append(line, '/')
	}
	return append(line, "/"+foldedMark...)
}

func (b *branch) print(page *pager, indent string) {
	for _, child := range b.children {
		if !page.add(child.appendLine([]byte(indent)), false) {
			return
		}
		if child.open {
			child.print(page, indent+treeIndent)
		}
	}
}
