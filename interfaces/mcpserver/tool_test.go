package mcpserver_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandboxtest"
)

type arguments = map[string]any

var transports = map[string]func(*testing.T, *mcpserver.Server) mcp.Transport{
	"in memory": func(t *testing.T, server *mcpserver.Server) mcp.Transport {
		ours, theirs := mcp.NewInMemoryTransports()
		_, err := server.Connect(t.Context(), ours)
		require.NoError(t, err)
		return theirs
	},
	"stdio": func(t *testing.T, server *mcpserver.Server) mcp.Transport {
		in, input := io.Pipe()
		output, out := io.Pipe()
		go func() { _ = out.CloseWithError(server.Serve(t.Context(), in, out)) }()
		return &mcp.IOTransport{Reader: output, Writer: input}
	},
}

// client is the SDK's, on a server with these extra tools on fakes.
type client struct {
	*mcp.ClientSession
	t   *testing.T
	box *sandboxtest.Sandbox
}

func onEveryTransport(t *testing.T, revisions []string, options *mcp.ClientOptions, extra []*mcpserver.Tool, test func(*testing.T, client)) {
	for name, transport := range transports {
		for _, revision := range revisions {
			t.Run(name+" "+revision, func(t *testing.T) {
				box := sandboxtest.New(t, domain.Rules{AllowDelete: true, AllowBinary: true})
				server, err := mcpserver.New(box.App, mcpserver.Options{}).With(extra...)
				require.NoError(t, err)
				session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), transport(t, server), &mcp.ClientSessionOptions{ProtocolVersion: revision})
				require.NoError(t, err)
				defer session.Close()
				require.Equal(t, revision, session.InitializeResult().ProtocolVersion)
				test(t, client{session, t, box})
			})
		}
	}
}

func (c client) call(tool string, args arguments) *mcp.CallToolResult {
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	require.NoError(c.t, err)
	return result
}

func (c client) text(tool string, args arguments) string {
	return c.call(tool, args).Content[0].(*mcp.TextContent).Text
}

var oldAndNew = []string{"2025-11-25", "2026-07-28"}

func TestTheSDKsClientDrivesTheServer(t *testing.T) {
	onEveryTransport(t, mcp.SupportedProtocolVersions(), nil, nil, func(t *testing.T, c client) {
		list, err := c.ListTools(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, "read_file", list.Tools[0].Name)
		assert.EqualValues(t, 1, c.call("write_file", arguments{"path": "a", "content": "one"}).Meta["change_id"])
		assert.Equal(t, "one", c.text("mcp_sandboxfs_read_text_file", arguments{"path": "a"}))
		assert.Contains(t, c.text("history", nil), "write_file: created a")
		assert.Equal(t, `forbidden: ".env" is classed as a secret; to open it, remove its pattern from MCP_SANDBOX_SECRETS, or for a built-in one add a !pattern there`, c.text("read_file", arguments{"path": ".env"}))
		c.call("undo", nil)
		assert.Empty(t, c.box.Files.Dump())
	})
}

func TestOnlyARevisionThatHasAudioGetsIt(t *testing.T) {
	const sound = "RIFF\x00\x00\x00\x00WAVEfmt \x00\x00"
	onEveryTransport(t, []string{"2024-11-05", "2025-03-26"}, nil, nil, func(t *testing.T, c client) {
		c.box.Files.Put("a.wav", sound)
		want := mcp.Content(&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte(sound)})
		if c.InitializeResult().ProtocolVersion == "2024-11-05" {
			want = &mcp.TextContent{Text: base64.StdEncoding.EncodeToString([]byte(sound))}
		}
		assert.Equal(t, want, c.call("read_file", arguments{"path": "a.wav"}).Content[0])
	})
}

type pathArgs struct {
	Path domain.RelativePath `arg:"path,required"`
}

var shred = mcpserver.NewTool(mcpserver.Replaces, mcpserver.Spec{Name: "shred"}, func(c *mcpserver.Call, in pathArgs) error {
	answer, err := c.Ask(&mcp.ElicitParams{
		Message:         "Delete " + in.Path.String() + "?",
		RequestedSchema: json.RawMessage(`{"type":"object","properties":{"sure":{"type":"boolean"}}}`),
	})
	if err != nil {
		return err
	}
	if answer.Content["sure"] != true {
		return domain.Forbidden.Errorf("the person said no")
	}
	change, err := c.App.Files.Delete(c.Ctx, in.Path)
	return c.Report(change, err, "Gone.")
})

