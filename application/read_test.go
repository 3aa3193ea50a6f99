package application_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

const tinyPNG = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"

func TestReadGivesSmallMediaWholeAndOtherBytesAsBase64(t *testing.T) {
	blob := strings.Repeat("\x00\x01\xfe\xff", 200)
	d := newDesk(t, map[string]string{"a.png": tinyPNG, "big.png": tinyPNG + strings.Repeat("\x00", 4<<20), "blob": blob}, outputOf(101))

	image, err := d.Read(t.Context(), application.ReadRequest{Path: d.path("a.png")})
	require.NoError(t, err)
	assert.Equal(t, tinyPNG, string(image.Media))
	assert.Equal(t, "image/png", image.MediaType)

	for _, request := range []application.ReadRequest{{Path: d.path("big.png")}, {Path: d.path("a.png"), Encoding: "base64"}} {
		content, err := d.Read(t.Context(), request)
		require.NoError(t, err)
		assert.True(t, content.Base64 && content.Media == nil)
	}

	var encoded string
	for window := (&text.Window{ByteOffset: 5, ByteLength: 700}); window != nil; {
		content, err := d.Read(t.Context(), application.ReadRequest{Path: d.path("blob"), Window: *window})
		require.NoError(t, err)
		require.LessOrEqual(t, len(content.Text), 101)
		encoded, window = encoded+content.Text, content.Next
	}
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte(blob[5:705])), encoded)
}

func TestReadRefusals(t *testing.T) {
	files := map[string]string{"a.txt": "a", "a.png": tinyPNG, "dir/b": ""}
	d := newDesk(t, files)
	for _, request := range []application.ReadRequest{
		{Path: d.path("a.txt"), Encoding: "klingon"},
		{Path: d.path("a.txt"), Window: text.Window{Head: 1, Tail: 1}},
		{Path: d.path("a.png"), Window: text.Window{Head: 1}},
		{Path: d.path("dir")},
	} {
		_, err := d.Read(t.Context(), request)
		assert.ErrorIs(t, err, domain.InvalidArgument, "%+v", request)
	}

	d = newDesk(t, files, func(s *deskSettings) { s.AllowBinary = false })
	for _, request := range []application.ReadRequest{{Path: d.path("a.txt"), Encoding: "base64"}, {Path: d.path("a.png"), Encoding: "latin1"}} {
		_, err := d.Read(t.Context(), request)
		assert.ErrorIs(t, err, domain.Forbidden, "%+v", request)
	}
}

func TestAMarkOverrulesANamedCharset(t *testing.T) {
	d := newDesk(t, map[string]string{"marked": savedAs(t, "utf-16", "Привет"), "legacy": savedAs(t, "koi8-r", "Привет")})
	for _, name := range []string{"marked", "legacy"} {
		content, err := d.Read(t.Context(), application.ReadRequest{Path: d.path(name), Encoding: "koi8-r"})
		require.NoError(t, err)
		assert.Equal(t, "Привет", content.Text)
	}
}

func TestReadManySharesOneResult(t *testing.T) {
	d := newDesk(t, map[string]string{"big": strings.Repeat("line\n", 1000), "small": "s"}, outputOf(1200))
	paths := []domain.RelativePath{d.path("big"), d.path("absent"), d.path(".env"), d.path("small"), d.path("small"), d.path("big")}
	files, err := d.ReadMany(t.Context(), paths)
	require.NoError(t, err)
	require.Len(t, files, 4)
	assert.NotNil(t, files[0].Next)
	assert.InDelta(t, 900, len(files[0].Text), 200)
	require.ErrorIs(t, files[1].Err, domain.FileNotFound)
	require.ErrorIs(t, files[2].Err, domain.Forbidden)
	assert.Equal(t, "s", files[3].Text)
}

func TestReadBytesDecodesNothing(t *testing.T) {
	data := savedAs(t, "utf-16", strings.Repeat("é\r\n", 20_000))
	d := newDesk(t, map[string]string{"a": data})
	got, err := d.ReadBytes(t.Context(), d.path("a"))
	require.NoError(t, err)
	assert.True(t, data == string(got))
}

func TestInfo(t *testing.T) {
	data := savedAs(t, "utf-16", "a\r\nb")
	d := newDesk(t, map[string]string{"dir/a.txt": data, "a.png": tinyPNG})
	d.disk.PutLink("link", "dir/a.txt")
	d.disk.PutLink("dangling", "nowhere")
	d.disk.PutSpecial("fifo")

	info, err := d.Info(t.Context(), d.path("link"))
	require.NoError(t, err)
	assert.Equal(t, "link dir/a.txt file", fmt.Sprint(info.Path, info.Target, info.Kind))
	assert.Equal(t, domain.Digest(sha256.Sum256([]byte(data))), info.SHA256)
	assert.Equal(t, "{utf-16le CRLF 2}", fmt.Sprint(*info.Text))

	info, err = d.Info(t.Context(), d.path("a.png"))
	require.NoError(t, err)
	assert.Nil(t, info.Text)
	assert.Equal(t, "image/png", info.MediaType)
	assert.Equal(t, domain.Digest(sha256.Sum256([]byte(tinyPNG))), info.SHA256)

	for path, kind := range map[string]domain.Kind{".": domain.Directory, "dangling": domain.Link, "fifo": domain.Special} {
		info, err = d.Info(t.Context(), d.path(path))
		require.NoError(t, err)
		assert.Equal(t, kind, info.Kind)
	}
	_, err = d.Info(t.Context(), d.path("dir/a.text"))
	assert.ErrorContains(t, err, `file_not_found: "dir/a.text" does not exist; did you mean "dir/a.txt"`)
}

func TestLinesThatEndInCRAlone(t *testing.T) {
	for _, encoding := range []string{"utf-8", "utf-8-bom", "windows-1252"} {
		d := newDesk(t, map[string]string{"mac.csv": savedAs(t, encoding, "a\rb\ré\r")})
		path := d.path("mac.csv")
		content, err := d.Read(t.Context(), application.ReadRequest{Path: path, Window: text.Window{Tail: 2}})
		require.NoError(t, err)
		assert.Equal(t, "b\né", content.Text)
		assert.True(t, content.CRAsLF)

		found, err := d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: "^[aé]$"})
		require.NoError(t, err)
		assert.Equal(t, "mac.csv:1:a\nmac.csv:3:é", found.Text)

		_, err = d.Edit(t.Context(), application.EditRequest{Path: path, Edits: []application.Edit{{OldText: "a\nb", NewText: "a\nc\nb"}}})
		require.NoError(t, err)
		assert.Equal(t, savedAs(t, encoding, "a\rc\rb\ré\r"), d.holds("mac.csv"))

		info, err := d.Info(t.Context(), path)
		require.NoError(t, err)
		assert.Equal(t, "CR 4", fmt.Sprint(info.Text.LineEnding, " ", info.Text.Lines))
	}
}
