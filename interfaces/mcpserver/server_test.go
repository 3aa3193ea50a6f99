package mcpserver

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandboxtest"
)

const handshake = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}` + "\n"

func serverOnDisk(t testing.TB, log io.Writer) *Server {
	settings := config.Default()
	settings.Root, settings.StateDir, settings.MaxOutput = t.TempDir(), t.TempDir(), 4<<20
	box, err := assembly.Open(t.Context(), settings, assembly.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, box.Close()) })
	return New(box.App, Options{Version: "1", Log: zerolog.New(log)})
}

func (s *Server) begin(t *testing.T) *Call {
	c := s.newCall(ReadFile)
	s.attach(t.Context(), c, rawjson.Value{}, nil, nil)
	return c
}

func TestCallTakesStringsAndGivesFacts(t *testing.T) {
	server := serverOnDisk(t, io.Discard)
	written := server.Call(t.Context(), "write_file", map[string]string{"path": "a.txt", "content": "[1,\n2]"})
	assert.Equal(t, map[string]any{"change_id": 1.0}, written.Meta)
	assert.Equal(t, "2]", server.Call(t.Context(), "read_file", map[string]string{"path": "a.txt", "tail": "1"}).Text)
	assert.Contains(t, server.Call(t.Context(), "write_file", map[string]string{"path": "a.txt", "content": "caf\xe9"}).Text, "not UTF-8")
	assert.True(t, server.Call(t.Context(), "no_such_tool", nil).IsError)
}

func TestTheCauseOfAnInternalErrorGoesOnlyToTheLog(t *testing.T) {
	var log strings.Builder
	c := serverOnDisk(t, &log).begin(t)
	result := c.finish(errors.New("open /host/path: input/output error"))
	assert.True(t, result.IsError)
	assert.True(t, strings.HasPrefix(result.Text, "internal: "))
	assert.NotContains(t, result.Text, "/host/path")
	assert.Contains(t, log.String(), "/host/path")
}

func TestEveryResultIsBoundedText(t *testing.T) {
	c := serverOnDisk(t, io.Discard).begin(t)
	limit := c.App.Limits().MaxOutput
	c.Say("\xff%s", strings.Repeat("€", limit/3))
	c.warn(strings.Repeat("€", noticeBudget.Bytes))
	result := c.finish(nil)
	assert.True(t, strings.HasPrefix(result.Text, `\xff€`))
	assert.True(t, len(result.Text) <= limit && utf8.ValidString(result.Text))
	assert.True(t, len(result.Notice) <= noticeBudget.Bytes && utf8.ValidString(result.Notice))
	assert.Contains(t, result.Notice, "was cut")
}

func BenchmarkFirstListing(b *testing.B) {
	server := serverOnDisk(b, io.Discard)
	for b.Loop() {
		require.NoError(b, server.Serve(b.Context(), strings.NewReader(handshake+`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), io.Discard))
	}
}

func BenchmarkCall(b *testing.B) {
	const line = "a line of \"source\" code, more or less, and so on and so forth;;\n"
	for name, size := range map[string]int{"4KB": 4 << 10, "1MB": 1 << 20} {
		content := strings.Repeat(line, size/len(line))
		for tool, arguments := range map[string]map[string]string{"read_file": {"path": "a.txt"}, "write_file": {"path": "b.txt", "content": content}} {
			b.Run(tool+"/"+name, func(b *testing.B) {
				server := serverOnDisk(b, io.Discard)
				require.NoError(b, os.WriteFile(filepath.Join(server.app.Root(), "a.txt"), []byte(content), 0o644))
				request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": map[string]any{"name": tool, "arguments": arguments}})
				require.NoError(b, err)
				in, requests := io.Pipe()
				output, out := io.Pipe()
				defer requests.Close()
				go func() { _ = server.Serve(b.Context(), in, out) }()
				answers := bufio.NewReaderSize(output, 2<<20)
				exchange := func(line []byte) []byte {
					_, _ = requests.Write(line)
					answer, _ := answers.ReadSlice('\n')
					return answer
				}
				exchange([]byte(handshake))
				request = append(request, '\n')
				require.NotContains(b, string(exchange(request)), "rror")
				b.ReportAllocs()
				for b.Loop() {
					exchange(request)
				}
			})
		}
	}
}

func (s *Server) claimOf(tool string, arguments map[string]string) schedule.Claim {
	encoded, _ := json.Marshal(arguments)
	return s.claim(tool, rawjson.Of(encoded))
}

func TestAnAbsolutePathIsClaimedLikeARelativeOne(t *testing.T) {
	server := serverOnDisk(t, io.Discard)
	for _, name := range []string{"path", "input", "output"} {
		relative := server.claimOf("run_python", map[string]string{name: "a.csv"})
		assert.NotZero(t, relative.After, name)
		assert.Equal(t, relative, server.claimOf("run_python", map[string]string{name: filepath.Join(server.app.Root(), "a.csv")}), name)
		assert.Zero(t, server.claimOf("run_python", map[string]string{name: ""}).After, name)
	}
}

func TestEveryRootCountsForTheListingAndTheOrderOfCalls(t *testing.T) {
	writable := serverOnDisk(t, io.Discard).app
	server := New(sandboxtest.New(t, domain.Rules{ReadOnly: true}).App, Options{MoreRoots: []*application.App{writable}})
	assert.Equal(t, executing, server.claimOf("run_command", map[string]string{"command": "touch a", "cwd": writable.Root()}))
	assert.Equal(t, readsFiles, server.claimOf("run_command", map[string]string{"command": "ls", "cwd": writable.Root()}).Does)
	assert.Equal(t, readsFiles, server.claimOf("run_command", map[string]string{"command": "touch a"}).Does)

	var out strings.Builder
	require.NoError(t, server.Serve(t.Context(), strings.NewReader(handshake+`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), &out))
	for _, want := range []string{`"name":"write_file"`, `"name":"undo"`, "which undo takes back"} {
		assert.True(t, strings.Contains(out.String(), want), want)
	}
}

func TestThePagesOfADiffMakeTheWhole(t *testing.T) {
	server := New(sandboxtest.New(t, domain.Rules{AllowBinary: true}).App, Options{})
	content := strings.Repeat("a short line\n", 9000) + strings.Repeat("€", 50000) + "\nend\n"
	require.False(t, server.Call(t.Context(), "write_file", map[string]string{"path": "a.txt", "content": content}).IsError)
	for _, which := range []string{"id", "since"} {
		var whole string
		for more := true; more; {
			page := server.Call(t.Context(), "history", map[string]string{which: "1", "byte_offset": strconv.Itoa(len(whole))})
			require.NotEmpty(t, page.Text)
			whole, more = whole+page.Text, page.Meta["next"] != nil
		}
		assert.True(t, strings.HasSuffix(whole, "+"+strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")+"\n"), which)
		assert.Empty(t, server.Call(t.Context(), "history", map[string]string{which: "1", "byte_offset": fmt.Sprint(1 << 30)}).Text)
	}
}
