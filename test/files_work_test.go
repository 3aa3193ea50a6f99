package test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestRealWorkOnASourceTree(t *testing.T) {
	b := harness.New(t)
	require.NoError(t, os.CopyFS(b.Path("domain"), os.DirFS(filepath.Join("..", "domain"))))
	original, source := b.Snapshot("domain"), b.Read("domain/path.go")
	s := b.Serve()
	used := func() int { return int(s.OK("get_quota_status", nil).JSON()["used_bytes"].(float64)) }
	before := used()

	listing := s.OK("list_directory", harness.Args{"path": "domain"}).Text
	assert.Regexp(t, `(?m)^\[FILE\] path\.go +[\d.]+ KB +\d{4}-`, listing)
	assert.Regexp(t, `(?m)^\[DIR\] text `, listing)
	assert.Contains(t, s.OK("search_files", harness.Args{"pattern": "path.go"}).Lines(), "domain/path.go")
	assert.Regexp(t, `^domain/path\.go:\d+:type RelativePath `, s.OK("search_content", harness.Args{"pattern": `^type RelativePath\b`}).Text)
	read := s.OK("read_file", harness.Args{"path": "domain/path.go"})
	assert.Equal(t, source, read.Text)
	assert.Len(t, read.Content, 1, "a plain read needs no notice")

	s.OK("copy_file", harness.Args{"source": "domain", "destination": "backup/domain"})
	assert.Equal(t, original, b.Snapshot("backup/domain"))
	assert.Equal(t, 2*before, used())

	written := s.OK("write_file", harness.Args{"path": "notes/plan.md", "content": "# Plan\n"})
	appended := s.OK("append_file", harness.Args{"path": "notes/plan.md", "content": "- rename\n"})
	assert.Equal(t, written.Int("change_id")+1, appended.Int("change_id"))
	s.OK("move_file", harness.Args{"source": "notes/plan.md", "destination": "PLAN.md"})
	assert.Equal(t, "# Plan\n- rename\n", b.Read("PLAN.md"))
	assert.Equal(t, false, s.OK("exists", harness.Args{"path": "notes/plan.md"}).JSON()["exists"])

	s.Fails("not_empty", "delete_directory", harness.Args{"path": "backup"})
	s.OK("delete_directory", harness.Args{"path": "backup", "recursive": true})
	s.OK("delete_directory", harness.Args{"path": "notes"})
	s.OK("delete_file", harness.Args{"path": "PLAN.md"})
	assert.Equal(t, before, used())
	assert.Equal(t, original, b.Snapshot("domain"))
	assert.Len(t, b.Snapshot("."), len(original)+1)
	assert.Zero(t, s.Stop())
}

func TestFileInfoAndExpectedDigest(t *testing.T) {
	const content = "one\r\ntwo\r\n"
	b := harness.New(t).Write("docs/a.txt", content)
	s, sum := b.Serve(), sha256.Sum256([]byte(content))
	assert.Subset(t, s.OK("get_file_info", harness.Args{"path": "docs/a.txt"}).JSON(), map[string]any{
		"name": "a.txt", "path": "docs/a.txt", "type": "file", "size": 10.0, "isDirectory": false,
		"sha256": hex.EncodeToString(sum[:]), "encoding": "utf-8", "lineEnding": "CRLF", "lines": 2.0,
	})
	assert.Subset(t, s.OK("get_file_info", harness.Args{"path": "docs"}).JSON(), map[string]any{"type": "directory", "isDirectory": true})

	edit := harness.Args{"path": "docs/a.txt", "edits": []harness.Args{{"oldText": "one", "newText": "1"}}, "expected_sha256": hex.EncodeToString(sum[:])}
	edited := s.OK("edit_file", edit)
	s.Fails("conflict", "edit_file", edit)
	s.OK("write_file", harness.Args{"path": "docs/a.txt", "content": "new", "expected_sha256": edited.Meta["sha256"]})
}

const onePixelPNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

func TestBinaryFilesTravelWhole(t *testing.T) {
	b := harness.New(t)
	s := b.Serve()
	s.OK("write_file", harness.Args{"path": "dot.png", "content": onePixelPNG, "encoding": "base64"})
	image, ok := s.OK("read_file", harness.Args{"path": "dot.png"}).Content[0].(*mcp.ImageContent)
	require.True(t, ok)
	assert.Equal(t, "image/png", image.MIMEType)
	assert.Equal(t, onePixelPNG, base64.StdEncoding.EncodeToString(image.Data))

	b.Write("blob", "\x00\x01\x02\xff")
	blob := s.OK("read_file", harness.Args{"path": "blob"})
	assert.Equal(t, "AAEC/w==", blob.Text)
	assert.Contains(t, blob.Notice, "base64")
}

func TestReadingSeveralFilesSurvivesFailures(t *testing.T) {
	b := harness.New(t).Write("a.txt", "A\n").Write("b.txt", "B")
	result := b.Serve().OK("read_multiple_files", harness.Args{"paths": []string{"a.txt", "gone.txt", b.Path("../x"), "b.txt"}})
	assert.Regexp(t, "^==> a.txt <==\nA\n==> gone.txt <==\nfile_not_found: .*\n==> paths\\[2\\] <==\nforbidden: .*\n==> b.txt <==\nB\n$", result.Text)
}

const pageLimit = 2048

// allPages follows a cut result to its end, and returns each page's payload.
func allPages(t *testing.T, s *harness.Server, tool string, args harness.Args) (pages []string) {
	t.Helper()
	for args != nil {
		result := s.OK(tool, args)
		require.LessOrEqual(t, len(result.Text), pageLimit)
		if pages, args = append(pages, result.Text), result.Next(); args != nil {
			require.Contains(t, result.Notice, "To continue, call "+tool+" with {")
		}
		require.Less(t, len(pages), 500, "paging does not end")
	}
	require.Greater(t, len(pages), 1, "%s was not cut", tool)
	return pages
}

func TestEveryCutResultCanBeContinued(t *testing.T) {
	b := harness.New(t)
	var names []string
	for i := range 150 {
		names = append(names, fmt.Sprintf("many/a-fairly-long-name-%03d.txt", i))
		b.Write(names[i], "needle\n")
	}
	lines := strings.Join(names, " é\n")
	b.Write("lines.log", lines).Write("one-line.log", strings.Repeat("é€", 2000))
	s := b.Serve("--max-output", fmt.Sprint(pageLimit))

	assert.Equal(t, lines, strings.Join(allPages(t, s, "read_file", harness.Args{"path": "lines.log"}), ""))
	assert.Equal(t, b.Read("one-line.log"), strings.Join(allPages(t, s, "read_file", harness.Args{"path": "one-line.log"}), ""))
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte(lines)),
		strings.Join(allPages(t, s, "read_file", harness.Args{"path": "lines.log", "encoding": "base64"}), ""))
	change := s.OK("delete_file", harness.Args{"path": "one-line.log"}).Int("change_id")
	assert.Contains(t, strings.Join(allPages(t, s, "history", harness.Args{"id": change}), ""), "\n-"+strings.Repeat("é€", 2000)+"\n")
	for tool, args := range map[string]harness.Args{
		"list_directory": {"path": "many"}, "directory_tree": {"path": "many"}, "search_files": {"pattern": "*.txt"},
		"search_content": {"pattern": "needle"}, "read_multiple_files": {"paths": names[:50]},
	} {
		all := strings.Join(allPages(t, s, tool, args), "\n")
		wanted := names
		if tool == "read_multiple_files" {
			wanted = names[:50]
		}
		for _, name := range wanted {
			require.Equal(t, 1, strings.Count(all, filepath.Base(name)), "%s in %s", name, tool)
		}
	}
}
