// Package protocol sets up the SDK's server so that, on any transport, its replies follow the negotiated
// revision of MCP and a panic costs one error.
package protocol

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"
)

// The first revisions that have these things. A revision is a date, so they compare as strings.
const (
	AudioSince     = "2025-03-26"
	OmittedIDSince = "2025-11-25" // an error that answers no known request leaves its id out, where JSON-RPC has null

	InputRequiredSince = "2026-07-28" // a server sends no requests: a call answers with its questions, and is made again
)

// NewServer returns a server that offers tools, with this middleware around the SDK's handlers.
func NewServer(self *mcp.Implementation, instructions string, log zerolog.Logger, middleware ...mcp.Middleware) *mcp.Server {
	server := mcp.NewServer(self, &mcp.ServerOptions{Instructions: instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	server.AddReceivingMiddleware(middleware...)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
			defer Recover(&err, log)
			if discovery, ok := request.(*mcp.ServerRequest[*mcp.DiscoverParams]); ok {
				// The SDK takes discovery for the handshake, and would refuse a client that then falls back to initialize.
				// So it gets a session of its own.
				unused, _ := mcp.NewInMemoryTransports()
				if discovery.Session, err = server.Connect(ctx, unused, nil); err != nil {
					return nil, err
				}
				defer discovery.Session.Close()
			}
			result, err = next(ctx, method, request)
			if agreed, ok := result.(*mcp.InitializeResult); ok && err == nil {
				// The SDK shapes its replies by the revision that was asked for, even if it offered another.
				request.GetParams().(*mcp.InitializeParams).ProtocolVersion = agreed.ProtocolVersion
			}
			return result, err
		}
	})
	return server
}

// Recover is deferred to turn a panic into an error for the client and a stack trace for the log.
func Recover(err *error, log zerolog.Logger) {
	if cause := recover(); cause != nil {
		log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a request panicked")
		*err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "an unexpected error occurred; the server's log has the details"}
	}
}
