//go:build amd64 || arm64

package broker

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/seccomp"
)

// Handing over every read would slow every build, and a filter cannot be changed once its process runs. Yet git or cp,
// deep in a script, must see what they have just written to a held path. A filter does know the address that a call comes
// from, and the kernel loads a program's libraries low if it starts with no limit on its stack. So the filter hands over
// reads from low addresses, and the broker lifts that limit for just the moment in which such a program starts.
// If that does not work, the program only fails to see held versions.

const maxArguments = 16 // that are read of a program

func (b *broker) seesHeld(n *notification) bool {
	return b.Brokering.ShowsHeld || seccomp.IsLow(n.address)
}

func (b *broker) execute(n *notification) reply {
	var limit unix.Rlimit
	if !b.Brokering.Mediator.Executing(n.arguments()) || b.Brokering.ShowsHeld || unix.Prlimit(int(n.pid), unix.RLIMIT_STACK, nil, &limit) != nil {
		return proceed
	}
	// A search of PATH tries many names, and may give up.
	if p := b.argument(n, unix.AT_FDCWD, n.args[0], follow); p.kind == unix.S_IFREG && !p.inside && b.checkWaiting(n) == nil &&
		unix.Prlimit(int(n.pid), unix.RLIMIT_STACK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: limit.Max}, nil) == nil {
		b.lifted[n.pid] = limit
	}
	return proceed
}

// restoreLimit is called for every call. A program's first comes from its loader, before any of its own code has run.
func (b *broker) restoreLimit(n *notification) {
	if limit, ok := b.lifted[n.pid]; ok {
		delete(b.lifted, n.pid)
		_ = unix.Prlimit(int(n.pid), unix.RLIMIT_STACK, &limit, nil) // it fails only if the program has ended
	}
}

func (n *notification) arguments() (argv []string) {
	const pointerSize = 8
	pointers, _ := n.read(n.args[1], maxArguments*pointerSize)
	for pointer := range slices.Chunk(pointers[:len(pointers)/pointerSize*pointerSize], pointerSize) {
		argument, err := n.text(binary.NativeEndian.Uint64(pointer))
		if err != nil { // as at the null pointer that ends them
			break
		}
		argv = append(argv, argument)
	}
	return argv
}
