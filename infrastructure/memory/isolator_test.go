package memory_test

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/application/port/porttest"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

func TestIsolator(t *testing.T) {
	porttest.Isolator(t, memory.NewIsolator(port.Tier{Name: "fake"}, func(ctx context.Context, launch port.Launch) port.Exit {
		switch launch.Script {
		case "cat":
			_, _ = io.Copy(launch.Stdout, launch.Stdin)
		case "exit 3":
			return port.Exit{Code: 3}
		case "echo out; echo err >&2; echo end":
			fmt.Fprintln(launch.Stdout, "out")
			fmt.Fprintln(launch.Stderr, "err")
			fmt.Fprintln(launch.Stdout, "end")
		case "echo ready; sleep 600":
			fmt.Fprintln(launch.Stdout, "ready")
			<-ctx.Done()
		}
		return port.Exit{}
	}))
}
