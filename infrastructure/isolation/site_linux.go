//go:build amd64 || arm64

package isolation

import (
	"cmp"
	"crypto/rand"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/caches"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/gitview"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/scratch"
)

// site is what the machine and the options give every launch.
type site struct {
	options Options
	layout  *host.Layout
	search  host.Search
	shell   host.Shell

	caches         *caches.Found
	certificates   *host.Certificates
	certificateEnv []string
	workTree       host.WorkTree
	repository     message.Repository // the work tree's, if it is shown

	scratchDir string // all that commands may write on disk outside the root
	home       string
	slot       func() (*scratch.Slot, error) // this server's own, claimed when it is first needed
	commands   atomic.Pointer[pool]          // once it has started
	claimed    atomic.Pointer[scratch.Slot]
	meter      *scratch.Meter
	git        *gitview.Git
}

func newSite(options Options) (*site, error) {
	homeName := "home"
	if options.ReadOnly {
		homeName = "home-readonly"
	}
	if options.Audience != "" {
		homeName += "-" + options.Audience
	}
	err := os.MkdirAll(path.Join(options.StateDir, "scratch", homeName), 0o700)
	var state string
	if err == nil {
		state, err = filepath.EvalSymlinks(options.StateDir)
	}
	if err != nil {
		return nil, domain.Unavailable.Wrapf(err, "the commands' home cannot be made in the state directory; set MCP_SANDBOX_STATE_DIR to one that is writable")
	}
	userHome, _ := filepath.EvalSymlinks(os.Getenv("HOME"))

	s := &site{options: options, scratchDir: path.Join(state, "scratch")}
	s.home = path.Join(s.scratchDir, homeName)
	s.slot = sync.OnceValues(func() (*scratch.Slot, error) { return s.claimSlot(homeName) })
	s.meter = scratch.NewMeter(s.scratchDir, path.Join(state, "scratch-size"), options.ScratchLimit)
	s.layout = host.NewLayout(host.Machine{Root: options.Root, State: state, Home: userHome})
	s.search = s.layout.GrantToolchains(os.Getenv("PATH"))
	for _, name := range options.ReadPaths {
		s.layout.Grant(name)
	}
	s.shell = host.FindShell(s.search.Trusted)
	if len(options.Caches) > 0 {
		s.layout.GrantInterpreters()
	}
	s.certificates = host.NewCertificates(s.layout)
	s.certificateEnv, s.caches = s.certificates.CarryVariables(), caches.Find(options.Caches, s.layout, s.certificates)
	s.git = gitview.New(host.Find("git", s.search.Trusted), s.layout.Machine, path.Join(state, "staged-masks"))
	if s.workTree = s.layout.FindWorkTree(); options.WorktreeGit != GitOff && s.workTree.Repository.Dir != "" {
		s.layout.ReachRepository(s.workTree)
		s.repository = s.workTree.Repository
		s.repository.Writable = options.WorktreeGit == GitWrite && !options.ReadOnly
	}
	return s, nil
}

func (s *site) claimSlot(name string) (*scratch.Slot, error) {
	slot, err := scratch.Claim(s.scratchDir, name)
	if err != nil {
		return nil, domain.Unavailable.Wrapf(err, "the commands' files cannot be kept in the state directory; set MCP_SANDBOX_STATE_DIR to one that is writable")
	}
	scratch.Empty(path.Join(slot.Dir, message.TmpName)) // a server that was killed has left it
	s.claimed.Store(slot)
	return slot, nil
}

// emptyScratch starts HOME and the caches afresh. No overlay may be in use meanwhile, so the commands' helper is renewed.
func (s *site) emptyScratch() {
	commands := s.commands.Load()
	if commands == nil {
		scratch.Reset(s.scratchDir)
		return
	}
	commands.renew(func() {
		scratch.Reset(s.scratchDir)
		if slot := s.claimed.Load(); slot != nil {
			scratch.Empty(slot.Dir)
		}
		_, _ = s.furnish(commands.namespaces, commands.overlays) // without it, tools only miss the caches
	})
}

// close is for when no command runs any more.
func (s *site) close() {
	if slot := s.claimed.Swap(nil); slot != nil {
		scratch.Empty(path.Join(slot.Dir, message.TmpName))
		slot.Release()
	}
}

