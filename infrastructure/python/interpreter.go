package python

import (
	"context"
	_ "embed" // for the scripts
	"encoding/json"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

var (
	//go:embed runner.py
	runnerScript string
	//go:embed parent.py
	parentScript string
)

// interpreter is one sealed launch of Python. It is a single process, or else the parent of one after another.
type interpreter struct {
	confined port.Process
	parent   port.Parent // the same, if it forks
	order    []byte      // what asks a parent for its next fork

	exited chan struct{} // closed once exit is set
	exit   port.Exit
}

// setup is the argument of runner.py.
type setup struct {
	Packages []string `json:"packages"`
	Preload  []string `json:"preload"`
	Parent   string   `json:"parent"` // the script that makes it one
}

// startSingle starts an interpreter that runs a user's code itself.
func (r *Runner) startSingle(ctx context.Context, preload []string) (*process, error) {
	launch, err := r.launch(ctx, setup{Preload: preload})
	if err != nil {
		return nil, err
	}
	ours, theirs, err := openPipes()
	if err != nil {
		return nil, err
	}
	launch.Stdin, launch.Stdout, launch.Stderr = theirs.requests, theirs.replies, theirs.printed
	confined, err := r.isolator.Start(ctx, launch)
	if err != nil {
		ours.close()
		theirs.close()
		return nil, err
	}
	in := r.supervise(confined)
	go func() {
		<-in.exited
		theirs.close()
	}()
	return attach(ctx, in, ours, r)
}

// startParent starts an interpreter that forks, and returns its first fork.
func (r *Runner) startParent(ctx context.Context, forker port.Forker, preload []string) (*process, error) {
	launch, err := r.launch(ctx, setup{Preload: preload, Parent: parentScript})
	if err != nil {
		return nil, err
	}
	parent, err := forker.StartParent(ctx, launch)
	if err != nil {
		return nil, err
	}
	in := r.supervise(parent)
	in.parent = parent
	if in.order, err = json.Marshal(parent.Terms()); err != nil {
		parent.Kill()
		return nil, err
	}
	return r.fork(ctx, in)
}

// fork has a parent end its fork, if it has one, and make the next. If that fails, the parent has been ended too.
func (r *Runner) fork(ctx context.Context, in *interpreter) (*process, error) {
	ours, theirs, err := openPipes()
	if err != nil {
		in.confined.Kill()
		return nil, err
	}
	if in.parent.Send(in.order, theirs.requests, theirs.replies, theirs.printed) != nil {
		in.confined.Kill() // attach finds nobody there, and says so
	}
	theirs.close()
	return attach(ctx, in, ours, r)
}

func (r *Runner) launch(ctx context.Context, s setup) (port.Launch, error) {
	python, err := r.installation(ctx)
	if err != nil {
		return port.Launch{}, err
	}
	s.Packages = python.packages
	argument, err := json.Marshal(s)
	if err != nil {
		return port.Launch{}, err
	}
	// Unbuffered, so that what was printed survives a kill.
	argv := []string{python.program, "-I", "-B", "-u", "-X", "utf8"}
	if !python.ownSite {
		argv = append(argv, "-S")
	}
	return port.Launch{
		Argv: append(argv, "-c", runnerScript, string(argument)),
		Sealed: &port.Sealed{
			ReadPaths: python.readPaths,
			Memory:    r.options.Memory,
			Env:       []string{"OPENBLAS_NUM_THREADS=1"}, // NumPy would reserve memory for every core
		},
	}, nil
}

// supervise has a launch end with the runner, which then waits for it.
func (r *Runner) supervise(confined port.Process) *interpreter {
	in := &interpreter{confined: confined, exited: make(chan struct{})}
	r.running.Go(func() {
		defer close(in.exited)
		defer context.AfterFunc(r.lifetime, confined.Kill)()
		in.exit = confined.Wait()
	})
	return in
}
