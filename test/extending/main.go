// Command extending is the example of docs/extending.md. It is a module of its own, so it can use only what any other can.
package main

import (
	"context"
	"log"
	"os"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandbox"
)

// Rotate moves a log aside and starts an empty one, as one change.
func Rotate(ctx context.Context, g *guard.Guard, log, old domain.RelativePath) (domain.Change, error) {
	return g.Update(ctx, "rotate", func(tx *guard.Tx) error {
		if err := tx.Move(log, old, false); err != nil {
			return err
		}
		return tx.Write(log, nil, guard.WriteOptions{})
	})
}

type rotateArgs struct {
	Log domain.RelativePath `arg:"log,required"`
	Old domain.RelativePath `arg:"old,required" help:"Where the log goes"`
}

var rotateTool = mcpserver.NewTool(mcpserver.Alters, mcpserver.Spec{Name: "rotate", Description: "Move a log aside and start an empty one."},
	func(c *mcpserver.Call, in rotateArgs) error {
		change, err := Rotate(c.Ctx, c.App.Guard(), in.Log, in.Old)
		return c.Report(change, err, "Rotated %s.", in.Log)
	})

// alsoLogged is a second audit sink, in front of the usual one.
type alsoLogged struct{ usual port.Audit }

func (a alsoLogged) Record(event port.Event) {
	log.Printf("%s %q: %v", event.Operation, event.Paths, event.Err)
	a.usual.Record(event)
}

func serve(ctx context.Context, settings sandbox.Config) error {
	box, err := sandbox.OpenWith(ctx, settings, sandbox.Wrappers{Audit: func(usual port.Audit) port.Audit { return alsoLogged{usual} }})
	if err != nil {
		return err
	}
	defer box.Close()
	return box.Serve(ctx, os.Stdin, os.Stdout, rotateTool)
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: extending ROOT STATE_DIR")
	}
	settings := sandbox.DefaultConfig()
	settings.Root, settings.StateDir = os.Args[1], os.Args[2]
	if err := serve(context.Background(), settings); err != nil {
		log.Fatal(err)
	}
}
