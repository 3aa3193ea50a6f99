//go:build unix

// Package gitview keeps git usable under masks. Left alone it would stage an empty secret, or the deletion
// of a masked directory. So a tracked mask shows what is staged, and the others are excluded.
package gitview

import (
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// The request's files.
const (
	settingsFile = "gitconfig"
	stagedDir    = "staged/"
)

// Run runs a confined program in dir, with a read-only root, and returns its exit code. It kills the program when ctx ends.
type Run func(ctx context.Context, dir string, argv []string, input string, output io.Writer) (int, error)

// QueryEnv is for the programs that Run runs.
var QueryEnv = []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_LAZY_FETCH=1"}

// Git is the host's git, as it concerns one root.
type Git struct {
	program string // empty if there is none
	dirs    host.Dirs

	mu    sync.Mutex
	cache cache
}

// New returns a Git that remembers staged content in cacheFile.
func New(program string, dirs host.Dirs, cacheFile string) *Git {
	return &Git{program: program, dirs: dirs, cache: cache{file: cacheFile}}
}

// Show adds git's settings to a request, and gives its masks their content. ours are names at the top of the root that
// git is to ignore. The Commits are nil if none would be signed.
func (g *Git) Show(ctx context.Context, request *message.Request, ours []string, run Run) (*Commits, error) {
	repositories, loose := g.group(request.Masks)
	staged, err := g.staged(ctx, repositories, run)
	if err != nil {
		return nil, err
	}
	return g.addSettings(request, patternsOf(ours, loose, repositories), repositories, fillMasks(request, staged)), nil
}

// ShowSettings is Show for a tier whose masks have no content.
func (g *Git) ShowSettings(request *message.Request, ours []string) *Commits {
	repositories, loose := g.group(request.Masks)
	return g.addSettings(request, patternsOf(ours, loose, repositories), repositories, nil)
}

func (g *Git) addSettings(request *message.Request, excludes string, repositories []*repository, standIns []message.Mask) *Commits {
	for _, name := range request.Unstaged {
		holding, loose := g.group([]message.Mask{{Path: name}})
		excludes += patternsOf(nil, loose, holding)
	}
	s := &settingsWriter{
		dirs: g.dirs, dir: path.Join(request.Private, message.FilesName), masked: map[string]bool{},
		added: map[string]string{excludesKey: excludes},
	}
	for _, mask := range request.Masks {
		s.masked[mask.Path] = true
	}
	var filter string
	if len(standIns) > 0 {
		repositories, loose := g.group(standIns)
		s.added[attributesKey], filter = standInAttributes(patternsOf(nil, loose, repositories)), standInSettings()
	}
	user, checkouts := s.ofUser(), g.checkouts(request.Dir, repositories)
	request.Env = slices.Concat(request.Env, SettingsEnv(request.Private), g.forced(s, checkouts, request))
	request.Files = slices.Concat(request.Files, s.files, []message.File{{Path: settingsFile, Mode: message.ModeFile, Content: user + filter}})
	if !s.signs || g.program == "" || len(request.Writable) == 0 {
		return nil
	}
	return watchCommits(g.program, checkouts)
}

// fillMasks shows what is staged at each tracked mask, and a stand-in at the other dotenv files, which it returns.
func fillMasks(request *message.Request, staged []message.File) (standIns []message.Mask) {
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
		} else if domain.IsDotenv(domain.RelativePath{}.Child(path.Base(mask.Path))) {
			request.Masks[i].Source, standIns = standInFile, append(standIns, mask)
		}
	}
	if len(standIns) > 0 {
		request.Files = append(request.Files, message.File{Path: standInFile, Mode: message.ModeFile, Content: standIn})
	}
	return standIns
}

// SettingsEnv puts the user's settings, which are among the files of a launch, below a repository's own.
func SettingsEnv(private string) []string {
	return []string{"GIT_CONFIG_SYSTEM=" + path.Join(private, message.FilesName, settingsFile)}
}

// forced returns the variables that override a repository's own settings.
func (g *Git) forced(s *settingsWriter, checkouts []checkout, request *message.Request) (env []string) {
	var count int
	force := func(key, value string) {
		env = append(env, "GIT_CONFIG_KEY_"+strconv.Itoa(count)+"="+key, "GIT_CONFIG_VALUE_"+strconv.Itoa(count)+"="+value)
		count++
	}
	in := func(gitDir string) string { return "includeIf.gitdir:" + host.EscapeGlob(gitDir) + ".path" }
	// A project's tests may make repositories elsewhere, and sign there with keys of their own.
	unsigned := say(signingKey, "false") + say("tag.gpgsign", "false") + say("tag.forcesignannotated", "false")
	for _, c := range checkouts {
		var text string
		for _, file := range c.settingsFiles() {
			text += s.ofRepository(file, c.top, 0)
		}
		if !hostpath.Within(c.gitDir, g.dirs.Root) {
			text += unsigned
		}
		if text != "" {
			force(in(c.gitDir), s.write("gitconfig", text))
		}
	}
	if !request.Terminal {
		force("core.editor", "true") // nobody could close one
	}
	if len(request.Writable) > 0 {
		force(in(g.dirs.Root+"/"), s.write("gitconfig", unsigned))
	} else {
		env = append(env, "GIT_OPTIONAL_LOCKS=0")
		force("core.fsmonitor", "")
	}
	if request.WritesRepository { // it could remove objects, and then not replace the list of refs
		force("gc.auto", "0")
		force("maintenance.auto", "false")
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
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
		if marker := path.Join(dir, ".git"); !masked[marker] && exists(path.Join(g.dirs.Root, marker)) {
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

// patternsOf returns a pattern for each mask. The command may yet make a repository at any level above a
// loose one, so that gets a pattern for each.
func patternsOf(ours, loose []string, repositories []*repository) string {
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
