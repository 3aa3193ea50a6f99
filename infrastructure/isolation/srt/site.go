//go:build unix

package srt

import (
	"os"
	"path"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
)

// site is what the machine, the installation and the options give every launch.
type site struct {
	options   Options
	installed installation
	machine   *machine.Machine
	env       host.Env // of commands
	workDir   string   // Node's
}

func newSite(options Options, installed installation) (*site, error) {
	if len(options.PublishPorts)+len(options.HostPorts) > 0 {
		return nil, domain.Unavailable.Errorf("the %s tier cannot open single ports for MCP_SANDBOX_PUBLISH_PORTS and MCP_SANDBOX_HOST_PORTS; "+
			"empty those settings. A port of the host can be listed in MCP_SANDBOX_ALLOWED_DOMAINS, for programs that use a proxy", TierName)
	}
	m, err := machine.New(machine.Options{
		Root: options.Root, StateDir: options.StateDir, ReadOnly: options.ReadOnly,
		Audience: options.Audience + "srt", // HOME is furnished differently in each tier
		PassEnv:  options.PassEnv, ReadPaths: options.ReadPaths, Caches: options.Caches, OtherRoots: options.OtherRoots,
		Limits: machine.Limits{Memory: options.MemoryLimit, Tasks: int64(options.MaxProcesses), Scratch: options.ScratchLimit},

		ShowsRepository: options.WorktreeGit != isolation.GitOff, WritesRepository: options.WorktreeGit == isolation.GitWrite,
	})
	if err != nil {
		return nil, err
	}
	s := &site{options: options, installed: installed, machine: m, workDir: path.Join(m.Layout.State, "empty")}
	if err := s.checkPlaces(); err != nil {
		return nil, err
	}
	m.Shell = host.Shell(installed.bash)
	for _, program := range installed.insiders() {
		m.Layout.Grant(program)
	}
	if err := os.MkdirAll(s.workDir, 0o700); err != nil {
		return nil, machine.StateError(err)
	}
	s.env, err = s.furnish()
	return s, err
}

// checkPlaces refuses those that sandbox-runtime cannot be told of.
func (s *site) checkPlaces() error {
	state := s.machine.Layout.State
	isShared := func(tmp string) bool { return hostpath.Within(s.options.Root, tmp) || hostpath.Within(state, tmp) }
	switch {
	case hostpath.Within(state, s.options.Root):
		return domain.MoveStateOut.For(domain.Unavailable.Errorf("the %s tier cannot give commands a HOME in a state directory that lies inside the root", TierName))
	case !isPlain(state):
		return domain.Unavailable.Errorf("the %s tier cannot use a state directory with a bracket, * or ? in its path; set MCP_SANDBOX_STATE_DIR to another", TierName)
	case slices.ContainsFunc(s.options.ReadPaths, func(name string) bool { return !isPlain(name) }):
		return domain.Unavailable.Errorf("the %s tier cannot show a path with a bracket, * or ? in it; list a directory above it in MCP_SANDBOX_READ_PATHS", TierName)
	case slices.ContainsFunc(sharedTmp, isShared):
		return domain.Unavailable.Errorf("the root or the state directory lies in sandbox-runtime's own temporary directory, which all its users can write; choose another")
	}
	return nil
}

func (s *site) furnish() (host.Env, error) {
	terms := machine.Terms{Home: s.machine.Home}
	if proxy := s.options.Proxy; proxy != nil {
		terms.Proxied, terms.HostsListed, terms.Bypass = true, !s.options.NoHostListed, proxy.Bypass()
	}
	return s.machine.Furnish(terms)
}
