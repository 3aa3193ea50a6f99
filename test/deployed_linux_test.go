package test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/test/imitate"
	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// Linux as it is deployed, each under a seccomp filter that imitates it.

type doctorsFindings struct {
	Tier, Command string
	Tracking      string `json:"write_tracking"`
	Commands      struct {
		Ready  bool
		Reason string
	}
	Gaps, Advice []string
}

func askDoctor(t *testing.T, b *harness.Box, flags ...string) doctorsFindings {
	return cliJSON[doctorsFindings](t, cliOK(t, b, append([]string{"doctor", "--json"}, flags...)...).Stdout)
}

func imitating(t *testing.T) bool {
	t.Parallel()
	needMasks(t)
	return imitate.Apart(t, "MCP_TEST_BINARY="+harness.Binary(t))
}

// worksAndConfines has a command write, fail to read outside, and be undone.
func worksAndConfines(t *testing.T, tier string) {
	b := harness.New(t).Write("a.txt", "old").Write("../outside", confinedCanary)
	s := serveConfined(t, b, tier)
	assert.NotContains(t, s.run("echo new > a.txt; cat ../outside").Text, confinedCanary)
	assert.Equal(t, "new\n", b.Read("a.txt"))
	s.OK("undo", nil)
	assert.Equal(t, "old", b.Read("a.txt"))
}

func TestALandlockThatRefusesWhatItsVersionPromises(t *testing.T) {
	if !imitating(t) {
		return
	}
	// RHEL 9.7 reports version 6, and has no scope for signals.
	imitate.Intercept(t, unix.SYS_LANDLOCK_CREATE_RULESET, func(call imitate.Call) imitate.Reply {
		const scopedAt = 16 // in struct landlock_ruleset_attr
		if call.Arguments[2] == unix.LANDLOCK_CREATE_RULESET_VERSION {
			return imitate.Reply{Value: 6}
		}
		if attributes := call.Read(call.Arguments[0]); len(attributes) < scopedAt+8 || binary.NativeEndian.Uint64(attributes[scopedAt:])&unix.LANDLOCK_SCOPE_SIGNAL != 0 {
			return imitate.Reply{Errno: unix.EINVAL}
		}
		return imitate.Reply{Continue: true}
	})
	found := askDoctor(t, harness.New(t))
	assert.Equal(t, "namespaces", found.Tier)
	assert.NotContains(t, strings.Join(found.Gaps, " "), "no usable Landlock")
	assert.Contains(t, strings.Join(askDoctor(t, harness.New(t), "--isolation=landlock").Gaps, " "), "can signal")
	worksAndConfines(t, "namespaces")
	worksAndConfines(t, "landlock")
}

func TestALandlockThatRefusesEveryRuleset(t *testing.T) {
	if !imitating(t) {
		return
	}
	const size = 1
	imitate.Refuse(t, imitate.Refusal{Call: unix.SYS_LANDLOCK_CREATE_RULESET, Argument: size, Bits: ^uint32(0), Errno: unix.EINVAL})
	found := askDoctor(t, harness.New(t))
	assert.Equal(t, "namespaces", found.Tier)
	assert.Contains(t, strings.Join(found.Gaps, " "), "no usable Landlock")
	assert.False(t, askDoctor(t, harness.New(t), "--isolation=landlock").Commands.Ready)
	worksAndConfines(t, "namespaces")
}

func TestATakenListenerFallsBackInEitherTier(t *testing.T) {
	if !imitating(t) {
		return
	}
	imitate.TakeListener(t)
	for _, tier := range []string{"namespaces", "landlock"} {
		found := askDoctor(t, harness.New(t), "--isolation", tier)
		assert.Equal(t, []string{tier, "compare"}, []string{found.Tier, found.Tracking})
		assert.Contains(t, strings.Join(found.Gaps, " "), "listener")
		worksAndConfines(t, tier)
		assert.Contains(t, servePython(t, harness.New(t), "--isolation", tier).OK("run_python", harness.Args{"code": "6 * 7"}).Text, "42")
	}
}

