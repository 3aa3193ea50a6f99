//go:build unix

// Package gitview keeps git usable under masks. Left alone it would stage an empty secret, or the deletion
// of a masked directory. So a tracked mask shows what is staged, and the others are excluded.
package gitview

import (
	"context"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// The request's files.
const (
	settingsFile = "gitconfig"
	excludesFile = "gitignore"
	stagedDir    = "staged/"
)

// Run runs a confined program in dir, with a read-only root, and returns its exit code.
type Run func(ctx context.Context, dir string, argv []string, input string, output io.Writer) (int, error)

// QueryEnv is for the programs that Run runs.
var QueryEnv = []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_LAZY_FETCH=1"}

// Git is the host's git, as it concerns one root.
type Git struct {
	program string // empty if there is none
	root    string
	user    func() user

	mu    sync.Mutex
	cache cache
}

// New begins to read the user's settings. Staged content is remembered in cacheFile.
func New(program, root, cacheFile string) *Git {
	g := &Git{program: program, root: root, cache: cache{file: cacheFile}}
	g.user = sync.OnceValue(func() user { return readUser(program, root) })
	go g.user()
	return g
}

// Show adds git's settings to a request, and gives its tracked masks their content. ours are names at
// the top of the root that git is to ignore.
func (g *Git) Show(ctx context.Context, request *message.Request, ours []string, run Run) error {
	repositories, loose := g.group(request.Masks)
	staged, err := g.staged(ctx, repositories, run)
	if err != nil {
		return err
	}
	tracked := map[string]bool{}
	for _, file := range staged {
		for name := file.Path; name != "." && !tracked[name]; name = path.Dir(name) {
			tracked[name] = true
		}
		file.Path = stagedDir + file.Path
		request.Files = append(request.Files, file)
	}
	for i, mask := range request.Masks {
		if tracked[mask.Path] {
			request.Masks[i].Source = stagedDir + mask.Path
		}
	}

	user := g.user()
	request.Files = append(request.Files,
		message.File{Path: settingsFile, Mode: message.ModeFile, Content: user.settings},
		message.File{Path: excludesFile, Mode: message.ModeFile, Content: user.ignores + "\n" + excludes(ours, loose, repositories)})
	files := path.Join(request.Private, message.FilesName)
	request.Env = append(request.Env, environment(files, len(request.Writable) == 0)...)
	return nil
}

// environment puts the identity below a repository's own settings, and the excludes above them.
func environment(files string, readOnly bool) []string {
	env := []string{"GIT_CONFIG_SYSTEM=" + path.Join(files, settingsFile)}
	forced := [][2]string{{"core.excludesFile", path.Join(files, excludesFile)}}
	if readOnly {
		env = append(env, "GIT_OPTIONAL_LOCKS=0")
		forced = append(forced, [2]string{"core.fsmonitor", ""})
	}
	for i, setting := range forced {
		env = append(env, "GIT_CONFIG_KEY_"+strconv.Itoa(i)+"="+setting[0], "GIT_CONFIG_VALUE_"+strconv.Itoa(i)+"="+setting[1])
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(len(forced)))
}

// repository is a work tree in the root, and the masks in it.
type repository struct {
	dir   string   // relative to the root
	masks []string // relative to dir
}

// group sorts masks by the innermost repository that a command can see, and returns the rest apart.
func (g *Git) group(masks []message.Mask) (repositories []*repository, loose []string) {
	masked := make(map[string]bool, len(masks))
	for _, mask := range masks {
		masked[mask.Path] = true
	}
	known := map[string]*repository{}
	var enclosing func(dir string) *repository
	enclosing = func(dir string) *repository {
		r, ok := known[dir]
		if ok {
			return r
		}
		if marker := path.Join(dir, ".git"); !masked[marker] && exists(path.Join(g.root, marker)) {
			r = &repository{dir: dir}
			repositories = append(repositories, r)
		} else if dir != "." {
			r = enclosing(path.Dir(dir))
		}
		known[dir] = r
		return r
	}
	for _, mask := range masks {
		if r := enclosing(path.Dir(mask.Path)); r == nil {
			loose = append(loose, mask.Path)
		} else if r.dir == "." {
			r.masks = append(r.masks, mask.Path)
		} else {
			r.masks = append(r.masks, mask.Path[len(r.dir)+1:])
		}
	}
	return repositories, loose
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// excludes returns a pattern for each mask. The command may yet make a repository at any level above a
// loose one, so that gets a pattern for each.
func excludes(ours, loose []string, repositories []*repository) string {
	var text strings.Builder
	seen := map[string]bool{}
	add := func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		text.WriteByte('/')
		for _, c := range []byte(name) {
			switch c {
			case '\n', '\r':
				c = '?'
			case '\\', '*', '?', '[', ' ':
				text.WriteByte('\\')
			}
			text.WriteByte(c)
		}
		text.WriteByte('\n')
	}
	for _, name := range ours {
		add(name)
	}
	for _, name := range loose {
		for more := true; more; _, name, more = strings.Cut(name, "/") {
			add(name)
		}
	}
	for _, r := range repositories {
		for _, name := range r.masks {
			add(name)
		}
	}
	return text.String()
}
