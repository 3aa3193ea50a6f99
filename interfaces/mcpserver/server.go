// Package mcpserver offers the use cases as MCP tools. It enforces nothing: a tool's arguments are
// decoded, it calls a use case, and it words the result.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/protocol"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/stdio"
)

// Options adjusts a Server.
type Options struct {
	Version string         // reported to clients
	Log     zerolog.Logger // gets protocol faults and the causes of internal errors

	MoreRoots []*application.App // which absolute paths reach; none may lie in another

	// KeepMaxOutput says that the person chose the limit on output, so it is not lowered for a client that is known to cut results.
	KeepMaxOutput bool
	// Ask has the person asked, if the client can, about a Protected write, a held change and a refused host.
	Ask bool
}

// Server is the tools on a root. It is safe for concurrent use.
type Server struct {
	app     *application.App
	roots   *application.Roots
	options Options
	tools   []*Tool // in the order of the listing
}

// New returns a server with the built-in tools. It does no I/O.
func New(app *application.App, options Options) *Server {
	return &Server{app: app, roots: application.NewRoots(app, options.MoreRoots...), options: options, tools: tools}
}

// With returns a server that has these tools too. It fails with InvalidArgument if one states no effect,
// declares its arguments wrongly, or has a name that is taken.
func (s *Server) With(extra ...*Tool) (*Server, error) {
	extended := *s
	for _, t := range extra {
		t = cmp.Or(t, &Tool{})
		err := t.check()
		if _, unknown := findTool(extended.tools, t.Name()); unknown == nil || strings.HasPrefix(t.Name(), aliasPrefix) {
			err = errors.New("its name is taken")
		}
		if err != nil {
			return nil, domain.InvalidArgument.Errorf("the tool %q cannot be added: %v", t.Name(), err)
		}
		extended.tools = append(slices.Clip(extended.tools), t)
	}
	return &extended, nil
}

// Serve speaks MCP on in and out, a message a line. When in ends it answers the calls in flight; when ctx
// ends or out is closed it cancels them. Its only error is a failure to read.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return stdio.Serve(ctx, s.newSDK(), s.claim, in, out, s.options.Log)
}

// Connect starts a session on one of the SDK's transports. Unlike Serve, those run calls in no order and
// set no limit on their number, so the client must wait for a call before it sends one that depends on it.
func (s *Server) Connect(ctx context.Context, transport mcp.Transport) (*mcp.ServerSession, error) {
	return s.newSDK().Connect(ctx, transport, nil)
}

func (s *Server) newSDK() *mcp.Server {
	sdk := protocol.NewServer(&mcp.Implementation{Name: "mcp-sandbox", Version: s.options.Version}, instructions(s.roots), s.options.Log, s.applyNames)
	parked := &parkedCalls{}
	for _, t := range append(slices.Clip(s.tools), ListAllowedDirectories, readMediaFile) {
		sdk.AddTool(t.definition(), func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			progress, stop := protocol.Progress(ctx, request)
			defer stop()
			if t.asks && s.canAsk(request) {
				return s.runAsking(ctx, t, request, progress, parked), nil
			}
			return s.run(ctx, t, stdio.Arguments(ctx, request), request, progress).forSDK(), nil
		})
	}
	return sdk
}

// applyNames is the middleware that resolves an alias, and leaves in a listing only the offered tools, in their order.
func (s *Server) applyNames(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok {
			t, err := findTool(s.tools, call.Params.Name)
			if err != nil {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
			}
			call.Params.Name = t.Name()
		}
		result, err := next(ctx, method, request)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			var offered []*mcp.Tool
			for _, t := range s.tools {
				i := slices.IndexFunc(list.Tools, func(listed *mcp.Tool) bool { return listed.Name == t.Name() })
				if i >= 0 && slices.ContainsFunc(s.roots.All(), t.isOffered) {
					offered = append(offered, list.Tools[i])
				}
			}
			list.Tools = offered
		}
		return result, err
	}
}

func (s *Server) claim(name string, arguments rawjson.Value) schedule.Claim {
	t, err := findTool(s.tools, name)
	switch {
	case err != nil:
		return schedule.Claim{}
	case t.claim != nil:
		return t.claim(s.roots.All(), arguments)
	}
	return effects[t.effect].claim
}

// findTool fails with InvalidArgument.
func findTool(among []*Tool, name string) (*Tool, error) {
	name = strings.TrimPrefix(name, aliasPrefix)
	names := make([]string, 0, len(among))
	for _, t := range among {
		names = append(names, t.Name())
		if t.Name() == name {
			return t, nil
		}
	}
	if t := aliases[name]; t != nil {
		return t, nil
	}
	if near := domain.Nearest(name, names); near != nil {
		return nil, domain.InvalidArgument.Errorf("unknown tool %.80q; did you mean %s?", name, strings.Join(near, " or "))
	}
	return nil, domain.InvalidArgument.Errorf("unknown tool %.80q; the tools are %s", name, strings.Join(names, ", "))
}

// Call calls one tool without a client. Numbers, booleans, arrays and objects are given as their JSON text.
func (s *Server) Call(ctx context.Context, tool string, arguments map[string]string) Result {
	t, err := findTool(s.tools, tool)
	if err != nil {
		return Result{Text: err.Error(), IsError: true}
	}
	var members []string
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		members = append(members, string(rawjson.Quote(name))+":"+string(rawjson.Quote(arguments[name]))) // json.Marshal would hide broken text
	}
	result := s.run(ctx, t, rawjson.Of([]byte("{"+strings.Join(members, ",")+"}")), nil, nil).result
	encoded, _ := json.Marshal(result.Meta) // numbers, strings and arguments always encode
	_ = json.Unmarshal(encoded, &result.Meta)
	return result
}

// ToolInfo names a tool and its arguments.
type ToolInfo struct {
	Name, Title string
	Arguments   []string
}

// Tools returns every built-in tool that some policy lists.
func Tools() []ToolInfo {
	infos := make([]ToolInfo, len(tools))
	for i, t := range tools {
		params, _ := t.params()
		infos[i] = ToolInfo{Name: t.spec.Name, Title: t.spec.Title, Arguments: params.Names()}
	}
	return infos
}
