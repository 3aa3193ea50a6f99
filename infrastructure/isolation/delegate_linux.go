//go:build amd64 || arm64

package isolation

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/broker"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/seccomp"
)

// delegate gives a request the filter that hands calls to the server, if it needs one, and says how to answer them.
func (s *site) delegate(pool *pool, request *message.Request, launch port.Launch) broker.Config {
	brokering := launch.Brokering
	config := broker.Config{Root: s.options.Root, Brokering: brokering, ReadOnlyMounts: pool.namespaces}
	if brokering != nil {
		request.Writable, request.Frozen = nil, nil
	}
	switch {
	case pool.namespaces && brokering == nil:
		return config
	case pool.namespaces:
		config.Temporary, config.Scratch = "/var/tmp", []string{"/tmp", "/var/tmp", "/dev/shm", message.HomeDir}
	default:
		config.Temporary = path.Join(request.Private, message.TmpName)
		config.Scratch = []string{config.Temporary}
		if launch.Sealed == nil {
			config.Scratch = append(config.Scratch, s.machine.Home, pool.tmp)
		}
		for _, dir := range request.Writable {
			config.Scratch = append(config.Scratch, path.Join(s.options.Root, dir))
		}
	}
	handOver := seccomp.Delegate
	if request.Forks {
		handOver = seccomp.DelegateParent
	}
	switch pool.noListener {
	case 0:
		request.Filter, request.FilterFlags = handOver(config.Calls()), seccomp.Patient
	case unix.EBUSY:
		request.Filter = seccomp.Refuse(config.Calls())
	default:
		request.Filter, request.FilterFlags = handOver(config.Calls()), seccomp.Listening
	}
	return config
}
