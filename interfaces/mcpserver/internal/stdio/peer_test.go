package stdio

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/protocol"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

var exclusive = schedule.Claim{Does: 1, After: 1}

// testClaims lets echo and doze conflict with nothing, and the other tools' calls with each other.
func testClaims(name string, _ rawjson.Value) schedule.Claim {
	switch name {
	case "echo", "doze":
		return schedule.Claim{}
	case "panic_early":
		panic("at /host/path")
	}
	return exclusive
}

func text(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

var testTools = map[string]mcp.ToolHandler{
	"echo": func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result := text(rawjson.Of(request.Params.Arguments).Get("text").Name())
		result.Content, result.Meta = append(result.Content, &mcp.TextContent{Text: "echoed"}), mcp.Meta{"n": 1}
		return result, nil
	},
	"sleep": func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		duration, _ := time.ParseDuration(rawjson.Of(request.Params.Arguments).Get("for").Name())
		progress, stop := protocol.Progress(ctx, request)
		defer stop()
		progress("sleeping")
		select {
		case <-time.After(duration):
			return text("awake"), nil
		case <-ctx.Done():
			return text("cancelled"), nil
		}
	},
	"ask": func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if answer, ok := request.Params.InputResponses["q"].(*mcp.ElicitResult); ok {
			return text(answer.Action), nil
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": &mcp.ElicitParams{Message: "Go on?"}}}, nil
	},
	"large": func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return text(strings.Repeat("x", 1<<20)), nil
	},
	"sound": func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.AudioContent{Data: []byte("abc"), MIMEType: "audio/wav"}}}, nil
	},
	"panic": func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { panic("at /host/path") },
}

// peer is the client's end of a connection.
type peer struct {
	t      testing.TB
	input  *io.PipeWriter
	output *io.PipeReader
	lines  chan []byte
	cancel context.CancelFunc
	served chan error
}

func dial(t testing.TB) *peer {
	ctx, cancel := context.WithCancel(context.Background())
	in, input := io.Pipe()
	output, out := io.Pipe()
	p := &peer{t: t, input: input, output: output, lines: make(chan []byte, 4096), cancel: cancel, served: make(chan error, 1)}
	server := protocol.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, "", zerolog.Nop())
	server.AddTool(&mcp.Tool{Name: "doze", InputSchema: map[string]string{"type": "object"}}, testTools["sleep"])
	for name, handler := range testTools {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]string{"type": "object"}}, handler)
	}
	go func() {
		p.served <- Serve(ctx, server, testClaims, in, out, zerolog.Nop())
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
	return `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + version + `","capabilities":{"elicitation":{}},"clientInfo":{"name":"t","version":"1"}}}`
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
		ids = append(ids, string(rawjson.Of(line).Get("id").Source()))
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
