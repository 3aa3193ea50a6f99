package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// maxScript is below the 128 KB that Linux allows one argument.
const maxScript = 120 << 10

// run is one command or job on its way through the guard.
type run struct {
	*call
	cmd      Command
	route    command.Route
	level    access
	tier     port.Tier
	glimpse  *survey // used in place of the guard's, if set
	exposure exposure
	baseline baseline
	process  port.Process
	outcome  Outcome
}

// prepare checks the rules that need no lock, and finds the route and the tier.
func (r *run) prepare(writable access) error {
	if err := r.decide(); err != nil {
		return err
	}
	if r.route == command.Sandbox && !r.policy.Rules().ReadOnly {
		r.level = writable
	}
	if err := r.admit(); err != nil {
		return err
	}
	var both errgroup.Group // the first run waits for the kernel and for the disk
	if r.level == readOnly {
		both.Go(r.lookAround)
	}
	var err error
	r.tier, err = r.ports.Isolator.Tier(r.ctx)
	return cmp.Or(err, both.Wait())
}

// decide checks the command itself, and finds its route.
func (r *run) decide() error {
	line := r.cmd.String()
	r.event.Command = line[:min(len(line), maxAuditedText)]
	if err := errors.Join(r.CheckCommands(), r.ctx.Err()); err != nil {
		return err
	}
	if err := checkCommandLine(r.cmd, line); err != nil {
		return err
	}
	if !r.cmd.Dir.IsRoot() {
		dir, err := (&View{call: r.call}).Stat(r.cmd.Dir)
		if err != nil {
			return err
		}
		if dir.Kind != domain.Directory {
			return domain.InvalidArgument.Errorf("the working directory %q is not a directory", r.cmd.Dir)
		}
		r.cmd.Dir = dir.Path
	}
	decision := r.Route(r.cmd)
	r.route, r.event.Route, r.event.Reason = decision.Route, string(decision.Route), decision.Reason
	if decision.Route == command.Refused {
		return domain.Forbidden.Errorf("the command is refused: %s. fast_path.fallback_to_sandbox: true would run it confined", decision.Reason)
	}
	return nil
}

func checkCommandLine(cmd Command, line string) error {
	switch {
	case strings.TrimSpace(line) == "":
		return domain.InvalidArgument.Errorf("the command is empty")
	case cmd.Script != "" && len(cmd.Argv) > 0:
		return domain.InvalidArgument.Errorf("give a script or a program with arguments, not both")
	case strings.ContainsRune(cmd.Script+strings.Join(cmd.Argv, ""), 0):
		return domain.InvalidArgument.Errorf("the command holds a NUL character")
	case len(cmd.Script) > maxScript:
		return domain.InvalidArgument.Errorf("the command is %d bytes long and the limit is %d; write it to a file and run that", len(cmd.Script), maxScript)
	case cmd.Timeout < 0:
		return domain.InvalidArgument.Errorf("the timeout may not be negative")
	}
	return nil
}

// lookAround finds what must be masked for a run that only reads.
func (r *run) lookAround() (err error) {
	if r.hasRun.Swap(true) {
		return r.ports.Index.Refresh(r.ctx)
	}
	r.glimpse, err = r.glance()
	return err
}

func (r *run) start() (err error) {
	surveyed := r.surveyed
	if r.glimpse != nil {
		surveyed = func(use func(*survey)) { use(r.glimpse) }
	}
	if r.exposure, err = r.expose(r.tier, r.level, surveyed); err != nil {
		return err
	}
	if r.level != readOnly {
		r.baseline = r.newBaseline()
	}
	r.process, err = r.ports.Isolator.Start(r.ctx, port.Launch{
		Script: r.cmd.Script, Argv: r.cmd.Argv, Dir: r.cmd.Dir, View: r.exposure.view,
		Stdin: r.cmd.Stdin, Stdout: r.cmd.Stdout, Stderr: r.cmd.Stderr,
	})
	if err == nil {
		r.outcome.Route = r.route
	}
	return err
}

// startCheckpointed needs the lock. The journal's run lets the next process finish the work if this one is killed.
func (r *run) startCheckpointed() (id string, err error) {
	r.hasRun.Store(true)
	if err := r.takeCheckpoint(r.tier); err != nil {
		return "", err
	}
	if id, err = r.ports.Journal.AddRun(port.Run{Command: r.event.Command, Job: r.level == asJob}); err != nil {
		return "", err
	}
	if err := r.start(); err != nil {
		return "", errors.Join(err, r.ports.Journal.RemoveRun(id))
	}
	return id, nil
}

func (r *run) runReadOnly() error {
	if err := r.start(); err != nil {
		return err
	}
	return r.supervise(r.timeout(), nil)
}

func (r *run) runCheckpointed() error {
	unlock, _, err := r.lock()
	if err != nil {
		return err
	}
	defer unlock()
	id, err := r.startCheckpointed()
	if err != nil {
		return err
	}
	stopped := r.supervise(r.timeout(), nil)
	r.detach()
	if err := r.reviewCommand(stopped); err != nil {
		// The run stays in the journal, so whoever takes the lock next tries again.
		return errors.Join(domain.Explain(err).Code.Wrapf(err, "the command ran, but then: %s", domain.Explain(err).Message), stopped)
	}
	return errors.Join(stopped, r.ports.Journal.RemoveRun(id))
}

func (r *run) reviewCommand(stopped error) (err error) {
	if err := r.verifyIndex(); err != nil {
		return err
	}
	review := review{call: r.call, level: asCommand, command: r.event.Command}
	overQuota := r.checkQuotaSince(r.baseline)
	r.outcome.Change, err = review.conclude(overQuota != nil)
	r.outcome.Notes = append(r.outcome.Notes, review.notes...)
	if overQuota != nil && !errors.Is(stopped, domain.QuotaExceeded) {
		r.outcome.Notes = append(r.outcome.Notes, domain.Explain(overQuota).Error()+".")
	}
	return err
}

// verifyIndex refreshes the index after a command. A directory that the command made unlistable would
// hide what it holds from the review, so it gets its owner's read and search permission back.
func (r *run) verifyIndex() error {
	const listable = 0o500
	opened := map[domain.RelativePath]bool{} // each once, since some file systems ignore a change of mode
	var names []string
	for {
		unseen := r.ports.Index.Verify(r.ctx)
		r.gatherSuspects()
		known := len(names)
		for path := range r.checkpoint.suspects {
			now, before := r.observe(path).State, r.checkpoint.snapshots[path].State
			if now.Kind == domain.Directory && now.Mode&listable != listable && now != before && !opened[path] && r.ports.Files.Chmod(path, now.Mode|listable) == nil {
				opened[path], names = true, append(names, strconv.Quote(path.String()))
			}
		}
		if len(names) > known {
			continue
		}
		if slices.Sort(names); known > 0 {
			r.outcome.Notes = append(r.outcome.Notes, fmt.Sprintf("These directories were made listable again: %s.", listSome(names)))
		}
		return unseen
	}
}

func (r *run) timeout() time.Duration {
	switch asked := r.cmd.Timeout; {
	case asked == 0:
		return r.limits.Timeout
	case r.limits.MaxTimeout > 0 && asked > r.limits.MaxTimeout:
		r.warn("the timeout was cut to %s; MCP_SANDBOX_MAX_TIMEOUT sets the ceiling", r.limits.MaxTimeout)
		return r.limits.MaxTimeout
	default:
		return asked
	}
}
