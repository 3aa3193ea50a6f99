package application

import (
	"cmp"
	"context"
	"fmt"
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
	children []*branch
	open     bool // its children are shown
	cost     int  // the bytes of their lines
}

const (
	treeIndent = "  "
	foldedMark = " …" // after a directory whose entries are not shown
)

// Tree indents each entry under its directory. When not everything fits, shallow levels come first,
// and on the last one small directories do, so that one huge directory hides only itself.
func (f *Files) Tree(ctx context.Context, request TreeRequest) (Listing, error) {
	s := scope{request.Path, request.Exclude, request.IncludeIgnored, request.Offset}
	return f.explore(ctx, "directory_tree", s, func(ctx context.Context, w *walker, page *pager) error {
		if request.Depth < 0 {
			return domain.InvalidArgument.Errorf("depth cannot be negative; leave it out to get as many levels as fit")
		}
		top := &branch{entry: w.start, ignores: w.inherited()}
		err := grow(ctx, w, top, request.Depth, page)
		top.print(page, "")
		return err
	})
}

// grow opens directories a level at a time, for as long as their lines fit the page.
func grow(ctx context.Context, w *walker, top *branch, levels int, page *pager) error {
	room := page.budget
	for depth, level := 0, []*branch{top}; len(level) > 0 && (levels == 0 || depth < levels); depth++ {
		for _, b := range level {
			page.StoppedAt = b.entry.Path
			if err := b.read(ctx, w, depth, room); err != nil {
				return err
			}
		}
		slices.SortStableFunc(level, func(a, b *branch) int { return cmp.Compare(a.cost, b.cost) })
		var next []*branch
		for _, b := range level {
			if b.open = b.cost <= max(0, room) || b == top; !b.open {
				page.Depth, b.children = cmp.Or(page.Depth, depth), nil
				continue
			}
			room -= b.cost
			for _, child := range b.children {
				if child.entry.Kind == domain.Directory {
					next = append(next, child)
				}
			}
		}
		if level = next; room <= 0 && len(next) > 0 {
			page.Depth = cmp.Or(page.Depth, depth+1)
			break
		}
	}
	return nil
}

// read lists a directory, keeping its children only if they might be shown.
func (b *branch) read(ctx context.Context, w *walker, depth, room int) error {
	entries, ignores, err := w.children(ctx, b.entry, b.ignores)
	var line []byte
	for _, entry := range entries {
		child := &branch{entry: entry, ignores: ignores}
		line = child.appendLine(line[:0])
		if b.cost += depth*len(treeIndent) + len(line) + 1; b.cost <= room || depth == 0 {
			b.children = append(b.children, child)
		}
	}
	return err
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
