package mcpserver

import (
	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

// ListDirectory is the tool list_directory.
var ListDirectory = NewTool(Reads, Spec{
	Name: "list_directory", Title: "List directory",
	Description: "List one directory (the root by default) with sizes and modified times. For an overview of a project use directory_tree.",
}, func(c *Call, in struct {
	Path   domain.RelativePath `arg:"path"`
	SortBy string              `arg:"sortBy" choices:"name,size,modified"`
	Offset int                 `arg:"offset" help:"Lines to skip"`
}) error {
	return c.sayPage(in.Offset, "No entries.", func(p *page) (application.Coverage, error) {
		listing, err := c.App.Files.Directory(c.Ctx, application.ListRequest(in))
		for _, entry := range listing.Entries {
			if !p.addEntry(entry) {
				break
			}
		}
		return application.Coverage{Withheld: listing.Withheld}, err
	})
})

// DirectoryTree is the tool directory_tree.
var DirectoryTree = NewTool(Reads, Spec{
	Name: "directory_tree", Title: "Directory tree",
	Description: "Show a directory and what is beneath it as an indented tree, less what .gitignore ignores. Use first, to learn a project's layout.",
}, func(c *Call, in struct {
	Path           domain.RelativePath `arg:"path"`
	Depth          int                 `arg:"depth"`
	Exclude        []string            `arg:"excludePatterns" help:"Globs"`
	IncludeIgnored bool                `arg:"include_ignored"`
	Offset         int                 `arg:"offset" help:"Lines to skip"`
}) error {
	return c.sayPage(in.Offset, "No entries.", func(p *page) (application.Coverage, error) {
		return c.App.Files.Outline(c.Ctx, application.TreeRequest(in), nodeSize, p.addNode)
	})
})

// sayPage has a page filled with the lines from offset on, and says what it leaves out.
func (c *Call) sayPage(offset int, whenEmpty string, fill func(*page) (application.Coverage, error)) error {
	p := &page{budget: c.budget()}
	coverage, err := fill(p)
	if err != nil {
		return err
	}
	c.result.Text = string(p.text)
	c.result.Meta["count"] = p.lines
	if coverage.TimedOut {
		c.result.Meta["partial"] = true
		c.Note("These results are partial: time ran out at %s. Narrow the path or the pattern.", wording.Path(coverage.StoppedAt))
	} else if p.lines == 0 {
		c.Note("%s", whenEmpty)
	}
	if coverage.Depth > 0 {
		c.Note("The tree is complete to depth %d and cut below that. To see more, call directory_tree with a subdirectory as path.", coverage.Depth)
	}
	for _, left := range []struct {
		n              int
		one, many, why string
	}{
		{coverage.Withheld, "entry", "entries", "hidden by the sandbox's rules"},
		{coverage.Ignored, "entry", "entries", "left out by .gitignore; set include_ignored to see them"},
		{coverage.Unreadable, "entry", "entries", "could not be read"},
		{coverage.Binary, "binary file", "binary files", "not searched"},
		{p.clipped, "long line", "long lines", "shown in part"},
	} {
		if left.n > 0 {
			c.Note("%s %s.", wording.Count(left.n, left.one, left.many), left.why)
		}
	}
	c.noteUnsearched(coverage.Unsearched)
	if p.full {
		c.continueWith(args.With(c.args, "offset", int64(offset+p.lines)))
	}
	return nil
}
