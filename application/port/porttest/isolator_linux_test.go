package porttest_test

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// The suite is meant to fail, so it runs in a copy of this test.
func TestAnIsolatorThatConfinesNothingFailsTheSuite(t *testing.T) {
	const variable = "PORTTEST_UNCONFINED"
	bash := need.Program(t, "bash")
	if os.Getenv(variable) != "" {
		root := t.TempDir()
		porttest.Isolator(t, memory.NewIsolator(port.Tier{Name: "none", Masks: true}, func(ctx context.Context, launch port.Launch) port.Exit {
			shell := exec.CommandContext(ctx, bash, "-c", launch.Script)
			shell.Dir, shell.Stdout = root, launch.Stdout
			_ = shell.Run()
			return port.Exit{Code: shell.ProcessState.ExitCode()}
		}))
		return
	}
	suite := exec.Command(os.Args[0], "-test.run", t.Name()+"/confinement")
	suite.Env = append(os.Environ(), variable+"=1")
	output, err := suite.CombinedOutput()
	assert.Error(t, err)
	for _, finding := range []string{
		"a file outside the root was read", "a file outside the root was removed", "the host's loopback was reached",
		"a read-only root was written", "a frozen file was written", "a masked file was read",
	} {
		assert.Contains(t, string(output), finding)
	}
}
