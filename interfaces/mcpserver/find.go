package mcpserver

import (
	"cmp"
	"fmt"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// SearchFiles is the tool search_files.
var SearchFiles = NewTool(Reads, Spec{
	Name: "search_files", Title: "Find files",
	Description: "Find files and directories by name, or duplicates. Honours .gitignore. To look inside files use search_content.",
}, func(c *Call, in struct {
	Pattern        string              `arg:"pattern" help:"A glob: *.go matches at any depth, src/**/*.{js,ts} below path"`
	Path           domain.RelativePath `arg:"path"`
	Exclude        []string            `arg:"excludePatterns" help:"Globs"`
	IncludeIgnored bool                `arg:"include_ignored"`
	Offset         int                 `arg:"offset" help:"Lines to skip"`
	IgnoreCase     bool                `arg:"ignore_case"`
	Details        bool                `arg:"details" help:"Add size and time"`
	Duplicates     bool                `arg:"duplicates" help:"Only sets of files with the same bytes"`
}) error {
	request := application.SearchFilesRequest{
		Pattern: in.Pattern, Path: in.Path, Exclude: in.Exclude, IncludeIgnored: in.IncludeIgnored, IgnoreCase: in.IgnoreCase, Details: in.Details,
	}
	line := func(entry domain.Entry) string {
		if in.Details {
			return c.listed(entry.Path) + "  " + sizeOrKind(entry) + "  " + wording.UTC(entry.Modified)
		}
		return c.listed(entry.Path)
	}
	switch {
	case in.Duplicates:
		request.Pattern = cmp.Or(in.Pattern, "*")
		return c.sayPage(in.Offset, "No duplicates.", func(p *page) (application.Coverage, error) {
			return c.noteOtherCase(listDuplicates(c, p, request, in.Offset, line))
		})
	case !c.args.Has("pattern"):
		return domain.InvalidArgument.Errorf("pattern is required (string), unless duplicates is set")
	}
	request.Offset = in.Offset
	return c.sayPage(in.Offset, "No matches.", func(p *page) (application.Coverage, error) {
		return c.noteOtherCase(c.App.Files.Find(c.Ctx, request, func(entry domain.Entry) bool { return p.add([]byte(line(entry)), false) }))
	})
})

// listDuplicates skips lines itself, since one set may be longer than a page.
func listDuplicates(c *Call, p *page, request application.SearchFilesRequest, skip int, line func(domain.Entry) string) (application.Coverage, error) {
	add := func(text string) bool {
		skip--
		return skip >= 0 || p.add([]byte(text), false)
	}
	return c.App.Files.Duplicates(c.Ctx, request, func(set []domain.Entry) bool {
		fits := add(fmt.Sprintf("%d files of %s:", len(set), domain.FormatSize(set[0].Size)))
		for _, file := range set {
			fits = fits && add("  "+line(file))
		}
		return fits
	})
}

func (c *Call) noteOtherCase(coverage application.Coverage, err error) (application.Coverage, error) {
	if coverage.OtherCase > 0 {
		c.Note("%s only in upper and lower case; set ignore_case to include them.", wording.Count(coverage.OtherCase, "more name differs", "more names differ"))
	}
	return coverage, err
}

func sizeOrKind(entry domain.Entry) string {
	if entry.Kind == domain.File {
		return domain.FormatSize(entry.Size)
	}
	return entry.Kind.String()
}
