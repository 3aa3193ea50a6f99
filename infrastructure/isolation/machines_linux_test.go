//go:build amd64 || arm64

package isolation_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/seccomp"
	"github.com/mcpsandbox/mcp-sandbox/test/imitate"
)

// rerunVariable tells a run of this binary that another has started it.
const rerunVariable = "ISOLATION_TEST_RERUN"

func rerun(t *testing.T, credential *syscall.Credential, pattern string) {
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run", pattern)
	cmd.Dir, cmd.Env = "/", append(os.Environ(), rerunVariable+"="+t.Name(), "TMPDIR=", "GOTMPDIR=", "GOCOVERDIR=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: credential}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestEverythingAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	const nobody = 65534
	rerun(t, &syscall.Credential{Uid: nobody, Gid: nobody}, ".")
}

func TestAutoTakesTheStrongestTier(t *testing.T) {
	newBox(t, namespaces).open()
	tier, err := newBox(t, "auto").open().Tier(t.Context())
	require.NoError(t, err)
	assert.Equal(t, port.Tier{Name: namespaces, Masks: true, Brokers: true, Gaps: tier.Gaps}, tier)
}

func TestWhereNamespacesAreDenied(t *testing.T) {
	if os.Getenv(rerunVariable) != t.Name() {
		newBox(t, landlock).open()
		rerun(t, nil, t.Name())
		return
	}
	// Our own filter denies user namespaces much as Docker's does. It cannot be lifted, hence the new process.
	require.NoError(t, seccomp.Install(seccomp.Namespaces()))

	b := newBox(t, "auto")
	tier, err := b.open().Tier(t.Context())
	require.NoError(t, err)
	assert.Equal(t, port.Tier{Name: landlock, Brokers: true, Gaps: tier.Gaps, Advice: tier.Advice}, tier)
	assert.NotEmpty(t, tier.Gaps)
	assert.Contains(t, tier.Advice, "operation not permitted")
	b.ok("touch inside")
	b.fails("cat " + b.write(b.outside+"/a", canary))

	b.options.Tier = namespaces
	_, err = isolation.New(b.options).Start(t.Context(), port.Launch{Script: "true"})
	assert.ErrorIs(t, err, domain.Unavailable)
	assert.ErrorContains(t, err, "MCP_SANDBOX_ISOLATION")
}

func TestAShortageDoesNotSettleTheTier(t *testing.T) {
	for name, errno := range map[string]syscall.Errno{"descriptors": syscall.EMFILE, "processes": syscall.EAGAIN, "memory": syscall.ENOMEM, "killed": 0} {
		t.Run(name, func(t *testing.T) {
			if newBox(t, namespaces).open(); !imitate.Apart(t) {
				return
			}
			var over atomic.Bool
			imitate.Intercept(t, syscall.SYS_UNSHARE, func(call imitate.Call) imitate.Reply {
				if over.Load() {
					return imitate.Reply{Continue: true}
				}
				if errno == 0 {
					call.Kill()
				}
				return imitate.Reply{Errno: errno}
			})
			isolator := isolation.New(newBox(t, "auto").options)
			defer isolator.Close()
			_, err := isolator.Tier(t.Context())
			require.ErrorIs(t, err, domain.Unavailable)
			assert.ErrorContains(t, err, "try again")

			over.Store(true)
			tier, err := isolator.Tier(t.Context())
			require.NoError(t, err)
			assert.Equal(t, namespaces, tier.Name)
		})
	}
}

func TestADenialThatLooksLikeAShortageSettlesTheTier(t *testing.T) {
	for name, refusal := range map[string]imitate.Refusal{
		"no user namespace is allowed": {Call: syscall.SYS_CLONE, Bits: syscall.CLONE_NEWUSER, Errno: syscall.ENOSPC},
		"a filter kills the helper":    {Call: syscall.SYS_UNSHARE, Fatal: true},
	} {
		t.Run(name, func(t *testing.T) {
			if newBox(t, landlock).open(); !imitate.Apart(t) {
				return
			}
			imitate.Refuse(t, refusal)
			isolator := isolation.New(newBox(t, "auto").options)
			defer isolator.Close()
			tier, err := isolator.Tier(t.Context())
			require.NoError(t, err)
			assert.Equal(t, landlock, tier.Name)
		})
	}
}

func TestAStateDirectoryThatIsMendedNeedsNoRestart(t *testing.T) {
	for _, obstacle := range []string{"scratch", "scratch/server-home-1"} {
		t.Run(obstacle, func(t *testing.T) {
			newBox(t, landlock).open()
			b := newBox(t, landlock)
			link := b.options.StateDir + "/" + obstacle
			require.NoError(t, os.MkdirAll(filepath.Dir(link), 0o700))
			require.NoError(t, os.Symlink("nowhere", link))
			b.isolator = isolation.New(b.options)
			defer b.isolator.Close()
			_, err := b.isolator.Tier(t.Context())
			require.ErrorIs(t, err, domain.Unavailable)

			require.NoError(t, os.Remove(link))
			b.ok("true")
		})
	}
}
