package stdio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

var exclusive = schedule.Claim{Does: 1, After: 1}

// testTools has echo, which conflicts with nothing; sleep, whose calls conflict with each other; and two that panic.
func testTools(name string, arguments rawjson.Value) (Call, error) {
	switch name {
	case "echo":
		return Call{Run: func(context.Context, func(string)) Result {
			return Result{Text: arguments.Get("text").Name(), Notice: "echoed", Meta: []Fact{{"n", rawjson.Value("1")}}}
		}}, nil
	case "sleep":
		return Call{Claim: exclusive, Run: func(ctx context.Context, progress func(string)) Result {
			duration, _ := time.ParseDuration(arguments.Get("for").Name())
			progress("sleeping")
			select {
			case <-time.After(duration):
				return Result{Text: "awake"}
			case <-ctx.Done():
				return Result{Text: "cancelled", IsError: true}
			}
		}}, nil
	case "panic":
		return Call{Claim: exclusive, Run: func(context.Context, func(string)) Result { panic("at /host/path") }}, nil
	case "panic_early":
		panic("at /host/path")
	}
	return Call{}, errors.New("no such tool")
}

// peer is the client's end of a connection.
type peer struct {
	t      testing.TB
	input  *io.PipeWriter
	output *io.PipeReader
	lines  chan rawjson.Value
	cancel context.CancelFunc
	served chan error
}

func dial(t testing.TB) *peer {
	ctx, cancel := context.WithCancel(context.Background())
	in, input := io.Pipe()
	output, out := io.Pipe()
	p := &peer{t: t, input: input, output: output, lines: make(chan rawjson.Value, 4096), cancel: cancel, served: make(chan error, 1)}
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	go func() {
		p.served <- Serve(ctx, server, testTools, in, out, zerolog.Nop())
		_ = out.Close()
	}()
	t.Cleanup(func() {
		cancel()
		_ = input.Close()
	})
	return p
}

// listen starts to read the server's lines.
func (p *peer) listen() *peer {
	go func() {
		defer close(p.lines)
		for reader := bufio.NewReader(p.output); ; {
			line, err := reader.ReadBytes('\n')
			if err != nil {
				return
			}
			p.lines <- line
		}
	}()
	return p
}

func initialize(version string) string {
	return `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + version + `","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
}

func connect(t testing.TB) *peer {
	p := dial(t).listen()
	p.send(initialize("2025-06-18"), `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	p.receive()
	return p
}

func (p *peer) send(lines ...string) {
	for _, line := range lines {
		_, err := io.WriteString(p.input, line+"\n")
		require.NoError(p.t, err)
	}
}

func (p *peer) receive() rawjson.Value {
	p.t.Helper()
	message, err := rawjson.Parse(<-p.lines)
	require.NoError(p.t, err)
	return message
}

// rest closes the input and returns the ids of all the answers that are still to come.
func (p *peer) rest() []string {
	require.NoError(p.t, p.input.Close())
	var ids []string
	for line := range p.lines {
		ids = append(ids, string(line.Get("id")))
	}
	require.NoError(p.t, <-p.served)
	return ids
}

func call(id any, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
}

func ping(id any) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"ping"}`, id) }

func cancellation(id any) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%v}}`, id)
}
