//go:build amd64 || arm64

package isolation

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/mounts"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/seccomp"
)

// parent implements port.Parent.
type parent struct {
	port.Process
	input    *socket
	writable []string
}

// StartParent implements port.Forker.
func (i *Isolator) StartParent(ctx context.Context, launch port.Launch) (port.Parent, error) {
	if launch.Sealed == nil || launch.Stdin != nil {
		return nil, domain.Unavailable.Errorf("only a sealed process without an input can be a parent")
	}
	s, pool, err := i.admit(ctx, launch)
	if err != nil {
		return nil, err
	}
	input, theirs, err := socketPair()
	if err != nil {
		return nil, startError(err)
	}
	defer theirs.Close()
	launch.Stdin = theirs
	request := s.request(pool, launch)
	request.Forks = true
	p := &parent{input: input, writable: []string{request.Dir}} // it starts in its temporary directory
	if pool.namespaces {
		p.writable = mounts.TemporaryDirs()
	}
	if p.Process, err = i.launch(ctx, s, pool, request, launch); err != nil {
		_ = input.Close()
		return nil, err
	}
	return p, nil
}

func (p *parent) Terms() port.ForkTerms {
	filter, self := seccomp.Forked()
	return port.ForkTerms{Filter: []byte(filter), Self: []byte(self), Writable: p.writable}
}

func (p *parent) Send(message []byte, files ...port.Descriptor) error {
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	_, _, err := p.input.WriteMsgUnix(message, unix.UnixRights(fds...), nil)
	return err
}

func (p *parent) Wait() port.Exit {
	defer p.input.Close()
	return p.Process.Wait()
}
