// Package mcpserver offers the use cases as MCP tools. It enforces nothing: it decodes arguments,
// calls a use case and words the result.
package mcpserver

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/stdio"
)

// Options adjusts a Server.
type Options struct {
	Version string         // reported to clients
	Log     zerolog.Logger // gets protocol faults and the causes of internal errors
}

// Server is the tools on one root. It is safe for concurrent use.
type Server struct {
	app     *application.App
	options Options
}

// New returns a server for app. It does no I/O.
func New(app *application.App, options Options) *Server {
	return &Server{app: app, options: options}
}

// Serve speaks MCP on in and out, a message a line. When in ends it answers the calls in flight; when ctx
// ends or out is closed it cancels them. Its only error is a failure to read.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	sdk := mcp.NewServer(&mcp.Implementation{Name: "mcp-sandbox", Version: s.options.Version}, &mcp.ServerOptions{
		Instructions: instructions(s.app),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	sdk.AddReceivingMiddleware(s.listTools)
	return stdio.Serve(ctx, sdk, s.prepare, in, out, s.options.Log)
}

// listTools fills the SDK's listing from the table, which keeps the table's order and spares
// start-up the SDK's parsing of every schema.
func (s *Server) listTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			list.Tools = nil
			for _, t := range tools {
				if t.offered == nil || t.offered(s.app) {
					list.Tools = append(list.Tools, t.definition())
				}
			}
		}
		return result, err
	}
}

// Result is what a tool answered.
type Result struct {
	Text      string // the payload, or "code: what happened"
	Media     []byte // an image or a sound, in place of Text
	MediaType string
	Notice    string
	Meta      map[string]any // as encoding/json decodes it
	IsError   bool
}

// Call calls one tool without a client. Numbers, booleans, arrays and objects are given as their JSON text.
func (s *Server) Call(ctx context.Context, tool string, arguments map[string]string) Result {
	object := []byte("{")
	for i, name := range slices.Sorted(maps.Keys(arguments)) {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(append(object, rawjson.Quote(name)...), ':'), rawjson.Quote(arguments[name])...)
	}
	prepared, err := s.prepare(tool, append(object, '}'))
	if err != nil {
		return Result{Text: err.Error(), IsError: true}
	}
	answer := prepared.Run(ctx, nil)
	result := Result{Text: answer.Text, Media: answer.Media, MediaType: answer.MediaType, Notice: answer.Notice, IsError: answer.IsError, Meta: map[string]any{}}
	for _, fact := range answer.Meta {
		var value any
		_ = json.Unmarshal(fact.Value, &value) // it was encoded a moment ago
		result.Meta[fact.Key] = value
	}
	return result
}

// ToolInfo names a tool and its arguments.
type ToolInfo struct {
	Name, Title string
	Arguments   []string
}

// Tools returns every tool that some policy lists.
func Tools() []ToolInfo {
	infos := make([]ToolInfo, len(tools))
	for i, t := range tools {
		infos[i] = ToolInfo{Name: t.name, Title: t.title, Arguments: t.params.Names()}
	}
	return infos
}
