package sandbox_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandbox"
)

// An example cannot skip itself, so those that need confinement and Python are left out here. Under CI they fail instead.
func TestMain(m *testing.M) {
	if os.Getenv("CI") == "" {
		if err := tryPython(); err != nil {
			fmt.Println("skipping the examples that run a process:", err)
			_ = flag.Set("test.skip", "ExampleSandbox_(Run|LoadResolver)")
		}
	}
	m.Run()
}

func tryPython() error {
	box, err := sandbox.OpenTemporary(context.Background(), sandbox.DefaultConfig())
	if err != nil {
		return err
	}
	defer box.Close()
	_, err = box.RunPython(context.Background(), "1")
	return err
}
