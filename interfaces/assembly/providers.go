package assembly

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/mcpsandbox/mcp-sandbox/domain/hosts"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/proxy"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/python"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/audit"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/held"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/history"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/index"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/journal"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/osfs"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/quota"
)

// StateDir is the root's own folder in the state directory.
type StateDir string

// OpenRoot opens the root.
func OpenRoot(settings config.Config, c *Closing) (*osfs.PathSandbox, func(), error) {
	root, err := settings.RootPath()
	if err != nil {
		return nil, nil, err
	}
	paths, err := osfs.NewPathSandbox(root)
	if err != nil {
		return nil, nil, err
	}
	return paths, c.later(paths.Close), nil
}

// FindState finds the root's folder in the state directory.
func FindState(settings config.Config, paths *osfs.PathSandbox) (StateDir, error) {
	dir, err := settings.StatePath(paths.SandboxRoot())
	return StateDir(dir), err
}

// NewPolicy compiles the rules.
func NewPolicy(settings config.Config, paths *osfs.PathSandbox) (*domain.Policy, error) {
	var auditFiles []string
	if settings.AuditLog != "" {
		auditFiles = audit.Files(settings.AuditLog)
	}
	rules, err := settings.Rules(paths.SandboxRoot(), auditFiles...)
	if err != nil {
		return nil, err
	}
	return domain.NewPolicy(rules)
}

// NewFiles provides the port.FileSystem.
func NewFiles(disk *osfs.Repository, options Options) port.FileSystem {
	return wrap[port.FileSystem](options.Wrap.Files, disk)
}

// NewIndex provides the port.Index.
func NewIndex(files port.FileSystem, policy *domain.Policy, state StateDir, options Options, c *Closing) (port.Index, func()) {
	tree := index.New(files, index.Options{
		Private: policy.Rules().Private, OneShot: options.Use != Lasting, ShortlistFile: filepath.Join(string(state), "shortlists"),
	})
	return wrap[port.Index](options.Wrap.Index, tree), c.later(tree.Close)
}

// NewQuotaReport provides the port.QuotaReport. It fails if the unused quota exceeds the free disk.
func NewQuotaReport(
	ctx context.Context, disk *osfs.Repository, files port.FileSystem, tree port.Index, lock port.Journal, policy *domain.Policy, options Options,
) (port.QuotaReport, func(), error) {
	rules := policy.Rules()
	if !rules.ReadOnly {
		if err := quota.CheckDisk(ctx, rules.Quota, tree, disk.FreeSpace); err != nil {
			return nil, nil, err
		}
	}
	warn := func(err error) { options.Log.Warn().Err(err).Msg("cannot save " + domain.QuotaFile) }
	report := quota.NewReport(files, tree, lock, policy, quota.Options{OneShot: options.Use != Lasting, OnError: warn})
	return wrap[port.QuotaReport](options.Wrap.Report, report), func() {
		if options.Use == OneLook {
			return
		}
		if err := report.Close(); err != nil {
			warn(err)
		}
	}, nil
}

// NewHistory provides the port.History.
func NewHistory(settings config.Config, state StateDir, options Options, c *Closing) (port.History, func()) {
	newStore := history.NewAtLeast
	if settings.ChoseHistorySize() {
		newStore = history.New
	}
	store := newStore(string(state), settings.HistorySize)
	return wrap[port.History](options.Wrap.History, store), c.later(store.Close)
}

// NewJournal provides the port.Journal.
func NewJournal(state StateDir, options Options, c *Closing) (port.Journal, func()) {
	notes := journal.New(string(state))
	return wrap[port.Journal](options.Wrap.Journal, notes), c.later(notes.Close)
}

// NewAnchor provides the port.Anchor.
func NewAnchor(paths *osfs.PathSandbox) port.Anchor { return paths }

// NewOuterIgnores provides the port.OuterIgnores.
func NewOuterIgnores(paths *osfs.PathSandbox) port.OuterIgnores { return paths }

// NewPlaceholders provides the port.Placeholders.
func NewPlaceholders(paths *osfs.PathSandbox) port.Placeholders { return paths }

// NewReserve provides the port.Reserve. A history that is not the usual one may not be on that disk, so it gets none unasked.
func NewReserve(state StateDir, options Options) port.Reserve {
	if options.Wrap.History != nil && options.Wrap.Reserve == nil {
		return nil
	}
	return wrap[port.Reserve](options.Wrap.Reserve, history.NewReserve(string(state)))
}

// NewTraces provides the port.TraceStore.
func NewTraces(state StateDir, options Options, c *Closing) (port.TraceStore, func()) {
	traces := history.NewTraces(string(state))
	return wrap[port.TraceStore](options.Wrap.Traces, traces), c.later(traces.Close)
}

// NewHeld provides the port.HeldStore.
func NewHeld(state StateDir, options Options) port.HeldStore {
	return wrap[port.HeldStore](options.Wrap.Held, held.New(string(state)))
}

// NewOriginals provides the port.Originals.
func NewOriginals(state StateDir, options Options) port.Originals {
	return wrap[port.Originals](options.Wrap.Originals, history.NewOriginals(string(state)))
}

// NewWatch provides the port.WriteWatch.
func NewWatch(paths *osfs.PathSandbox, options Options, c *Closing) (port.WriteWatch, func()) {
	watch := index.NewWrites(paths.SandboxRoot())
	return wrap[port.WriteWatch](options.Wrap.Watch, watch), c.later(watch.Close)
}

