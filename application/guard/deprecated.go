package guard

import (
	"cmp"
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// New returns a guard whose errors end in advice, and whose operations are named after the tools.
// A zero timeout is none. A call that needs a missing port fails, and names it.
//
// Deprecated: Use Open, which reports a missing port at once.
func New(policy *domain.Policy, limits domain.Limits, router *command.Router, ports Ports) *Guard {
	// Programs could leave out these two as long as they made no call that used them.
	if ports.Index == nil {
		ports.Index = noIndex{}
	}
	if ports.Journal == nil {
		ports.Journal = noJournal{}
	}
	g, err := Open(Config{Policy: policy, Limits: domain.Limits{MaxOutput: limits.MaxOutput, RunsPerMinute: limits.RunsPerMinute}, Router: router, Ports: ports})
	if err != nil {
		g = &Guard{policy: cmp.Or(policy, &domain.Policy{}), ports: Ports{Files: noFiles{err: err}, History: noHistory{}, Journal: noJournal{}}}
		g.router = cmp.Or(router, &command.Router{})
		g.calls.refusal = err
	}
	g.legacy, g.limits.Timeout, g.limits.MaxTimeout = true, limits.Timeout, limits.MaxTimeout
	return g
}

// These stand for missing ports. Each has only the methods that a call reaches before it fails.
type (
	noIndex   struct{ port.Index }
	noJournal struct{ port.Journal }
	noHistory struct{ port.History }
	noFiles   struct {
		port.FileSystem
		err error
	}
)

func missing(name string) error {
	return domain.InvalidArgument.Errorf("the guard was given no %s", name)
}

func (noIndex) Refresh(context.Context) error                { return missing("Index") }
func (noIndex) Verify(context.Context) error                 { return missing("Index") }
func (noIndex) Settle(context.Context) error                 { return missing("Index") }
func (noIndex) Usage() domain.Usage                          { return domain.Usage{} }
func (noJournal) Lock(context.Context) (func(), error)       { return nil, missing("Journal") }
func (noJournal) Unfinished() bool                           { return false }
func (noHistory) Capacity() int64                            { return 0 }
func (noFiles) Root() string                                 { return "" }
func (f noFiles) Locate(string) (domain.RelativePath, error) { return domain.RelativePath{}, f.err }

var legacyOperations = map[string]string{
	"Files.Read": "read_file", "Files.ReadBytes": "read_file", "Files.ReadMany": "read_multiple_files",
	"Files.Write": "write_file", "Files.Append": "append_file", "Files.Edit": "edit_file",
	"Files.Directory": "list_directory", "Files.Outline": "directory_tree", "Files.Find": "search_files", "Files.Grep": "search_content",
	"Files.Info": "get_file_info", "Files.Stat": "get_file_info", "Files.Exists": "exists", "Files.Quota": "get_quota_status",
	"Files.CreateDirectory": "create_directory", "Files.Delete": "delete_file", "Files.DeleteDirectory": "delete_directory",
	"Files.Move": "move_file", "Files.Copy": "copy_file", "Files.ValidateRead": "validate_read", "Files.ValidateWrite": "validate_write",
	"History.List": "history", "History.Diffs": "history", "History.Undo": "undo", "Guard.Run": "run_command", "Python.Run": "run_python",
}

func (g *Guard) legacyOperation(useCase string) string {
	if !g.legacy {
		return useCase
	}
	return cmp.Or(legacyOperations[useCase], useCase)
}

func (g *Guard) legacyError(err error) error {
	if !g.legacy {
		return err
	}
	return withAdvice(err)
}

func (c Caller) legacyWarn(warning domain.Warning) {
	if c.Warn != nil {
		c.Warn(legacyWarning(warning))
	}
}