// homeIn returns HOME as the commands of a tier name it.
func (s *site) homeIn(namespaces bool) string {
	if namespaces {
		return message.HomeDir
	}
	return s.home
}

func (s *site) setup(namespaces bool, sealed *port.Sealed) (*message.Setup, error) {
	setup := &message.Setup{
		Namespaces: namespaces,
		OneShot:    s.options.OneShot,
		Root:       s.options.Root,
		Home:       s.home,
		Memory:     s.options.MemoryLimit,
		Tasks:      int64(s.options.MaxProcesses),
		Scratch:    s.options.ScratchLimit,
	}
	layout, home := s.layout, message.HomeDir
	if sealed != nil {
		layout, home = host.NewLayout(s.layout.Machine), "/tmp"
		for _, name := range sealed.ReadPaths {
			layout.Grant(name)
		}
		setup.Sealed, setup.Root, setup.Home = true, "", ""
		setup.Hidden = []string{s.options.Root}
		setup.Memory = cmp.Or(sealed.Memory, setup.Memory)
	}
	setup.Grants, setup.Hidden = layout.Grants(), append(setup.Hidden, layout.Hidden()...)
	setup.Files = append(host.Accounts(home, string(s.shell)), layout.Links()...)
	if sealed != nil {
		return setup, nil
	}
	return setup, s.addMachine(setup)
}

// addMachine adds what only commands get: caches, ports, a work tree's repository, and a temporary directory that lasts.
func (s *site) addMachine(setup *message.Setup) error {
	setup.Repository, setup.Sockets = s.repository, len(s.options.PublishPorts)+len(s.options.HostPorts) > 0
	setup.Caches = s.caches.Shown(setup.Namespaces)
	if setup.Namespaces && len(setup.Caches.Dirs) == 0 {
		return nil
	}
	slot, err := s.slot()
	if err != nil {
		return err
	}
	if !setup.Namespaces {
		setup.Tmp = path.Join(slot.Dir, message.TmpName)
		return os.MkdirAll(setup.Tmp, 0o700)
	}
	links, _ := s.caches.CargoHome(message.HomeDir)
	setup.Files, setup.Caches.Home, setup.Caches.Changes = append(setup.Files, links...), s.layout.Home, slot.Dir
	return nil
}

func (s *site) request(pool *pool, launch port.Launch) *message.Request {
	r := &message.Request{Private: message.CellDir}
	home, tmp := s.homeIn(pool.namespaces), "/tmp"
	if !pool.namespaces {
		r.Private = path.Join(s.scratchDir, "run-"+rand.Text()[:10])
		tmp = cmp.Or(pool.tmp, path.Join(r.Private, message.TmpName))
	}
	// A file in the root must not stand in for a program that was let through as read-only.
	dirs := s.search.Trusted
	if launch.Sealed == nil && len(launch.View.Writable) > 0 {
		dirs = s.search.All
	}

	env := host.Env{}
	if launch.Sealed != nil {
		r.Dir, home, dirs = tmp, tmp, []string{"/usr/bin", "/bin"}
		env.Set(launch.Sealed.Env...)
	} else {
		r.Dir = path.Join(s.options.Root, launch.Dir.String())
		setView(r, launch.View)
		env = maps.Clone(pool.env)
		r.WritesRepository = len(r.Writable) > 0 && s.mayWriteRepository(pool.namespaces)
	}
	env.Set("HOME="+home, "TMPDIR="+tmp, "PWD="+r.Dir, "PATH="+strings.Join(dirs, ":"))
	r.Env = env.List()

	if len(launch.Argv) > 0 {
		r.Command = s.shell.Program(launch.Argv, dirs)
	} else {
		r.Command = s.shell.Script(launch.Script, dirs)
	}
	return r
}

func setView(r *message.Request, view port.View) {
	r.Writable, r.Frozen = outermost(view.Writable), outermost(view.Frozen)
	for _, name := range outermost(view.Masked) {
		r.Masks = append(r.Masks, message.Mask{Path: name})
	}
}

// outermost returns, in order, the paths that lie within no other.
func outermost(paths []domain.RelativePath) (names []string) {
	var last domain.RelativePath
	for _, p := range slices.SortedFunc(slices.Values(paths), domain.RelativePath.Compare) {
		if len(names) == 0 || !p.Within(last) {
			names, last = append(names, p.String()), p
		}
	}
	return names
}
