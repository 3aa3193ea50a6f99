package assembly

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/audit"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/history"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/index"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/journal"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/osfs"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/quota"
)

// stateDir is the root's own folder in the state directory.
type stateDir string

func openRoot(settings config.Config, c *closing) (*osfs.PathSandbox, func(), error) {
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

func findState(settings config.Config, paths *osfs.PathSandbox) (stateDir, error) {
	dir, err := settings.StatePath(paths.SandboxRoot())
	return stateDir(dir), err
}

func newPolicy(settings config.Config, paths *osfs.PathSandbox) (*domain.Policy, error) {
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

func newIndex(files *osfs.Repository, policy *domain.Policy, options Options, c *closing) (port.Index, func()) {
	tree := index.New(files, index.Options{Private: policy.Rules().Private, OneShot: options.Use != Lasting})
	return tree, c.later(tree.Close)
}

func newQuotaReport(
	ctx context.Context, files *osfs.Repository, tree port.Index, lock port.Journal, policy *domain.Policy, options Options,
) (port.QuotaReport, func(), error) {
	rules := policy.Rules()
	if !rules.ReadOnly {
		if err := quota.CheckDisk(ctx, rules.Quota, tree, files.FreeSpace); err != nil {
			return nil, nil, err
		}
	}
	warn := func(err error) { options.Log.Warn().Err(err).Msg("cannot save " + domain.QuotaFile) }
	report := quota.NewReport(files, tree, lock, policy, quota.Options{OneShot: options.Use != Lasting, OnError: warn})
	return report, func() {
		if options.Use == OneLook {
			return
		}
		if err := report.Close(); err != nil {
			warn(err)
		}
	}, nil
}

func newHistory(settings config.Config, state stateDir, c *closing) (port.History, func()) {
	store := history.New(string(state), settings.HistorySize)
	return store, c.later(store.Close)
}

func newJournal(state stateDir, c *closing) (port.Journal, func()) {
	notes := journal.New(string(state))
	return notes, c.later(notes.Close)
}

func newAudit(settings config.Config, state stateDir, options Options, c *closing) (port.Audit, func()) {
	log := audit.New(cmp.Or(settings.AuditLog, filepath.Join(string(state), audit.FileName)), options.Log)
	return log, c.later(log.Close)
}

func newGuard(ctx context.Context, settings config.Config, policy *domain.Policy, ports guard.Ports, options Options) *guard.Guard {
	home, _ := os.UserHomeDir() // without one, no path is under it
	g := guard.New(policy, settings.Limits(), command.NewRouter(settings.FastPath, ports.Files.Root(), home), ports)
	// Reads can be served regardless, and every change tries again before it begins.
	if err := g.Recover(ctx); err != nil {
		options.Log.Warn().Err(err).Msg("cannot finish the change that an earlier process left")
	}
	return g
}

func newSandbox(app *application.App, state stateDir, c *closing) (*Sandbox, func()) {
	return &Sandbox{App: app, StateDir: string(state), closing: c}, app.Close
}
