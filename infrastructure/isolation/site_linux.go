//go:build amd64 || arm64

package isolation

import (
	"cmp"
	"path"
	"sync/atomic"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// site is what the machine and the options give every launch, in the terms of a helper.
type site struct {
	options  Options
	machine  *machine.Machine
	commands atomic.Pointer[pool] // once it has started
}

func newSite(options Options) (*site, error) {
	m, err := machine.New(machine.Options{
		Root: options.Root, StateDir: options.StateDir, Audience: options.Audience, ReadOnly: options.ReadOnly,
		PassEnv: options.PassEnv, ReadPaths: options.ReadPaths, Caches: options.Caches, OtherRoots: options.OtherRoots,
		Limits: machine.Limits{Memory: options.MemoryLimit, Tasks: int64(options.MaxProcesses), Scratch: options.ScratchLimit},

		ShowsRepository: options.WorktreeGit != GitOff, WritesRepository: options.WorktreeGit == GitWrite,
	})
	if err != nil {
		return nil, err
	}
	return &site{options: options, machine: m}, nil
}

// furnish prepares HOME for the launches of a helper that has started, and returns their variables.
func (s *site) furnish(namespaces, overlays bool) (host.Env, error) {
	terms := machine.Terms{Home: s.homeIn(namespaces), Account: namespaces, Overlays: overlays}
	if s.options.hasProxy(namespaces) {
		terms.Proxied, terms.HostsListed, terms.Bypass = true, !s.options.NoHostListed, s.options.Proxy.Bypass()
	}
	return s.machine.Furnish(terms)
}

// hasProxy reports whether a command in a tier may get a network.
func (o Options) hasProxy(namespaces bool) bool {
	return o.Proxy != nil && (namespaces || !o.NoHostListed)
}

// emptyScratch starts HOME and the caches afresh. No overlay may be in use meanwhile, so the commands' helper is renewed.
func (s *site) emptyScratch() {
	commands := s.commands.Load()
	if commands == nil {
		s.machine.EmptyScratch()
		return
	}
	commands.renew(s.machine.EmptyScratch)
}

// homeIn returns HOME as the commands of a tier name it.
func (s *site) homeIn(namespaces bool) string {
	if namespaces {
		return message.HomeDir
	}
	return s.machine.Home
}

func (s *site) setup(namespaces bool, sealed *port.Sealed) (*message.Setup, error) {
	m := s.machine
	setup := &message.Setup{
		Namespaces: namespaces,
		OneShot:    s.options.OneShot,
		Root:       s.options.Root,
		Home:       m.Home,
		Tasks:      m.Limits.Tasks,
		Scratch:    m.Limits.Scratch,
	}
	setup.Memory, _ = m.Limits.MemoryOf(sealed)
	layout, home := m.Layout, message.HomeDir
	if sealed != nil {
		layout, home = m.SealedLayout(sealed), "/tmp"
		setup.Sealed, setup.Root, setup.Home = true, "", ""
		setup.Hidden = []string{s.options.Root}
	}
	setup.Grants, setup.Hidden = layout.Grants(), append(setup.Hidden, layout.Hidden()...)
	setup.Files = append(host.Accounts(home, string(m.Shell)), layout.Links()...)
	if sealed != nil {
		return setup, nil
	}
	return setup, s.addMachine(setup)
}

// addMachine adds what only commands get: caches, ports, a work tree's repository, and a temporary directory that lasts.
func (s *site) addMachine(setup *message.Setup) (err error) {
	m := s.machine
	setup.Repository, setup.Sockets = m.Repository, len(s.options.PublishPorts)+len(s.options.HostPorts) > 0
	setup.Caches = m.Caches.Shown(setup.Namespaces)
	if !setup.Namespaces {
		setup.Tmp, err = m.LastingTmp()
		return err
	}
	if len(setup.Caches.Dirs) == 0 {
		return nil
	}
	slot, err := m.Slot()
	if err != nil {
		return err
	}
	links, _ := m.Caches.CargoHome(message.HomeDir)
	setup.Files, setup.Caches.Home, setup.Caches.Changes = append(setup.Files, links...), m.Layout.Home, slot.Dir
	return nil
}

func (s *site) request(pool *pool, launch port.Launch) *message.Request {
	places := machine.Places{Private: message.CellDir, Home: s.homeIn(pool.namespaces), Tmp: "/tmp"}
	if !pool.namespaces {
		places.Private = s.machine.NewPrivate()
		places.Tmp = cmp.Or(pool.tmp, path.Join(places.Private, message.TmpName))
	}
	r := s.machine.Request(launch, places, pool.env)
	r.WritesRepository = len(r.Writable) > 0 && s.mayWriteRepository(pool.namespaces)
	return r
}
