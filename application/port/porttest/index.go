package porttest

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Index checks a port.Index. open returns a file system with an empty root, and an index of it that
// leaves out private. The suite changes the files behind the index's back.
func Index(t *testing.T, open func(t *testing.T, private domain.RelativePath) (port.FileSystem, port.Index)) {
	run := func(name string, check func(indexed)) {
		t.Run(name, func(t *testing.T) {
			files, index := open(t, at("var/state"))
			check(indexed{newDisk(t, files), index})
		})
	}
	run("counts files but not its own", indexed.countsFilesButNotItsOwn)
	run("walks parents first", indexed.walksParentsFirst)
	run("feeds every reader", indexed.feedsEveryReader)
	run("sees writes through a name that is gone", indexed.seesWritesThroughANameThatIsGone)
	run("loses nothing to a cancelled refresh", indexed.losesNothingToACancelledRefresh)
	for seed := range uint64(4) {
		run(fmt.Sprint("equals a scan after random changes, seed ", seed), func(x indexed) { x.equalsAScan(rand.New(rand.NewPCG(seed, 0))) })
	}
}

type indexed struct {
	disk
	index port.Index
}

func (x indexed) refresh() {
	x.t.Helper()
	x.NoError(x.index.Refresh(x.t.Context()))
}

func (x indexed) countsFilesButNotItsOwn() {
	for _, path := range []string{"a", "dir/b", "dir/" + domain.QuotaFile, "var/stateless", domain.QuotaFile, domain.QuotaDraft, "var/state/log"} {
		x.put(path, "12345")
	}
	x.Zero(x.index.Usage(), "it does no work until asked")
	x.refresh()
	x.Equal(domain.Usage{Bytes: 20, Files: 4}, x.index.Usage())
	x.Equal(withoutCreated(x.stat("dir/b")), x.index.Lookup(at("dir/b")))
	x.Equal(domain.Directory, x.index.Lookup(at(".")).Kind)
	x.put("var/state/more", "12345")
	x.NoError(x.Remove(at("a")))
	x.refresh()
	x.Equal(domain.Usage{Bytes: 15, Files: 3}, x.index.Usage())
	for _, path := range []string{"a", "var/state", "var/state/more", "dir/b/beneath"} {
		x.Equal(domain.Entry{Path: at(path)}, x.index.Lookup(at(path)))
	}
}

func (x indexed) walksParentsFirst() {
	for _, path := range []string{"top/a/b/c", "top/skip/d", "other"} {
		x.put(path, "")
	}
	x.refresh()
	seen := map[string]bool{"top": true}
	x.index.Walk(at("top"), func(entry domain.Entry) bool {
		x.True(seen[entry.Path.Parent().String()], entry.Path)
		seen[entry.Path.String()] = true
		return entry.Path.Name() != "skip"
	})
	x.Equal(map[string]bool{"top": true, "top/a": true, "top/a/b": true, "top/a/b/c": true, "top/skip": true}, seen)
}

func (x indexed) feedsEveryReader() {
	for _, path := range []string{"dir/sub/a", "written", "mode"} {
		x.put(path, "x")
	}
	feeds := []port.Feed{x.index.Follow(), x.index.Follow()}
	x.refresh()
	for _, feed := range feeds {
		_, all := feed.Take()
		x.True(all)
	}
	x.NoError(x.Rename(at("dir"), at("moved")))
	x.refresh()
	x.NoError(x.Truncate(at("written"), 0))
	x.NoError(x.Append(at("written"), strings.NewReader("y")))
	x.NoError(x.Chmod(at("mode"), 0o444))
	x.refresh()
	for _, feed := range feeds {
		paths, all := feed.Take()
		x.False(all)
		x.Subset(paths, []domain.RelativePath{
			at("dir"), at("dir/sub"), at("dir/sub/a"), at("moved"), at("moved/sub"), at("moved/sub/a"), at("written"), at("mode"),
		})
		paths, all = feed.Take()
		x.False(all)
		x.Empty(paths)
	}
}

