//go:build unix

package gitview

import (
	"bytes"
	"context"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const (
	maxStaged    = 64 << 20
	maxPathspecs = 100 // past this many, listing the whole index is quicker

	queryTime = 10 * time.Second // git waits for ever on a FIFO among its files
)

// staged returns the tracked files at or below the masks, as staged, by their paths in the root.
func (g *Git) staged(ctx context.Context, repositories []*repository, run Run) ([]message.File, error) {
	if g.program == "" || len(repositories) == 0 {
		return nil, nil
	}
	key := g.keyOf(repositories)
	g.mu.Lock()
	defer g.mu.Unlock()
	if files, ok := g.cache.get(key); ok {
		return files, nil
	}
	var all []message.File
	q := asker{program: g.program, run: run, room: maxStaged}
	for _, r := range repositories {
		files, err := q.stagedIn(ctx, path.Join(g.dirs.Root, r.dir), r.masks)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			file.Path = path.Join(r.dir, file.Path)
			all = append(all, file)
		}
	}
	if !q.failed {
		g.cache.put(key, all)
	}
	return all, nil
}

// asker puts questions to a confined git.
type asker struct {
	program string
	run     Run
	room    int
	failed  bool
}

// ask returns nothing if git fails or hangs: it will then do so for the command too, and stage nothing.
// The command still runs, since it may be the one that mends the repository.
func (a *asker) ask(ctx context.Context, dir, input string, args ...string) (string, error) {
	output := &bounded{room: a.room}
	limited, cancel := context.WithTimeout(ctx, queryTime)
	defer cancel()
	code, err := a.run(limited, dir, slices.Concat([]string{a.program, "-c", "core.fsmonitor=", "-c", "safe.directory=*"}, args), input, output)
	switch {
	case err != nil && (ctx.Err() != nil || limited.Err() == nil):
		return "", err
	case output.room < 0:
		return "", domain.Unavailable.Errorf("the command was not run: git tracks more than %s of files that the policy masks, "+
			"and would see them as changed; let the policy show them, or untrack them", domain.FormatSize(maxStaged))
	case err != nil || code != 0:
		a.failed = true
		return "", nil
	}
	return output.data.String(), nil
}

func (a *asker) stagedIn(ctx context.Context, dir string, masks []string) ([]message.File, error) {
	args := []string{"ls-files", "--stage", "-z", "--"}
	if len(masks) <= maxPathspecs {
		args = append(args, masks...)
	}
	listing, err := a.ask(ctx, dir, "", args...)
	files, objects := parseListing(listing, masks)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	contents, err := a.ask(ctx, dir, strings.Join(objects, "\n")+"\n", "cat-file", "--batch")
	a.room -= len(contents)
	for i := range files {
		var header string
		header, contents, _ = strings.Cut(contents, "\n")
		// An object that is missing, as a submodule's commit is, has no size and no content.
		if size, err := strconv.Atoi(header[strings.LastIndexByte(header, ' ')+1:]); err == nil && size >= 0 && size < len(contents) {
			files[i].Content, contents = contents[:size], contents[size+1:]
		}
	}
	return files, err
}

// parseListing returns the entries that the masks cover, and their objects. Whoever wrote the repository
// chose the names, so it drops any that leads elsewhere or lies below another entry.
func parseListing(listing string, masks []string) (files []message.File, objects []string) {
	masked, taken := map[string]bool{}, map[string]bool{}
	for _, mask := range masks {
		masked[mask] = true
	}
	var all []message.File
	for entry := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		if len(fields) != 3 || name == "" || path.Clean("/"+name) != "/"+name || taken[name] || !isCovered(name, masked) {
			continue
		}
		mode, _ := strconv.ParseInt(fields[0], 8, 32)
		all, taken[name] = append(all, message.File{Path: name, Mode: mode, Content: fields[1]}), true
	}
	for _, file := range all {
		if !isCovered(path.Dir(file.Path), taken) {
			files, objects = append(files, message.File{Path: file.Path, Mode: file.Mode}), append(objects, file.Content)
		}
	}
	return files, objects
}

func isCovered(name string, by map[string]bool) bool {
	for name != "." && name != "/" && !by[name] {
		name = path.Dir(name)
	}
	return by[name]
}

// bounded collects output until its room is negative.
type bounded struct {
	data bytes.Buffer
	room int
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.room -= len(data); b.room < 0 {
		return 0, io.ErrShortWrite
	}
	return b.data.Write(data)
}
