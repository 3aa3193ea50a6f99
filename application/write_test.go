package application_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func sha256Of(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func TestWriteEncodes(t *testing.T) {
	lateLegacy := strings.Repeat("ascii\n", 400_000) + "caf\xe9"
	for name, c := range map[string]struct {
		before  string // empty is no file
		request application.WriteRequest
		after   string
	}{
		"new":                 {"", application.WriteRequest{Content: "é\r\n"}, "é\r\n"},
		"new, named":          {"", application.WriteRequest{Content: "é", Encoding: "utf-16"}, "\xFF\xFE\xe9\x00"},
		"one mark, not two":   {"\uFEFFa", application.WriteRequest{Content: "\uFEFFb"}, "\uFEFFb"},
		"same charset named":  {"\uFEFFa", application.WriteRequest{Content: "b", Encoding: "utf-8"}, "\uFEFFb"},
		"converted":           {"caf\xe9", application.WriteRequest{Content: "→", Encoding: "utf-8"}, "→"},
		"evidence far in":     {lateLegacy, application.WriteRequest{Content: "é"}, "\xe9"},
		"text over binary":    {"\x00\xe9", application.WriteRequest{Content: "é"}, "é"},
		"raw":                 {"\uFEFFa", application.WriteRequest{Content: "\xff", Raw: true}, "\xff"},
		"base64":              {"\uFEFFa", application.WriteRequest{Content: "AP/+\r\nYQ==\n", Encoding: "base64"}, "\x00\xff\xfea"},
		"base64 for URLs":     {"", application.WriteRequest{Content: "AP_-YQ", Encoding: "BASE64"}, "\x00\xff\xfea"},
		"unchanged, expected": {"a", application.WriteRequest{Content: "b", ExpectedSHA256: strings.ToUpper(sha256Of("a"))}, "b"},
		"executable":          {"", application.WriteRequest{Content: "#!", Executable: new(true)}, "[755] #!"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, nil)
			if c.before != "" {
				d.disk.Put("dir/f", c.before)
			}
			c.request.Path = d.path("dir/f")
			written, err := d.Write(t.Context(), c.request)
			require.NoError(t, err)
			assert.Equal(t, c.after, d.holds("dir/f"))
			assert.Equal(t, c.before == "", written.Created)
			assert.NotZero(t, written.Change.ID)
		})
	}
}

func TestOverwritingAScriptKeepsItsMode(t *testing.T) {
	d := newDesk(t, map[string]string{"run": "old"})
	require.NoError(t, d.disk.Chmod(d.path("run"), 0o755))
	_, err := d.Write(t.Context(), application.WriteRequest{Path: d.path("run"), Content: "new"})
	require.NoError(t, err)
	assert.Equal(t, "[755] new", d.holds("run"))
}

func TestRefusedWritesChangeNothing(t *testing.T) {
	d := newDesk(t, map[string]string{"legacy": "caf\xe9", "wide": "\xFF\xFEa\x00", "torn": "\xFF\xFEa\x00b"})
	before := d.disk.Dump()
	legacy := d.path("legacy")
	for _, c := range []struct {
		request application.WriteRequest
		want    domain.Code
	}{
		{application.WriteRequest{Path: legacy, Content: "→"}, domain.InvalidArgument},
		{application.WriteRequest{Path: d.path("new/f"), Content: "not base64!", Encoding: "base64"}, domain.InvalidArgument},
		{application.WriteRequest{Path: legacy, Encoding: "klingon"}, domain.InvalidArgument},
		{application.WriteRequest{Path: legacy, ExpectedSHA256: "abc"}, domain.InvalidArgument},
		{application.WriteRequest{Path: legacy, ExpectedSHA256: sha256Of("other")}, domain.Conflict},
		{application.WriteRequest{Path: d.path("absent"), ExpectedSHA256: sha256Of("")}, domain.Conflict},
		{application.WriteRequest{Path: d.path(".env")}, domain.Forbidden},
	} {
		_, err := d.Write(t.Context(), c.request)
		assert.ErrorIs(t, err, c.want, "%+v", c.request)
	}
	for _, request := range []application.AppendRequest{
		{Path: legacy, Content: "→"}, {Path: legacy, Content: "a", Encoding: "utf-16"},
		{Path: d.path("wide"), Content: "a", Encoding: "utf-8"}, {Path: d.path("torn"), Content: "a"},
	} {
		_, err := d.Append(t.Context(), request)
		assert.ErrorIs(t, err, domain.InvalidArgument, "%+v", request)
	}
	assert.Equal(t, before, d.disk.Dump())
}

func TestAppendWritesOneMark(t *testing.T) {
	d := newDesk(t, nil)
	for _, content := range []string{"a", "b"} {
		written, err := d.Append(t.Context(), application.AppendRequest{Path: d.path("log"), Content: content, Encoding: "utf-16"})
		require.NoError(t, err)
		assert.Equal(t, content == "a", written.Created)
	}
	assert.Equal(t, "\xFF\xFEa\x00b\x00", d.holds("log"))
}
