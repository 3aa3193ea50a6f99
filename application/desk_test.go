package application_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

// desk is the file use cases on fakes.
type desk struct {
	*application.Files
	t    require.TestingT
	disk *memory.FileSystem
}

type deskSettings struct {
	domain.Rules
	domain.Limits
	files port.FileSystem // the fake, unless a test wraps it
}

func newDesk(t require.TestingT, files map[string]string, changes ...func(*deskSettings)) *desk {
	disk := memory.NewFileSystem()
	for path, content := range files {
		disk.Put(path, content)
	}
	s := deskSettings{
		Rules:  domain.Rules{AllowDelete: true, AllowDirectoryOps: true, AllowBinary: true, Strict: true},
		Limits: domain.Limits{MaxOutput: 48 << 10},
		files:  disk,
	}
	for _, change := range changes {
		change(&s)
	}
	policy, err := domain.NewPolicy(s.Rules)
	require.NoError(t, err)
	g := guard.New(policy, s.Limits, nil, guard.Ports{
		Files: s.files, Index: memory.NewIndex(disk), Report: memory.NewQuotaReport(),
		History: memory.NewHistory(1 << 30), Journal: memory.NewJournal(), Audit: memory.NewAudit(),
	})
	return &desk{application.New(g, nil).Files, t, disk}
}

func outputOf(bytes int) func(*deskSettings) { return func(s *deskSettings) { s.MaxOutput = bytes } }

func (d *desk) path(raw string) domain.RelativePath {
	path, err := domain.NewRelativePath(raw)
	require.NoError(d.t, err)
	return path
}

func (d *desk) holds(path string) string { return d.disk.Dump()[path] }

// everyLine follows a listing to its end.
func (d *desk) everyLine(budget int, page func(offset int) (application.Listing, error)) []string {
	var lines []string
	for offset := 0; ; {
		listing, err := page(offset)
		require.NoError(d.t, err)
		require.LessOrEqual(d.t, len(listing.Text), budget)
		if listing.Count > 0 {
			lines = append(lines, strings.Split(listing.Text, "\n")...)
		}
		if offset = listing.Next; offset == 0 {
			return lines
		}
		require.Len(d.t, lines, offset)
	}
}

func savedAs(t require.TestingT, name, content string) string {
	encoding, err := text.Named(name)
	require.NoError(t, err)
	saved, err := encoding.Save(content)
	require.NoError(t, err)
	return saved.Bytes
}

func TestTextSavedInAnyWayActsLikeTheCleanFile(t *testing.T) {
	const clean = "name,price\ncafé,€3\ntea™,€2\n"
	for _, encoding := range []string{"utf-8", "utf-8-bom", "utf-16", "utf-16be-bom", "utf-16le", "windows-1252"} {
		for name, restyle := range map[string]func(string) string{
			"LF":               func(s string) string { return s },
			"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
			"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		} {
			t.Run(encoding+" "+name, func(t *testing.T) {
				d := newDesk(t, map[string]string{"menu.csv": savedAs(t, encoding, restyle(clean))})
				path := d.path("menu.csv")

				content, err := d.Read(t.Context(), application.ReadRequest{Path: path})
				require.NoError(t, err)
				require.Equal(t, restyle(clean), content.Text)
				require.Contains(t, content.Encoding.String(), strings.TrimSuffix(encoding, "-bom"))
				require.Equal(t, encoding == "utf-16le" || encoding == "windows-1252", content.Encoding.Guessed())

				found, err := d.SearchContent(t.Context(), application.SearchContentRequest{Pattern: `^name|€\d$`})
				require.NoError(t, err)
				require.Equal(t, "menu.csv:1:name,price\nmenu.csv:2:café,€3\nmenu.csv:3:tea™,€2", found.Text)

				_, err = d.Edit(t.Context(), application.EditRequest{Path: path, Edits: []application.Edit{
					{OldText: "€3\ntea™,€2\n", NewText: "€4\ntea™,€2\ncrème,€1\n"},
				}})
				require.NoError(t, err)
				require.Equal(t, savedAs(t, encoding, restyle("name,price\ncafé,€4\ntea™,€2\ncrème,€1\n")), d.holds("menu.csv"))

				written, err := d.Write(t.Context(), application.WriteRequest{Path: path, Content: "thé\n"})
				require.NoError(t, err)
				require.Equal(t, name == "CRLF", written.BareLF)
				_, err = d.Append(t.Context(), application.AppendRequest{Path: path, Content: "€\n"})
				require.NoError(t, err)
				require.Equal(t, savedAs(t, encoding, "thé\n€\n"), d.holds("menu.csv"))
			})
		}
	}
}