func TestCommandsAreComparedUnderATakenListenerThoughPythonRanFirst(t *testing.T) {
	if !imitating(t) {
		return
	}
	imitate.TakeListener(t)
	b := harness.New(t)
	s := servePython(t, b, "--profile", "project")
	s.OK("run_python", harness.Args{"code": "6 * 7"})
	s.OK("run_command", harness.Args{"command": "echo new > a.txt"})
	assert.Equal(t, "new\n", b.Read("a.txt"))
}

// aDesktop is the files of a machine that is no container, with an ordinary user.
func aDesktop() map[string]string {
	return map[string]string{"/.dockerenv": "", "/run/.containerenv": "", "/proc/self/status": "CapEff:\t0000000000000000\n"}
}

func TestUnderAppArmorDoctorPrintsTheCommandForThisBinary(t *testing.T) {
	if !imitating(t) {
		return
	}
	b := harness.New(t).Setenv("KUBERNETES_SERVICE_HOST=")
	built, err := os.ReadFile(harness.Binary(t))
	require.NoError(t, err)
	program := filepath.Join(b.Dir, "it's $(my) [own] program")
	require.NoError(t, os.WriteFile(program, built, 0o755))
	// Ubuntu 24.04 grants the namespace, and then no right in it.
	files := aDesktop()
	files["/proc/sys/kernel/apparmor_restrict_unprivileged_userns"] = "1\n"
	imitate.Files(t, files)
	imitate.Refuse(t, imitate.Refusal{Call: unix.SYS_MOUNT, Errno: unix.EPERM}, imitate.Refusal{Call: unix.SYS_MOUNT_SETATTR, Errno: unix.EPERM})

	found := cliJSON[doctorsFindings](t, b.Finish(b.Program(program, "doctor", "--json")).Stdout)
	assert.Equal(t, "landlock", found.Tier)
	assert.Contains(t, b.Finish(b.Program(program, "doctor")).Stdout, found.Command+"\n", "on one line, to be copied")
	assert.NotContains(t, strings.Join(found.Advice, " "), "sysctl")

	done := b.Finish(b.Program("sh", "-c", `sudo() { echo "$@"; [ $1 != tee ] || cat; }; `+found.Command)).Stdout
	assert.Contains(t, done, ` "`+b.Dir+`/it's $(my) \133own\135 program" flags=(unconfined) { userns, }`)
	assert.Regexp(t, `^tee /etc/apparmor.d/mcp-sandbox-\w+\n(.*\n)+apparmor_parser -r /etc/apparmor.d/mcp-sandbox-\w+\n$`, done)

	for _, tier := range []string{"landlock", "namespaces"} {
		assert.Contains(t, askDoctor(t, b, "--isolation", tier).Command, "apparmor_parser", tier)
	}
	refusal := b.Write(".env", "").Serve().Fails("unavailable", "run_command", harness.Args{"command": "ls"}).Text
	assert.Contains(t, refusal, "mcp-sandbox doctor")
	assert.NotContains(t, refusal, filepath.Dir(harness.Binary(t)))
}

func TestUnderAFilterDoctorAdvisesNoSetting(t *testing.T) {
	for name, c := range map[string]struct{ marker, want string }{"in Docker": {"here", "--security-opt seccomp=unconfined"}, "elsewhere": {"", "seccomp filter"}} {
		t.Run(name, func(t *testing.T) {
			if !imitating(t) {
				return
			}
			files := aDesktop()
			files["/.dockerenv"] = c.marker
			imitate.Files(t, files)
			imitate.Refuse(t, imitate.Refusal{Call: unix.SYS_CLONE, Bits: unix.CLONE_NEWUSER, Errno: unix.EPERM}, imitate.Refusal{Call: unix.SYS_CLONE3, Errno: unix.ENOSYS})
			for _, isolation := range []string{"auto", "landlock"} {
				found := askDoctor(t, harness.New(t).Setenv("KUBERNETES_SERVICE_HOST="), "--isolation", isolation)
				assert.Equal(t, "landlock", found.Tier)
				assert.Empty(t, found.Command)
				assert.Contains(t, strings.Join(found.Advice, " "), c.want)
				assert.NotRegexp(t, "sysctl|AppArmor|Linux 5", strings.Join(found.Advice, " "))
			}
		})
	}
}
