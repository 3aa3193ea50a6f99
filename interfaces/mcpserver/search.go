package mcpserver

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// SearchContent is the tool search_content.
var SearchContent = NewTool(Reads, Spec{
	Name: "search_content", Title: "Search in files",
	Description: "Search the text of files, like grep; gives path:line:text. Use to find definitions and uses before reading whole files. Honours .gitignore.",
}, func(c *Call, in struct {
	Pattern        string              `arg:"pattern,required" help:"An RE2 regex, unless literal"`
	Path           domain.RelativePath `arg:"path"`
	Glob           string              `arg:"glob" help:"Only these files: *.py"`
	Literal        bool                `arg:"literal"`
	IgnoreCase     bool                `arg:"ignore_case"`
	Context        int                 `arg:"context" help:"Lines around each match"`
	FilesOnly      bool                `arg:"files_only"`
	IncludeIgnored bool                `arg:"include_ignored"`
	Offset         int                 `arg:"offset" help:"Lines to skip"`
	Encoding       string              `arg:"encoding"`
	Documents      *bool               `arg:"documents" help:"Look inside PDF and Office files"`
}) error {
	return c.sayPage(in.Offset, "No matches.", func(p *page) (application.Coverage, error) {
		return c.App.Files.Grep(c.Ctx, application.SearchContentRequest(in), func(match application.Match) bool { return p.addMatch(c.listed(match.Path), match) })
	})
})

// noteUnsearched says why a search of content may have missed something.
func (c *Call) noteUnsearched(found application.Unsearched) {
	if near := found.LookAlike; near != nil {
		c.Note("Line %d of %s differs from the pattern only in its spaces, quotes, dashes or accents. This pattern finds it, without literal: %s",
			near.Number, wording.Path(near.Path), exactPattern(string(near.Text)))
	}
	if found.Documents > 0 {
		c.Note("%s not searched; set documents to look inside PDF and Office files.", wording.Count(found.Documents, "document", "documents"))
	}
	for _, left := range []struct {
		application.Tally
		noun, why string
	}{
		{found.Guessed, "file", "not in UTF-8, and searched as windows-1252, which is a guess; pass encoding, such as shift_jis or windows-1251, if it is wrong"},
		{found.WithNUL, "file", "not searched, because a NUL byte makes text count as binary; pass encoding utf-8 to search such files"},
		{found.BrokenDocuments, "document", "could not be read; read_document says why"},
		{found.CutDocuments, "document", "too long to be searched to the end"},
		{found.Scanned, "document", "with scanned pages, which have no text to search; read_document shows them with image"},
		{found.Placeholders, "file", "in the cloud only, and not opened; reading one, or searching it by its path, downloads it"},
	} {
		if left.Count == 1 {
			c.Note("1 %s (%s) %s.", left.noun, wording.Path(left.First), left.why)
		} else if left.Count > 1 {
			c.Note("%d %ss (the first is %s) %s.", left.Count, left.noun, wording.Path(left.First), left.why)
		}
	}
}

// exactPattern spells out by number what is not ASCII, since it would look like what was typed.
func exactPattern(text string) string {
	const longest = 200
	var pattern strings.Builder
	for i, r := range []rune(text) {
		switch {
		case i == longest:
			return pattern.String()
		case r > unicode.MaxASCII || !strconv.IsPrint(r):
			fmt.Fprintf(&pattern, `\x{%04X}`, r)
		case strings.ContainsRune(`\.+*?()|[]{}^$`, r):
			pattern.WriteString(`\` + string(r))
		default:
			pattern.WriteRune(r)
		}
	}
	return pattern.String()
}
