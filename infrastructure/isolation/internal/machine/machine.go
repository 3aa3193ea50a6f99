//go:build unix

// Package machine gathers what this machine and the settings give a process, in whichever tier: its toolchains,
// caches, git settings and variables, and a HOME within its limit.
package machine

import (
	"crypto/rand"
	"os"
	"path"
	"path/filepath"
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

// Options are those of isolation.Options that mean the same in every tier.
type Options struct {
	Root, StateDir, Audience   string
	ReadOnly                   bool
	PassEnv, ReadPaths, Caches []string
	OtherRoots                 []string
	Limits                     Limits

	ShowsRepository, WritesRepository bool // of a root that is a linked work tree
}

// Machine is what one root's processes get from the host. It is found once, and is safe for concurrent use.
type Machine struct {
	Layout *host.Layout
	Shell  host.Shell
	Caches *caches.Found
	Git    *gitview.Git
	Limits Limits

	WorkTree   host.WorkTree
	Repository message.Repository // the work tree's, if it is shown

	Home string                        // the commands'
	Slot func() (*scratch.Slot, error) // this server's own, claimed when it is first needed

	options        Options
	search         host.Search
	certificates   *host.Certificates
	certificateEnv []string
	scratchDir     string // all that commands may write on disk outside the root
	claimed        atomic.Pointer[scratch.Slot]
	meter          *scratch.Meter

	furnishing sync.Mutex
	furniture  []message.File // what HOME is to hold
}

// New looks at the machine, and makes the commands' HOME.
func New(options Options) (*Machine, error) {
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

	m := &Machine{options: options, Limits: options.Limits.orDefaults(), scratchDir: path.Join(state, "scratch")}
	m.Home = path.Join(m.scratchDir, homeName)
	m.Slot = UntilSuccess(func() (*scratch.Slot, error) { return m.claimSlot(homeName) })
	m.meter = scratch.NewMeter(m.scratchDir, path.Join(state, "scratch-size"), m.Limits.Scratch)
	m.Layout = host.NewLayout(host.Dirs{Root: options.Root, State: state, Home: userHome, OtherRoots: options.OtherRoots})
	m.search = m.Layout.GrantToolchains(os.Getenv("PATH"))
	for _, name := range options.ReadPaths {
		m.Layout.Grant(name)
	}
	m.Shell = host.FindShell(m.search.Trusted)
	if len(options.Caches) > 0 {
		m.Layout.GrantInterpreters()
	}
	m.certificates = host.NewCertificates(m.Layout)
	m.certificateEnv, m.Caches = m.certificates.CarryVariables(), caches.Find(options.Caches, m.Layout, m.certificates)
	m.Git = gitview.New(host.Find("git", m.search.Trusted), m.Layout.Dirs, path.Join(state, "staged-masks"))
	if m.WorkTree = m.Layout.FindWorkTree(); options.ShowsRepository && m.WorkTree.Repository.Dir != "" {
		m.Layout.ReachRepository(m.WorkTree)
		m.Repository = m.WorkTree.Repository
		m.Repository.Writable = options.WritesRepository && !options.ReadOnly
	}
	return m, nil
}

// SealedLayout returns what a sealed process may read.
func (m *Machine) SealedLayout(sealed *port.Sealed) *host.Layout {
	layout := host.NewLayout(m.Layout.Dirs)
	for _, name := range sealed.ReadPaths {
		layout.Grant(name)
	}
	return layout
}

// NewPrivate returns a name for the directory of one launch, where the limit on HOME counts it.
func (m *Machine) NewPrivate() string { return path.Join(m.scratchDir, "run-"+rand.Text()[:10]) }

func (m *Machine) claimSlot(name string) (*scratch.Slot, error) {
	slot, err := scratch.Claim(m.scratchDir, name)
	if err != nil {
		return nil, StateError(err)
	}
	scratch.Empty(path.Join(slot.Dir, message.TmpName)) // a server that was killed has left it
	m.claimed.Store(slot)
	return slot, nil
}

// LastingTmp makes the temporary directory on disk that this server's commands share.
func (m *Machine) LastingTmp() (string, error) {
	slot, err := m.Slot()
	if err != nil {
		return "", err
	}
	tmp := path.Join(slot.Dir, message.TmpName)
	if err := os.MkdirAll(tmp, 0o700); err != nil {
		return "", StateError(err)
	}
	return tmp, nil
}

// StateError explains a failure to write in the state directory.
func StateError(cause error) error {
	return domain.Unavailable.Wrapf(cause, "the commands' files cannot be kept in the state directory; set MCP_SANDBOX_STATE_DIR to one that is writable")
}

// EmptyScratch removes all that commands have kept on disk outside the root, those of other servers too.
func (m *Machine) EmptyScratch() {
	scratch.Reset(m.scratchDir)
	if slot := m.claimed.Load(); slot != nil {
		scratch.Empty(slot.Dir)
	}
}

// Close is for when no command runs any more.
func (m *Machine) Close() {
	if slot := m.claimed.Swap(nil); slot != nil {
		scratch.Empty(path.Join(slot.Dir, message.TmpName))
		slot.Release()
	}
}
