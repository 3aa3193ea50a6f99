package test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestBadArgumentsChangeNothing(t *testing.T) {
	b := harness.New(t).Write("a.txt", "kept")
	s, before := b.Serve("--max-file-size", "1KB"), b.Snapshot(".")
	for _, c := range []struct {
		code, says, tool string
		args             harness.Args
	}{
		{"invalid_argument", "path must be a string", "write_file", harness.Args{"path": 5, "content": "x"}},
		{"invalid_argument", "content is required", "write_file", harness.Args{"path": "a.txt", "content": nil}},
		{"invalid_argument", "base64", "write_file", harness.Args{"path": "a.txt", "content": "not base64!", "encoding": "base64"}},
		{"invalid_argument", "klingon", "write_file", harness.Args{"path": "a.txt", "content": "x", "encoding": "klingon"}},
		{"invalid_argument", `did you mean "path"`, "read_file", harness.Args{"file_path": "a.txt"}},
		{"invalid_argument", "head must be a whole number", "read_file", harness.Args{"path": "a.txt", "head": "many"}},
		{"invalid_argument", "paths is empty", "read_multiple_files", harness.Args{"paths": []string{}}},
		{"invalid_argument", "missing closing )", "search_content", harness.Args{"pattern": "("}},
		{"invalid_path", "NUL", "read_file", harness.Args{"path": "a\x00"}},
		{"invalid_path", "what?.txt", "write_file", harness.Args{"path": "what?.txt", "content": "x"}},
		{"file_not_found", "a.txt", "read_file", harness.Args{"path": b.Path("a.text")}},
		{"file_too_large", "MCP_SANDBOX_MAX_FILE_SIZE", "write_file", harness.Args{"path": "a.txt", "content": strings.Repeat("x", 1025)}},
		{"forbidden", "MCP_SANDBOX_ALLOW_HIDDEN", "write_file", harness.Args{"path": ".hidden", "content": "x"}},
	} {
		assert.Contains(t, s.Fails(c.code, c.tool, c.args).Text, c.says)
	}
	assert.Equal(t, before, b.Snapshot("."))
}

func TestArgumentsAreTakenAsClientsSendThem(t *testing.T) {
	b := harness.New(t).Write("a", "1\n2\n")
	s := b.Serve()
	assert.Equal(t, []string{"1"}, s.OK("read_file", harness.Args{"path": "a", "head": "1", "tail": nil}).Lines())
	assert.Contains(t, s.OK("read_multiple_files", harness.Args{"paths": `["a"]`}).Text, "1\n2\n")
	const object = `{"z":1.10,"a":[12345678901234567890]}`
	s.OK("write_file", harness.Args{"path": "a.json", "content": json.RawMessage(object)})
	assert.Equal(t, object, b.Read("a.json"))
}

func TestBrokenTextIsNeverWritten(t *testing.T) {
	b := harness.New(t)
	raw := b.Raw().Initialize()
	for id, content := range []string{`half \ud83d`, "caf\xe9"} {
		raw.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"write_file","arguments":{"path":"a","content":"%s"}}}`, id, content))
		assert.Equal(t, "invalid_argument", raw.Results(1)[id].Code)
	}
	assert.False(t, b.Exists("a"))
}

func TestABadLineCostsOneError(t *testing.T) {
	raw := harness.New(t).Write("a.txt", "A").Raw().Initialize()
	for _, c := range []struct {
		line string
		code int
	}{
		{`{bad`, -32700},
		{strings.Repeat("[", 1<<20), -32700},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":"` + strings.Repeat("x", 64<<20) + `"}`, -32600},
		{`{"jsonrpc":"2.0","id":1,"method":"no/such"}`, -32601},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"no_such"}}`, -32602},
	} {
		raw.Send(c.line)
		answer := raw.Receive()
		require.NotNil(t, answer.Error)
		assert.Equal(t, c.code, answer.Error.Code)
		raw.Post(2, "read_file", harness.Args{"path": "a.txt"})
		assert.Equal(t, "A", raw.Results(1)[2].Text)
	}
	assert.Zero(t, raw.Stop())
}

func TestPipelinedCallsTakeEffectInOrderAndOutliveEOF(t *testing.T) {
	const rounds = 50
	raw := harness.New(t).Raw().Initialize()
	for i := range rounds {
		raw.Post(2*i, "write_file", harness.Args{"path": "a.txt", "content": fmt.Sprint(i)})
		raw.Post(2*i+1, "read_file", harness.Args{"path": "a.txt"})
	}
	raw.CloseInput()
	results := raw.Results(2 * rounds)
	for i := range rounds {
		assert.Equal(t, fmt.Sprint(i), results[2*i+1].Text)
	}
	assert.Zero(t, raw.Stop())
}

func TestACorruptQuotaFileIsRebuilt(t *testing.T) {
	b := harness.New(t).Write("a.txt", "12345").Write(".mcp-quota.json", `[{"path": "gone`)
	s := b.Serve()
	assert.Subset(t, s.OK("get_quota_status", nil).JSON(), map[string]any{"used_bytes": 5.0, "file_count": 1.0, "quota_bytes": float64(100 << 20)})
	require.Zero(t, s.Stop())
	assert.Regexp(t, `"path": ?"a.txt",\s*"size": ?5`, b.Read(".mcp-quota.json"))
}

func TestTheQuotaStatusIsJSONUnderAnyOutputLimit(t *testing.T) {
	b := harness.New(t).Write("a.txt", "12345").Write(strings.Repeat("b", 120), "1")
	status := b.Serve("--max-output", "256").OK("get_quota_status", nil).JSON()
	assert.Equal(t, []any{map[string]any{"path": "a.txt", "size": 5.0}}, status["largest"])
}

func TestABadSettingStopsTheServerBeforeItServes(t *testing.T) {
	out := harness.New(t).Setenv("MCP_SANDBOX_QUOTA=lots").Run()
	assert.Equal(t, 2, out.Code)
	assert.Empty(t, out.Stdout)
	assert.Contains(t, out.Stderr, "MCP_SANDBOX_QUOTA")
	assert.Contains(t, out.Stderr, "lots")
}

func TestAConfigFileLoadsHoweverItWasSaved(t *testing.T) {
	const clean = "file_system:\n  allowed_write_dirs: [out]\n"
	for _, saved := range []string{
		clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
	} {
		b := harness.New(t).Write("../config.yaml", saved)
		s := b.Serve("--config", b.Path("../config.yaml"))
		s.OK("write_file", harness.Args{"path": "out/a.txt", "content": "x"})
		s.Fails("forbidden", "write_file", harness.Args{"path": "a.txt", "content": "x"})
	}
}
