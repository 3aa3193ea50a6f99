//go:build amd64 || arm64

package broker

import (
	"errors"
	"math/rand/v2"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

// A program may confine itself further with Landlock, and the broker must not become its way round that. So the broker
// keeps the program's rulesets, and makes its calls on a thread that is bound by them. To know the program and its
// descendants again, it gives them a mark that is inherited and can only be lowered: a limit that Linux no longer uses.

const (
	markLimit = unix.RLIMIT_LOCKS
	// maxRulesets bounds the descriptors that are kept. The calls of a process whose own has been dropped are refused.
	maxRulesets = 256
)

// nesting is the rulesets that processes have added, oldest first.
type nesting struct {
	unmarked uint64 // the limit of a process that has added none
	rulesets []ruleset
}

type ruleset struct {
	fd          int
	mark, outer uint64
}

func markOf(n *notification) (uint64, error) {
	var limit unix.Rlimit
	err := unix.Prlimit(int(n.pid), markLimit, nil, &limit)
	return limit.Max, err
}

func (b *broker) restrictSelf(n *notification) reply {
	if n.int(0) < 0 {
		return proceed
	}
	outer, err := markOf(n)
	if err != nil || outer < 1<<32 {
		return failed(unix.EOPNOTSUPP)
	}
	fd, err := b.borrow(n, n.int(0))
	if errors.Is(err, unix.EBADF) {
		return proceed
	} else if err != nil {
		return failed(unix.EOPNOTSUPP)
	}
	s, mark := &b.nesting, outer-1-rand.Uint64N(outer>>6)
	if err = b.checkWaiting(n); err == nil {
		err = unix.Prlimit(int(n.pid), markLimit, &unix.Rlimit{Cur: mark, Max: mark}, nil)
	}
	if err != nil {
		rawfd.Close(fd)
		return failed(unix.EOPNOTSUPP)
	}
	if len(s.rulesets) == 0 {
		s.unmarked = outer
	} else if len(s.rulesets) == maxRulesets {
		rawfd.Close(s.rulesets[0].fd)
		s.rulesets = s.rulesets[1:]
	}
	s.rulesets = append(s.rulesets, ruleset{fd, mark, outer})
	return proceed
}

// bound runs act under the rulesets that the caller has added, if it has any.
func (s *nesting) bound(n *notification, act func() error) error {
	if len(s.rulesets) == 0 {
		return act()
	}
	mark, err := markOf(n)
	var fds []int
	for err == nil && mark != s.unmarked {
		i := slices.IndexFunc(s.rulesets, func(r ruleset) bool { return r.mark == mark })
		if i < 0 {
			return unix.EACCES
		}
		fds, mark = append(fds, s.rulesets[i].fd), s.rulesets[i].outer
	}
	if err != nil {
		return err
	} else if len(fds) == 0 {
		return act()
	}
	result := make(chan error)
	go func() {
		if actAsCommand() != nil || unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil || slices.ContainsFunc(fds, failsToBind) {
			result <- unix.EACCES
		} else {
			result <- act()
		}
	}()
	return <-result
}

func failsToBind(ruleset int) bool {
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0)
	return errno != 0
}

func (s *nesting) close() {
	for _, r := range s.rulesets {
		rawfd.Close(r.fd)
	}
}
