package harness

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// Args are the arguments of a tool call.
type Args = map[string]any

// Server is a running server with the SDK's client connected to its stdio.
type Server struct {
	*Process
	Session *mcp.ClientSession

	box *Box
}

// Serve starts a server with these flags and connects to it.
func (b *Box) Serve(flags ...string) *Server {
	b.t.Helper()
	return b.Connect(b.Command(flags...))
}

// Connect starts a prepared command that serves MCP, and connects to it.
func (b *Box) Connect(cmd *exec.Cmd) *Server {
	b.t.Helper()
	return b.connect(cmd, mcp.NewClient(&mcp.Implementation{Name: "harness", Version: "1"}, nil), "")
}

// ServeTo is Serve for a client of the test's own, which speaks this revision of the protocol, or else the newest.
func (b *Box) ServeTo(client *mcp.Client, revision string, flags ...string) *Server {
	b.t.Helper()
	return b.connect(b.Command(flags...), client, revision)
}

func (b *Box) connect(cmd *exec.Cmd, client *mcp.Client, revision string) *Server {
	b.t.Helper()
	process := start(b.t, cmd)
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	session, err := client.Connect(ctx, &mcp.IOTransport{Reader: process.stdout, Writer: process.stdin}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	require.NoError(b.t, err)
	return &Server{Process: process, Session: session, box: b}
}

// Try calls a tool. Its error is a protocol fault or a dead server. Unlike the other calls, it may be used from any goroutine.
func (s *Server) Try(ctx context.Context, tool string, args Args) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	result, err := s.Session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return Result{}, err
	}
	return newResult(s.t, result), nil
}

// Call calls a tool and returns its result, which may be a tool error.
func (s *Server) Call(tool string, args Args) Result {
	s.t.Helper()
	result, err := s.Try(context.Background(), tool, args)
	require.NoError(s.t, err, "calling %s", tool)
	return result
}

// OK calls a tool that must succeed.
func (s *Server) OK(tool string, args Args) Result {
	s.t.Helper()
	result := s.Call(tool, args)
	require.Empty(s.t, result.Code, "%s %.200v: %s\n%s", tool, args, result.Text, result.Notice)
	return result
}

// Fails calls a tool that must fail with this error code, and name no host path.
func (s *Server) Fails(code, tool string, args Args) Result {
	s.t.Helper()
	result := s.Call(tool, args)
	require.Equal(s.t, code, result.Code, "%s %.200v: %s\n%s", tool, args, result.Text, result.Notice)
	require.NotContains(s.t, result.Text+result.Notice, s.box.Dir)
	require.NotContains(s.t, result.Text+result.Notice, filepath.ToSlash(s.box.Dir))
	return result
}

// Tools returns the names of the listed tools.
func (s *Server) Tools() []string {
	s.t.Helper()
	list, err := s.Session.ListTools(s.t.Context(), nil)
	require.NoError(s.t, err)
	names := make([]string, len(list.Tools))
	for i, tool := range list.Tools {
		names[i] = tool.Name
	}
	return names
}
