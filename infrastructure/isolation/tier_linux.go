//go:build amd64 || arm64

package isolation

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"syscall"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/landlock"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/obstacles"
)

const (
	tierNamespaces = "namespaces"
	tierLandlock   = "landlock"
)

// mayPass reports whether a set-up has failed by a shortage or by its helper's death, which say nothing of what the
// system allows. ENOSPC is not among them: it is how a limit of no user namespaces refuses.
func mayPass(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.EAGAIN, syscall.ENOMEM, syscall.ENOBUFS, syscall.EINTR, syscall.ECONNRESET}, errno)
}

// describe returns what a tier that works upholds. denied is why the namespaces tier did not, if it was tried.
func describe(name string, chosen bool, denied error, first *helper) port.Tier {
	abi, noBroker := landlock.ABI(), first.whyNoBroker()
	tier := port.Tier{Name: name, Chosen: chosen, Brokers: noBroker == "", NoBroker: noBroker}
	if name == tierNamespaces {
		tier.Masks, tier.Gaps = true, namespacesGaps(abi)
		return tier
	}
	tier.Gaps = landlockGaps(abi)
	tier.Advice, tier.Command = namespacesAdvice(denied)
	if first.noListener == syscall.EBUSY {
		tier.Gaps = append(tier.Gaps, "Another program has taken the seccomp listener, so commands cannot change modes, owners or times at all: git init and tar fail.")
	}
	return tier
}

func namespacesGaps(abi int) (gaps []string) {
	if abi < landlock.ABIRename {
		gaps = append(gaps, "This kernel has no usable Landlock, so mounts and seccomp confine commands without that second wall.")
	}
	if abi < landlock.ABIUnixSockets {
		gaps = append(gaps, "A command can connect to a Unix socket that a host program has put in the root or in a read path.")
	}
	return gaps
}

func landlockGaps(abi int) []string {
	gaps := []string{
		"Nothing inside the root can be masked: commands can read secret and hidden files. Without the write broker, a write to a protected one is only reverted afterwards.",
		"Commands can learn of paths outside the root, though not their content: whether one exists, its size and times, where a link leads, and the names of files as they change.",
		"Commands can read the command lines of other processes, and change how the user's are scheduled.",
		"There is no network, not even a loopback: MCP_SANDBOX_ALLOWED_DOMAINS is refused, and a test server cannot listen.",
		"/tmp, /dev/shm, new terminals and /etc/passwd are denied, not private: programs must use TMPDIR, and a Python process pool fails.",
		"The number of processes is only measured, so a burst can pass the limit before it is stopped.",
	}
	if abi < landlock.ABIUnixSockets {
		gaps = append(gaps, "Unix sockets cannot be made, other than connected pairs.")
	}
	if abi < landlock.ABIScopes {
		gaps = append(gaps, "Commands can signal the user's other processes, and one that kills its helper can leave descendants running.")
	}
	if abi < landlock.ABIRename {
		gaps = append(gaps, "A file cannot be renamed into another directory; mv copies it, and git mv fails.")
	}
	return gaps
}

// namespacesAdvice says why the namespaces tier is denied, and returns the command that allows it, if one does.
// denied is nil if it has not been tried.
func namespacesAdvice(denied error) (advice, command string) {
	found := obstacles.Find()
	var sentences []string
	if denied != nil {
		sentences = append(sentences, "The namespaces tier failed ("+denied.Error()+").", cmp.Or(found.Cause, "No setting is known that would allow it here."))
	} else if found.Cause != "" {
		sentences = append(sentences, "The stronger namespaces tier may be denied here.", found.Cause)
	}
	if found.Command != "" {
		sentences = append(sentences, "`mcp-sandbox doctor` prints the command that allows it.")
	}
	if denied == nil && (found.Cause == "" || found.Command != "") {
		sentences = append(sentences, "Set MCP_SANDBOX_ISOLATION to auto, which takes the namespaces tier wherever it works.")
	}
	return strings.Join(sentences, " "), found.Command
}

// explainNoTier says why each tier that was tried has failed, and returns the command that would mend that.
func explainNoTier(noNamespaces, noLandlock error) (command string, err error) {
	var reasons []string
	if noNamespaces != nil {
		var advice string
		advice, command = namespacesAdvice(noNamespaces)
		reasons = append(reasons, advice)
	}
	if noLandlock != nil {
		reasons = append(reasons, "The landlock tier failed ("+noLandlock.Error()+").")
	}
	if errors.Is(noLandlock, syscall.EOPNOTSUPP) {
		reasons = append(reasons, "Landlock is turned off; it needs landlock in the lsm= boot parameter.")
	}
	if noLandlock == nil && landlock.ABI() > 0 || noNamespaces == nil && obstacles.Find().Cause == "" {
		reasons = append(reasons, "MCP_SANDBOX_ISOLATION=auto would try the other tier.")
	}
	return command, domain.Unavailable.Wrapf(errors.Join(noNamespaces, noLandlock), "nothing runs unconfined, and this system cannot confine it. %s", strings.Join(reasons, " "))
}
