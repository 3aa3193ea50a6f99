//go:build amd64 || arm64

package isolation

import (
	"context"
	"fmt"
	"hash/fnv"
	"path"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/commons"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/mounts"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/spawn"
)

// openRegister returns the helpers that this pool's may share a loopback and /tmp with, or nil if it is to share nothing.
// As with HOME, those are of one audience, since a command can leave there what it has read.
func (p *pool) openRegister(ctx context.Context) *commons.Register {
	if !p.namespaces || !p.forCommands {
		return nil
	}
	name := "writing-"
	if p.options.ReadOnly {
		name = "reading-"
	}
	register, _ := commons.Open(ctx, path.Join(p.options.StateDir, "commons", name+p.options.Audience), !p.oneShot) // the set-up says what is wrong with the directory
	return register
}

// termsOf stands for what helpers must agree on to share /tmp. Its entries that lead to the host's files must be mount
// points for all of them, or one's commands could replace what another's take for a trusted program.
func termsOf(setup *message.Setup) uint64 {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%d %q", setup.Scratch, mounts.ShownIn("/tmp", setup))
	return hash.Sum64()
}

// join starts a helper beside one on the register. It returns nil if there is none, or if that fails, as when the other is just ending.
func (p *pool) join(ctx context.Context, register *commons.Register) *helper {
	if register == nil || register.IsEmpty() {
		return nil
	}
	setup, err := p.setup()
	if err != nil {
		return nil
	}
	neighbour := register.Find(termsOf(setup))
	if neighbour == nil {
		return nil
	}
	defer neighbour.Close()
	control, theirs, err := socketPair()
	if err != nil {
		return nil
	}
	// Entering the neighbour's mounts takes one capability more.
	pid, err := neighbour.StartHelper(helperEnv(), append(helperCapabilities(), unix.CAP_SYS_CHROOT), int(theirs.Fd()))
	_ = theirs.Close()
	if err != nil {
		_ = control.Close()
		return nil
	}
	h := &helper{socket: control, gone: make(chan struct{}), pid: pid}
	go func() {
		defer close(h.gone)
		spawn.Wait(pid)
	}()
	if h.setUp(ctx, setup, neighbour.Mount) != nil {
		<-h.gone // it may have mounted the overlays that the next one needs
		return nil
	}
	return h
}