func (x indexed) seesWritesThroughANameThatIsGone() {
	x.put("dir/a", "x")
	x.NoError(x.index.Settle(x.t.Context()))
	x.NoError(x.HardLink(at("dir/a"), at("passing")))
	x.NoError(x.Chmod(at("passing"), 0o444))
	x.NoError(x.Rename(at("passing"), at("still passing")))
	x.NoError(x.Chmod(at("still passing"), 0o600))
	x.NoError(x.Remove(at("still passing")))
	x.refresh()
	x.NoError(x.index.Verify(x.t.Context()))
	x.Equal(withoutCreated(x.stat("dir/a")), x.index.Lookup(at("dir/a")))
}

func (x indexed) losesNothingToACancelledRefresh() {
	x.refresh()
	x.put("dir/a", "123")
	ctx, cancel := context.WithCancel(x.t.Context())
	cancel()
	x.ErrorIs(x.index.Refresh(ctx), context.Canceled)
	x.refresh()
	x.Equal(domain.Usage{Bytes: 3, Files: 1}, x.index.Usage())
}

// equalsAScan also requires the feed to name every path at which two successive scans differ.
func (x indexed) equalsAScan(random *rand.Rand) {
	feed := x.index.Follow()
	var before map[domain.RelativePath]domain.Entry
	for round := range 60 {
		linked := false
		for range 1 + random.IntN(12) {
			linked = x.changeAtRandom(random) || linked
		}
		if linked {
			x.NoError(x.index.Verify(x.t.Context()))
		} else {
			x.refresh()
		}
		scanned, usage := x.scan()
		held := map[domain.RelativePath]domain.Entry{}
		x.index.Walk(at("."), func(entry domain.Entry) bool {
			held[entry.Path] = entry
			return true
		})
		x.Equal(scanned, held, "round %d", round)
		x.Equal(usage, x.index.Usage(), "round %d", round)
		if paths, all := feed.Take(); !all {
			x.Subset(paths, append(changedPaths(before, scanned), changedPaths(scanned, before)...), "round %d", round)
		}
		before = scanned
	}
}

func changedPaths(from, to map[domain.RelativePath]domain.Entry) []domain.RelativePath {
	paths := []domain.RelativePath{}
	for p, a := range from {
		if b := to[p]; a.Kind != b.Kind || a.Mode != b.Mode || a.Size != b.Size || a.Kind != domain.Directory && a.Stamp.Modified != b.Stamp.Modified {
			paths = append(paths, p)
		}
	}
	return paths
}

// changeAtRandom tries one change among few names, and reports whether it made a hard link.
// Many are refused, which changes nothing.
func (x indexed) changeAtRandom(random *rand.Rand) (linked bool) {
	pick := func() (p domain.RelativePath) {
		for range 1 + random.IntN(3) {
			p = p.Child(string(rune('a' + random.IntN(3))))
		}
		return p
	}
	p, other, content := pick(), pick(), strings.Repeat("x", random.IntN(50))
	switch random.IntN(16) {
	case 0, 1, 2:
		_ = x.create(p.String(), content)
	case 3, 4, 5:
		for step := range p.Parent().Descent() {
			_ = x.Mkdir(step)
		}
	case 6:
		_ = x.Append(p, strings.NewReader(content))
	case 7:
		_ = x.Truncate(p, 1)
	case 8, 9:
		_ = x.Rename(p, other)
	case 10:
		if entry, _ := x.Stat(p); entry.Kind != domain.Directory {
			_ = x.Replace(p, other)
		}
	case 11:
		_ = x.Chmod(p, 0o700|fs.FileMode(random.IntN(0o100)))
	case 12:
		_ = x.Symlink(p, other.Name())
	case 13:
		return x.HardLink(p, other) == nil
	case 14:
		_ = x.Remove(p)
	case 15:
		_ = x.RemoveAll(p)
	}
	return false
}

func (x indexed) scan() (map[domain.RelativePath]domain.Entry, domain.Usage) {
	found := map[domain.RelativePath]domain.Entry{}
	var usage domain.Usage
	for dirs := []domain.RelativePath{at(".")}; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := x.List(dirs[0])
		x.NoError(err)
		for _, entry := range entries {
			found[entry.Path] = withoutCreated(entry)
			switch entry.Kind {
			case domain.Directory:
				dirs = append(dirs, entry.Path)
			case domain.File:
				usage.Bytes += entry.Size
				usage.Files++
			}
		}
	}
	return found, usage
}
