//go:build unix

package cli

import (
	"os"
	"syscall"
)

// systemSignals are those that exec passes on besides the ones that every system has.
func systemSignals() []os.Signal {
	return []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH}
}
