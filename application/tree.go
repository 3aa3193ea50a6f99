package application

import (
	"cmp"
	"context"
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
	Offset         int // nodes to skip, when the first level alone needs several pages
}

// Node is an entry of a tree.
type Node struct {
	Entry domain.Entry // only its Path and Kind
	Depth int          // from 1
	Open  bool         // it is a directory whose entries follow
}

// branch is a Node with what deciding about it needs.
type branch struct {
	Node
	ignores  *ignoreChain
	children []*branch
	cost     int // the size of its children
	count    int // their number
}

// Outline yields a tree depth first, until yield returns false. It opens as many directories as fit in the
// limit on output, where size says how many bytes a node will take. Shallow levels come first and, within
// a level, small directories; rebuildable ones such as node_modules get only the room that is left.
func (f *Files) Outline(ctx context.Context, request TreeRequest, size func(Node) int, yield func(Node) bool) (Coverage, error) {
	s := scope{request.Path, request.Exclude, request.IncludeIgnored, request.Offset}
	return f.explore(ctx, "Files.Outline", s, func(ctx context.Context, w *walker) error {
		if request.Depth < 0 {
			return domain.InvalidArgument.Errorf("depth cannot be negative; leave it out to get as many levels as fit")
		}
		budget := f.guard.Budget(ctx)
		t := tree{walker: w, size: size, levels: cmp.Or(request.Depth, math.MaxInt), room: budget.Bytes, lines: cmp.Or(budget.Lines, math.MaxInt)}
		top := &branch{Node: Node{Entry: w.start}, ignores: w.inherited()}
		postponed, err := t.grow(ctx, []*branch{top}, f.guard.Policy().Rules().Rebuildable)
		if err == nil {
			_, err = t.grow(ctx, postponed, nil)
		}
		top.visit(&results[Node]{skip: request.Offset, yield: yield})
		return err
	})
}

// tree decides which directories to open.
type tree struct {
	walker *walker
	size   func(Node) int
	levels int
	room   int // bytes left
	lines  int // nodes left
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
				case child.Entry.Kind != domain.Directory || child.Depth == t.levels:
				case slices.Contains(postpone, child.Entry.Path.Name()):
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
	t.walker.coverage.StoppedAt = b.Entry.Path
	entries, ignores, err := t.walker.children(ctx, t.walker.folder(b.Entry), b.ignores)
	for _, entry := range entries {
		child := &branch{Node: Node{Entry: entry, Depth: b.Depth + 1}, ignores: ignores}
		b.cost, b.count = b.cost+t.size(child.Node), b.count+1
		if t.fits(b) {
			b.children = append(b.children, child)
		}
	}
	return err
}

// fits is always true of the top, whose entries go on further pages if they must.
func (t *tree) fits(b *branch) bool { return b.cost <= t.room && b.count <= t.lines || b.Depth == 0 }

func (t *tree) open(b *branch) {
	if b.Open = t.fits(b); b.Open {
		t.room, t.lines = t.room-b.cost, t.lines-b.count
		return
	}
	b.children, t.walker.coverage.Depth = nil, min(b.Depth, cmp.Or(t.walker.coverage.Depth, b.Depth))
}

func (b *branch) visit(nodes *results[Node]) {
	for _, child := range b.children {
		if nodes.add(child.Node) && child.Open {
			child.visit(nodes)
		}
	}
}
