//go:build unix

package srt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/gitview"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/scratch"
)

type site struct {
	options                          Options
	installed                        installation
	layout                           *host.Layout
	search                           host.Search
	shell                            host.Shell
	env                              host.Env
	git                              *gitview.Git
	state, scratchDir, home, workDir string
}

func errNoState(cause error) error {
	return domain.Unavailable.Wrapf(cause, "the commands' files cannot be made in the state directory; set MCP_SANDBOX_STATE_DIR to one that is writable")
}

func newSite(options Options, installed installation) (*site, error) {
	err := errors.Join(os.MkdirAll(path.Join(options.StateDir, "scratch", "home"), 0o700), os.MkdirAll(path.Join(options.StateDir, "empty"), 0o700))
	if err != nil {
		return nil, errNoState(err)
	}
	state, _ := filepath.EvalSymlinks(options.StateDir)
	userHome, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	s := &site{options: options, installed: installed, state: state, scratchDir: state + "/scratch", home: state + "/scratch/home", workDir: state + "/empty"}
	s.layout = host.NewLayout(host.Machine{Root: options.Root, State: state, Home: userHome})
	s.search = s.layout.GrantToolchains(os.Getenv("PATH"))
	for _, name := range options.ReadPaths {
		s.layout.Grant(name)
	}
	s.shell = host.Shell(installed.bash)
	s.env = host.NewEnv(string(s.shell))
	s.env.Set(s.search.Env...)
	s.env.Set(host.Passed(options.PassEnv)...)
	s.git = gitview.New("", options.Root, "")
	return s, nil
}

func (s *site) limits(sealed *port.Sealed) limits {
	l := limits{cmp.Or(s.options.MemoryLimit, 4<<30), "MCP_SANDBOX_MEMORY_LIMIT", int64(cmp.Or(s.options.MaxProcesses, 1024))}
	if sealed != nil && sealed.Memory > 0 {
		l.memory, l.memorySetting = sealed.Memory, "MCP_SANDBOX_PYTHON_MEMORY_LIMIT"
	}
	return l
}

type cell struct {
	request *message.Request
	access  access
}

func strs(paths []domain.RelativePath) (names []string) {
	for _, p := range paths {
		names = append(names, p.String())
	}
	return names
}

func (s *site) prepare(launch port.Launch, networked bool) (*cell, error) {
	r := &message.Request{Private: path.Join(s.scratchDir, "run-"+rand.Text()[:10]), Proxy: networked}
	home, tmp := s.home, path.Join(r.Private, message.TmpName)
	if err := os.MkdirAll(tmp, 0o700); err != nil {
		return nil, errNoState(err)
	}
	c := &cell{request: r}
	dirs, layout, env := s.search.All, s.layout, host.Env{}
	if launch.Sealed != nil {
		r.Dir, home, dirs, layout = tmp, tmp, []string{"/usr/bin", "/bin"}, host.NewLayout(s.layout.Machine)
		for _, name := range launch.Sealed.ReadPaths {
			layout.Grant(name)
		}
		env.Set(launch.Sealed.Env...)
	} else {
		r.Dir, env = path.Join(s.options.Root, launch.Dir.String()), maps.Clone(s.env)
		c.access = access{root: s.options.Root, writable: strs(launch.View.Writable), frozen: strs(launch.View.Frozen), masked: strs(launch.View.Masked),
			secretNames: s.options.SecretNames, protectedNames: s.options.ProtectedNames}
	}
	env.Set("HOME="+home, "TMPDIR="+tmp, "PWD="+r.Dir, "PATH="+strings.Join(dirs, ":"))
	r.Env = env.List()
	if len(launch.Argv) > 0 {
		r.Command = s.shell.Program(launch.Argv, dirs)
	} else {
		r.Command = s.shell.Script(launch.Script, dirs)
	}
	_ = s.git.Show(context.TODO(), r, nil, func(context.Context, string, []string, string, io.Writer) (int, error) { return 1, nil })
	c.access.reads, c.access.hidden = shown(runtime.GOOS, layout)
	c.access.reads = append(c.access.reads, path.Join(r.Private, message.FilesName), s.installed.dir+"/vendor/seccomp")
	c.access.writes = slices.Compact([]string{home, tmp})
	return c, nil
}

func (c *cell) start(ctx context.Context, l *library, launch port.Launch) (*process, error) {
	files := path.Join(c.request.Private, message.FilesName)
	_ = os.Mkdir(files, 0o700)
	for _, file := range append(c.request.Files, message.File{Path: "entry", Content: entryScript(c.request)}) {
		if err := os.WriteFile(path.Join(files, file.Path), []byte(file.Content), 0o600); err != nil {
			return nil, errNoState(err)
		}
	}
	l.turn.Lock()
	defer l.turn.Unlock()
	line, err := l.wrap(c.access, ". "+quote(path.Join(files, "entry")))
	if err != nil {
		return nil, err
	}
	return startProcess(ctx, l.installed, line, launch)
}

func (c *cell) remove() {
	scratch.Empty(c.request.Private)
	_ = os.Remove(c.request.Private)
}