// NewAudit provides the port.Audit.
func NewAudit(settings config.Config, state StateDir, options Options, c *Closing) (port.Audit, func()) {
	log := audit.New(cmp.Or(settings.AuditLog, filepath.Join(string(state), audit.FileName)), options.Log)
	if settings.AuditLog != "" {
		log.Root, _ = settings.RootPath() // the root is open by now
	}
	return wrap[port.Audit](options.Wrap.Audit, log), c.later(log.Close)
}

// NewIsolator provides the port.Isolator, with a proxy if some host is allowed or may be asked for.
func NewIsolator(
	settings config.Config, paths *osfs.PathSandbox, state StateDir, policy *domain.Policy, log port.Audit, options Options, c *Closing,
) (port.Isolator, func(), error) {
	allowed, err := hosts.Parse(settings.AllowedDomains)
	if err != nil {
		return nil, nil, err
	}
	var network isolation.Proxy // nil is no network
	if !allowed.Empty() || settings.Ask {
		network = proxy.New(allowed, log)
	}
	isolator := isolatorFor(runtime.GOOS, settings, policy, isolation.Options{
		Root:         paths.SandboxRoot(),
		OtherRoots:   settings.OtherRoots,
		StateDir:     string(state),
		Tier:         settings.Isolation,
		ReadOnly:     settings.ReadOnly,
		MemoryLimit:  settings.MemoryLimit,
		MaxProcesses: settings.ProcessLimit,
		ScratchLimit: settings.ScratchLimit,
		PassEnv:      settings.PassEnv,
		ReadPaths:    settings.ReadPaths,
		Proxy:        network,
		NoHostListed: allowed.Empty(),
		Caches:       settings.HostCaches,
		WorktreeGit:  map[string]isolation.GitAccess{"read": isolation.GitRead, "write": isolation.GitWrite}[settings.WorktreeGit],
		PublishPorts: settings.PublishPorts,
		HostPorts:    settings.HostPorts,
		Forwarder:    proxy.NewForwarder(log),
		OneShot:      options.Use != Lasting,
		Audience:     audience(settings),
	})
	return wrap[port.Isolator](options.Wrap.Isolator, isolator), c.later(isolator.Close), nil
}

// audience is equal for settings that let commands read the same things and reach the same hosts.
func audience(s config.Config) string {
	var writeDirs []string // which are readable too, where the readable ones are listed
	if len(s.ReadDirs) > 0 {
		writeDirs = s.WriteDirs
	}
	settings := fmt.Appendf(nil, "%t %t %t %t %q", s.AllowHidden, s.BlockDangerous, s.StrictDirs, s.Isolation == "landlock",
		[][]string{s.Secrets, s.AllowedExtensions, s.BlockedExtensions, s.ReadDirs, writeDirs, s.Rebuildable, s.ReadPaths, s.PassEnv, s.AllowedDomains})
	if showsGit := s.WorktreeGit != "off"; showsGit || len(s.HostCaches)+len(s.CommandSecrets)+len(s.HostPorts) > 0 { // so that the others keep their HOME
		settings = fmt.Appendf(settings, " %t %q %q %d", showsGit, s.HostCaches, s.CommandSecrets, s.HostPorts)
	}
	sum := sha256.Sum256(settings)
	return hex.EncodeToString(sum[:6])
}

// NewPython provides the port.Python.
func NewPython(settings config.Config, paths *osfs.PathSandbox, isolator port.Isolator, options Options, c *Closing) (port.Python, func()) {
	runner := python.NewBeside(settings.OtherRoots, python.Options{
		Interpreter: settings.Python, Root: paths.SandboxRoot(), Memory: settings.PythonMemoryLimit, OneShot: options.Use != Lasting,
	}, isolator)
	return wrap[port.Python](options.Wrap.Python, runner), c.later(runner.Close)
}

// NewGuard provides the guard, and has it finish what a killed process left undone.
func NewGuard(ctx context.Context, settings config.Config, policy *domain.Policy, ports guard.Ports, paths *osfs.PathSandbox, options Options) (*guard.Guard, error) {
	home, _ := os.UserHomeDir() // without one, no path is under it
	g, err := guard.Open(guard.Config{
		Policy: policy, Limits: settings.Limits(), Router: command.NewRouter(settings.FastPath, paths.SandboxRoot(), home), Ports: ports,
		Tracking: domain.Tracking(settings.WriteTracking), Git: userGit(home),
	})
	if err != nil {
		return nil, err
	}
	// Reads can be served regardless, and every change tries again before it begins.
	if err := g.Recover(ctx); err != nil {
		options.Log.Warn().Err(err).Msg("cannot finish the change that an earlier process left")
	}
	return g, nil
}

func userGit(home string) guard.UserGit {
	user := guard.UserGit{Home: filepath.ToSlash(home)}
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	for _, name := range []string{os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig"), filepath.Join(configHome, "git", "config")} {
		if content, err := os.ReadFile(name); err == nil {
			user.Settings = append(user.Settings, content)
		}
	}
	return user
}

// NewApp provides the use cases. Its clean-up ends the jobs and waits for the calls in flight.
func NewApp(settings config.Config, g *guard.Guard, runtime port.Python) (*application.App, func()) {
	app := application.New(g, guard.NewPython(g, runtime, settings.PythonRules()))
	return app, func() {
		app.Close()
		g.Close()
	}
}
