package brokered

import (
	"maps"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// node is a trace while its run lasts.
type node struct {
	port.Trace
	watch   port.FileWatch // from when it is opened for writing until it is sealed
	names   *[]*node       // of a file to which the run gave further names: all that it has
	copied  int64          // bytes of old content
	version int            // tells a reader that did without the lock whether it has changed
}

func (n *node) existed() bool { return n.Before.Kind != domain.Missing }
func (n *node) exists() bool  { return n.After.Kind != domain.Missing }
func (n *node) moved() bool   { return n.existed() && n.exists() && n.From != n.To }

// arrived reports whether the run put the entry at the path where it is.
func (n *node) arrived() bool { return n.exists() && (!n.existed() || n.From != n.To) }

func (n *node) isUnsealed() bool { return n.exists() && n.Written && !n.Sealed }

// status says that a file which cannot be watched is still open, and nobody else's.
func (n *node) status() port.FileStatus {
	if n.watch == nil {
		return port.FileStatus{Open: true}
	}
	return n.watch.Status()
}

// open runs what gives the run a descriptor for writing, so that it is not taken for someone else's.
func (n *node) open(act func() error) error {
	if n.watch == nil {
		return act()
	}
	return n.watch.Open(act)
}

func (n *node) unwatch() {
	if n.watch != nil {
		n.watch.Close()
		n.watch = nil
	}
}

// edit is what a step makes of a node.
type edit struct {
	node  *node
	trace port.Trace
}

// edit starts from the node as it is.
func (n *node) edit(change func(*port.Trace)) edit {
	e := edit{n, n.Trace}
	change(&e.trace)
	return e
}

// arrival is the edit that gives a blank node its place.
func (n *node) arrival(path domain.RelativePath, kind domain.Kind) edit {
	return n.edit(func(t *port.Trace) { t.To, t.After.Kind, t.Written = path, kind, kind == domain.File })
}

// ledger is the net effect of a run's steps that history does not have yet.
type ledger struct {
	nodes    map[int64]*node
	at       map[domain.RelativePath]*node // by where they are
	origin   map[domain.RelativePath]*node // by where they were
	parents  map[domain.RelativePath]int   // how many of those paths a directory holds
	unsealed map[*node]bool
	lastID   int64
	growth   int64 // bytes that the run has added to the root, recorded or not

	writtenDirs disk.PathSet // in which it has written a file, recorded or not
}

func newLedger() *ledger {
	return &ledger{
		nodes: map[int64]*node{}, at: map[domain.RelativePath]*node{}, origin: map[domain.RelativePath]*node{},
		parents: map[domain.RelativePath]int{}, unsealed: map[*node]bool{}, writtenDirs: disk.PathSet{},
	}
}

// blank returns a node that is not in the ledger until an edit gives it a place.
func (l *ledger) blank() *node {
	l.lastID++
	return &node{Trace: port.Trace{ID: l.lastID}}
}

// apply makes edits together, since two nodes may trade places.
func (l *ledger) apply(edits ...edit) {
	for _, e := range edits {
		l.unindex(e.node)
	}
	for _, e := range edits {
		n := e.node
		l.growth += e.trace.After.Size - e.trace.Before.Size - (n.After.Size - n.Before.Size)
		n.Trace = e.trace
		n.version++
		if n.Written {
			l.writtenDirs[n.To.Parent()] = true
		}
		l.index(n)
	}
}

func (l *ledger) index(n *node) {
	if n.Recorded || !n.isUnsealed() {
		n.unwatch()
	}
	if n.Recorded || !n.existed() && !n.exists() {
		return
	}
	l.nodes[n.ID] = n
	if n.existed() {
		l.origin[n.From] = n
		l.parents[n.From.Parent()]++
	}
	if n.exists() {
		l.at[n.To] = n
		l.parents[n.To.Parent()]++
	}
	if n.isUnsealed() {
		l.unsealed[n] = true
	}
}

func (l *ledger) unindex(n *node) {
	if l.nodes[n.ID] != n {
		return
	}
	delete(l.nodes, n.ID)
	delete(l.unsealed, n)
	release := func(places map[domain.RelativePath]*node, path domain.RelativePath) {
		if places[path] == n {
			delete(places, path)
		}
		if l.parents[path.Parent()]--; l.parents[path.Parent()] == 0 {
			delete(l.parents, path.Parent())
		}
	}
	if n.existed() {
		release(l.origin, n.From)
	}
	if n.exists() {
		release(l.at, n.To)
	}
}

// touches reports whether a step at path would build on what this ledger has.
func (l *ledger) touches(path domain.RelativePath) bool {
	return l.at[path] != nil || l.origin[path] != nil || l.at[path.Parent()] != nil || l.parents[path] > 0
}

func (l *ledger) all() []*node { return slices.Collect(maps.Values(l.nodes)) }

// closed returns the files that the run has finished writing, and that are not sealed yet.
func (l *ledger) closed() (nodes []*node) {
	for n := range l.unsealed {
		if !n.status().Open && !n.watch.IsBusy(n.To) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// withDisplaced returns a node and those that history must have with it: whatever was where each now is.
func (l *ledger) withDisplaced(n *node) (nodes []*node) {
	for n != nil && !slices.Contains(nodes, n) {
		if nodes = append(nodes, n); !n.exists() {
			break
		}
		n = l.origin[n.To]
	}
	return nodes
}

// without returns the nodes that history can have while the others wait: none that comes after one of those.
func (l *ledger) without(waiting []*node) []*node {
	waits := map[*node]bool{}
	var wait func(n *node)
	wait = func(n *node) {
		if n == nil || waits[n] {
			return
		}
		if waits[n] = true; n.existed() {
			wait(l.at[n.From])
			for dir := range n.From.Parent().Descent() {
				if above := l.origin[dir]; above != nil && (!above.exists() || above.moved()) {
					wait(above)
				}
			}
		}
		if n.exists() {
			wait(l.origin[n.To]) // or history would show a deletion where there was a replacement
		}
	}
	for len(waiting) > 0 {
		for _, n := range waiting {
			wait(n)
		}
		waiting = slices.DeleteFunc(l.all(), func(n *node) bool {
			above := l.at[n.To.Parent()]
			return waits[n] || !n.exists() || !waits[above] || !above.arrived()
		})
	}
	return slices.DeleteFunc(l.all(), func(n *node) bool { return waits[n] })
}

func (l *ledger) close() {
	for n := range l.unsealed {
		n.unwatch()
	}
}