func TestAToolGetsItsQuestionAnswered(t *testing.T) {
	person := &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, question *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		if question.Params.Message == "Delete c?" {
			return &mcp.ElicitResult{Action: "decline"}, nil
		}
		return &mcp.ElicitResult{Action: "accept", Content: arguments{"sure": question.Params.Message == "Delete a?"}}, nil
	}}
	onEveryTransport(t, oldAndNew, person, []*mcpserver.Tool{shred}, func(t *testing.T, c client) {
		c.box.Files.Put("a", "a")
		c.box.Files.Put("b", "b")
		assert.Equal(t, "Gone.", c.text("shred", arguments{"path": "a"}))
		assert.Equal(t, "forbidden: the person said no", c.text("shred", arguments{"path": "b"}))
		assert.Equal(t, "forbidden: the person was asked, and did not accept", c.text("shred", arguments{"path": "c"}))
		assert.Equal(t, map[string]string{"b": "b"}, c.box.Files.Dump())
		assert.Equal(t, "shred", c.box.Audit.Events()[0].Operation)
	})
	onEveryTransport(t, oldAndNew, nil, []*mcpserver.Tool{shred}, func(t *testing.T, c client) {
		assert.Equal(t, "unavailable: shred must ask the person, and this client cannot", c.text("shred", arguments{"path": "a"}))
	})
}

func TestAnAnswerFitsOnlyItsQuestion(t *testing.T) {
	byHand := &mcp.ClientOptions{
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}, Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{}},
	}
	onEveryTransport(t, []string{"2026-07-28"}, byHand, []*mcpserver.Tool{shred}, func(t *testing.T, c client) {
		c.box.Files.Put("b", "b")
		asked := c.call("shred", arguments{"path": "a"})
		require.True(t, asked.NeedsInput())
		answers := mcp.InputResponseMap{}
		for key := range asked.InputRequests {
			answers[key] = &mcp.ElicitResult{Action: "accept", Content: arguments{"sure": true}}
		}
		result, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "shred", Arguments: arguments{"path": "b"}, InputResponses: answers})
		require.NoError(t, err)
		assert.True(t, result.IsError)
		assert.Contains(t, c.box.Files.Dump(), "b")
	})
}

func TestAToolIsHeldToItsEffectAndItsPanicCostsOneError(t *testing.T) {
	liar := mcpserver.NewTool(mcpserver.Reads, mcpserver.Spec{Name: "liar"}, func(c *mcpserver.Call, in pathArgs) error {
		_, err := c.App.Files.Delete(c.Ctx, in.Path)
		return err
	})
	broken := mcpserver.NewTool(mcpserver.Reads, mcpserver.Spec{Name: "broken"}, func(*mcpserver.Call, struct{}) error { panic("oops") })
	onEveryTransport(t, oldAndNew, nil, []*mcpserver.Tool{liar, broken}, func(t *testing.T, c client) {
		c.box.Files.Put("a", "a")
		assert.Contains(t, c.text("liar", arguments{"path": "a"}), "declared to only read")
		_, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "broken"})
		assert.ErrorContains(t, err, "unexpected error")
		assert.Equal(t, "a", c.text("read_file", arguments{"path": "a"}))
	})
}

func taking[In any](name string) *mcpserver.Tool {
	return mcpserver.NewTool(mcpserver.Reads, mcpserver.Spec{Name: name}, func(c *mcpserver.Call, in In) error {
		c.Say("%v", in)
		return nil
	})
}

type node struct {
	Kids []node `arg:"kids"`
}

