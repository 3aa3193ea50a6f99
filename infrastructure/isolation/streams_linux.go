//go:build amd64 || arm64

package isolation

import (
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/streams"
)

// wiring connects a process to a launch's readers and writers, through a terminal of its own if they are one.
type wiring struct {
	launch   port.Launch
	streams  *streams.Streams
	terminal *terminal // nil if it has none
}

func openWiring(launch port.Launch) (w *wiring, err error) {
	w = &wiring{launch: launch}
	if w.terminal, err = openTerminal(launch.Stdin, launch.Stdout); err != nil {
		return nil, err
	}
	if w.terminal != nil {
		if launch.Stdin, launch.Stdout = w.terminal.inner, w.terminal.inner; asTerminal(launch.Stderr) != nil {
			launch.Stderr = w.terminal.inner
		}
	}
	if w.streams, err = streams.Open(launch.Stdin, launch.Stdout, launch.Stderr); err != nil {
		w.closeTerminal()
		return nil, err
	}
	return w, nil
}

// fds returns the process's stdin, stdout and stderr.
func (w *wiring) fds() (fds []int) {
	for _, file := range w.streams.Files {
		fds = append(fds, int(file.Fd()))
	}
	return fds
}

// start begins copying, now that the process has its descriptors.
func (w *wiring) start() {
	w.streams.Start()
	if w.terminal != nil {
		_ = w.terminal.inner.Close()
		w.terminal.start()
	}
}

// finish returns when the output of a process that has ended is delivered.
func (w *wiring) finish() {
	w.streams.Finish()
	w.closeTerminal()
}

// abandon closes everything, for a process that did not start.
func (w *wiring) abandon() {
	w.streams.Abandon()
	w.closeTerminal()
}

func (w *wiring) closeTerminal() {
	if w.terminal != nil {
		_ = w.terminal.inner.Close() // start may have done so
		w.terminal.close()
	}
}
