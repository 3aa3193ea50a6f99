package application

import (
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
)

// ignoreChain is the ignore files that bind a directory, nearest first.
type ignoreChain struct {
	list interface {
		Match(path string, isDir bool) ignore.Verdict
	}
	dir   domain.RelativePath
	outer *ignoreChain
}

func (c *ignoreChain) ignores(entry domain.Entry) bool {
	for ; c != nil; c = c.outer {
		if verdict := c.list.Match(relativeTo(c.dir, entry.Path), entry.Kind == domain.Directory); verdict != ignore.Unmatched {
			return verdict == ignore.Ignored
		}
	}
	return false
}

// relativeTo returns the path of something that lies beneath dir, as seen from there.
func relativeTo(dir, path domain.RelativePath) string {
	if dir.IsRoot() {
		return path.String()
	}
	return path.String()[len(dir.String())+1:]
}

// extend adds a directory's own ignore files. A repository starts afresh, as it does for git.
func (w *walker) extend(chain *ignoreChain, dir domain.RelativePath) *ignoreChain {
	if w.includeIgnored {
		return nil
	}
	if content := w.view.ExcludeFile(dir); content != nil {
		chain = &ignoreChain{list: ignore.Parse(content), dir: dir}
	}
	if content := w.view.IgnoreFile(dir); len(content) > 0 {
		return &ignoreChain{ignore.Parse(content), dir, chain}
	}
	return chain
}

// inherited returns the ignore files above the start. Whoever starts in an ignored directory wants
// to see what is in it, so the files that ignore it do not count.
func (w *walker) inherited() *ignoreChain {
	var chain *ignoreChain
	if above := w.view.IgnoresAbove(); above != nil && !w.includeIgnored {
		chain = &ignoreChain{list: above}
	}
	for step := range w.start.Path.Descent() {
		if chain = w.extend(chain, step.Parent()); chain.ignores(domain.Entry{Path: step, Kind: domain.Directory}) {
			chain = nil
		}
	}
	return chain
}
