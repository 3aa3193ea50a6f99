package index

import "github.com/mcpsandbox/mcp-sandbox/domain"

// watcher is the system's source of change events. watch and forget may be called side by side.
type watcher interface {
	// watch reports whether every change to the entries of the directory now at dir will give an event.
	watch(dir domain.RelativePath) bool
	forget(dir domain.RelativePath)
	// keepsTimes reports whether every change to the names in dir shows in the directory's own times.
	keepsTimes(dir domain.RelativePath) bool
	// drain returns the events so far, without waiting for any.
	drain() news
	close() error
}

// news is what a batch of events adds up to.
type news struct {
	paths map[domain.RelativePath]cause
	fresh map[domain.RelativePath]bool // names that came, and by the last event had not gone
	lost  bool                         // events were dropped, so anything may have changed
	doubt bool                         // a file may have been written under a name that is gone
}

// cause is why a path is to be looked at. Each includes those before it.
type cause uint8

const (
	suspected cause = iota // report it if it differs
	written                // report it in any case, unless it is a directory
	rebound                // the name may be another entry's now: if a directory's, list all beneath it
)

func (n *news) add(p domain.RelativePath, why cause) {
	if n.paths == nil {
		n.paths = map[domain.RelativePath]cause{}
	}
	n.paths[p] = max(n.paths[p], why)
}

// blind is the watcher where there are no events.
type blind struct{}

func (blind) watch(domain.RelativePath) bool      { return false }
func (blind) keepsTimes(domain.RelativePath) bool { return false }
func (blind) forget(domain.RelativePath)          {}
func (blind) drain() news                         { return news{lost: true} }
func (blind) close() error                        { return nil }