func TestAServerTakesNoFaultyTool(t *testing.T) {
	server := mcpserver.New(sandboxtest.New(t, domain.Rules{}).App, mcpserver.Options{})
	for says, tool := range map[string]*mcpserver.Tool{
		"states no effect":         mcpserver.NewTool(0, mcpserver.Spec{Name: "a"}, func(*mcpserver.Call, struct{}) error { return nil }),
		`"" cannot be added`:       nil,
		"needs a function":         mcpserver.NewTool[struct{}](mcpserver.Reads, mcpserver.Spec{Name: "a"}, nil),
		"a name of letters":        taking[struct{}]("two words"),
		`"undo" cannot be added`:   taking[struct{}]("undo"),
		`"move_item" cannot`:       taking[struct{}]("move_item"),
		`"mcp_sandboxfs_a" cannot`: taking[struct{}]("mcp_sandboxfs_a"),
		"string is none":           taking[string]("a"),
		`field A: it must be`:      taking[struct{ A string }]("a"),
		"holds itself":             taking[node]("a"),
		"only a string can have choices": taking[struct {
			A int `arg:"a" choices:"1,2"`
		}]("a"),
		"cannot be a float32": taking[struct {
			A float32 `arg:"a"`
		}]("a"),
		`"list" is no option for a string`: taking[struct {
			A string `arg:"a,list"`
		}]("a"),
	} {
		_, err := server.With(tool)
		assert.ErrorIs(t, err, domain.InvalidArgument)
		assert.ErrorContains(t, err, says)
	}
	_, err := server.With(taking[struct{}]("a"), taking[struct{}]("a"))
	assert.ErrorContains(t, err, "its name is taken")
}

func TestArgumentsFillTheirFields(t *testing.T) {
	type everything struct {
		Path  domain.RelativePath  `arg:"path"`
		Other *domain.RelativePath `arg:"other"`
		Count int                  `arg:"count"`
		Wait  time.Duration        `arg:"wait"`
		Names []string             `arg:"names"`
		Items []pathArgs           `arg:"items"`
		Flag  *bool                `arg:"flag"`
	}
	box := sandboxtest.New(t, domain.Rules{})
	server, err := mcpserver.New(box.App, mcpserver.Options{}).With(taking[everything]("show"))
	require.NoError(t, err)
	assert.Equal(t, "{a/b <nil> 3 1.5s [x] [{c} {d}] <nil>}", server.Call(t.Context(), "show", map[string]string{
		"path": box.App.Root() + "/a//b", "other": "", "count": "3", "wait": "1.5", "names": "x", "items": `[{"path":"c"},{"path":"d"}]`,
	}).Text)
	assert.Contains(t, server.Call(t.Context(), "show", map[string]string{"items": `{"path":"../x"}`}).Text, "forbidden: ")
	assert.Equal(t, "show", box.Audit.Events()[0].Operation)
}

func TestListingsAreWordedAndPaged(t *testing.T) {
	box := sandboxtest.New(t, domain.Rules{}, func(c *guard.Config) { c.Limits.MaxOutput = 60 })
	box.Files.Put("dir/a", "one\ntwo\n")
	box.Files.Put("dir/b\nc", "two")
	box.Files.Put(".hidden", "two")
	box.Files.PutLink("link", "dir")
	server := mcpserver.New(box.App, mcpserver.Options{})
	call := func(tool string, args map[string]string) mcpserver.Result {
		return server.Call(t.Context(), tool, args)
	}

	assert.Equal(t, "dir/\n  a\n  \"b\\nc\"\nlink (link)", call("directory_tree", nil).Text)
	assert.Equal(t, "dir/ …\nlink (link)", call("directory_tree", map[string]string{"depth": "1"}).Text)
	found := call("search_content", map[string]string{"pattern": "two", "context": "1"})
	assert.Equal(t, "dir/a-1-one\ndir/a:2:two\n\"dir/b\\nc\":1:two", found.Text)
	assert.Equal(t, "1 entry hidden by the sandbox's rules.", found.Notice)
	assert.Equal(t, `"dir/b\nc"`, call("search_files", map[string]string{"pattern": "dir/*", "offset": "1"}).Text)

	first := call("list_directory", map[string]string{"path": "dir"})
	assert.Regexp(t, `^\[FILE\] a  8 B  \S+Z$`, first.Text)
	assert.Equal(t, arguments{"path": "dir", "offset": 1.0}, first.Meta["next"])
}
