package mcpserver

import (
	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

var (
	offsetParam  = args.Param{Name: "offset", Type: args.Count, Help: "Lines to skip"}
	excludeParam = args.Param{Name: "excludePatterns", Type: args.Strings, Help: "Globs"}
	ignoredParam = args.Param{Name: "include_ignored", Type: args.Boolean}
)

var listDirectory = tool{
	name: "list_directory", title: "List directory",
	description: "List one directory (the root by default) with sizes and modified times. For an overview of a project use directory_tree.",
	params:      args.Params{optionalPath, {Name: "sortBy", Choices: []string{"name", "size", "modified"}}, offsetParam},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		listing, err := c.app.Files.List(c.ctx, application.ListRequest{Path: path, SortBy: c.args.String("sortBy"), Offset: c.args.Int("offset")})
		return c.reportListing(listing, err, "No entries.")
	},
}

var directoryTree = tool{
	name: "directory_tree", title: "Directory tree",
	description: "Show a directory and what is beneath it as an indented tree, less what .gitignore ignores. Use first, to learn a project's layout.",
	params:      args.Params{optionalPath, {Name: "depth", Type: args.Count}, excludeParam, ignoredParam, offsetParam},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		listing, err := c.app.Files.Tree(c.ctx, application.TreeRequest{
			Path: path, Depth: c.args.Int("depth"), Exclude: c.args.Strings("excludePatterns"),
			IncludeIgnored: c.args.Bool("include_ignored"), Offset: c.args.Int("offset"),
		})
		return c.reportListing(listing, err, "No entries.")
	},
}

var searchFiles = tool{
	name: "search_files", title: "Find files",
	description: "Find files and directories by name. Honours .gitignore. To look inside files use search_content.",
	params: args.Params{
		{Name: "pattern", Required: true, Help: "A glob: *.go matches at any depth, src/**/*.{js,ts} below path"},
		optionalPath, excludeParam, ignoredParam, offsetParam,
	},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		listing, err := c.app.Files.SearchFiles(c.ctx, application.SearchFilesRequest{
			Pattern: c.args.String("pattern"), Path: path, Exclude: c.args.Strings("excludePatterns"),
			IncludeIgnored: c.args.Bool("include_ignored"), Offset: c.args.Int("offset"),
		})
		return c.reportListing(listing, err, "No matches.")
	},
}

var searchContent = tool{
	name: "search_content", title: "Search in files",
	description: "Search the text of files, like grep; gives path:line:text. Use to find definitions and uses before reading whole files. Honours .gitignore.",
	params: args.Params{
		{Name: "pattern", Required: true, Help: "An RE2 regex, unless literal"},
		optionalPath,
		{Name: "glob", Help: "Only these files: *.py"},
		{Name: "literal", Type: args.Boolean},
		{Name: "ignore_case", Type: args.Boolean},
		{Name: "context", Type: args.Count, Help: "Lines around each match"},
		{Name: "files_only", Type: args.Boolean},
		ignoredParam, offsetParam,
		{Name: "encoding"},
	},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		listing, err := c.app.Files.SearchContent(c.ctx, application.SearchContentRequest{
			Pattern: c.args.String("pattern"), Path: path, Glob: c.args.String("glob"), Literal: c.args.Bool("literal"),
			IgnoreCase: c.args.Bool("ignore_case"), Context: c.args.Int("context"), FilesOnly: c.args.Bool("files_only"),
			IncludeIgnored: c.args.Bool("include_ignored"), Offset: c.args.Int("offset"), Encoding: c.args.String("encoding"),
		})
		return c.reportListing(listing, err, "No matches.")
	},
}

func (c *call) reportListing(listing application.Listing, err error, whenEmpty string) error {
	if err != nil {
		return err
	}
	c.result.Text = listing.Text
	c.fact("count", listing.Count)
	if listing.TimedOut {
		c.fact("partial", true)
		c.note("These results are partial: time ran out at %s. Narrow the path or the pattern.", show(listing.StoppedAt))
	} else if listing.Count == 0 {
		c.note("%s", whenEmpty)
	}
	if listing.Depth > 0 {
		c.note("The tree is complete to depth %d and cut below that. To see more, call directory_tree with a subdirectory as path.", listing.Depth)
	}
	for _, left := range []struct {
		n              int
		one, many, why string
	}{
		{listing.Withheld, "entry", "entries", "hidden by the sandbox's rules"},
		{listing.Ignored, "entry", "entries", "left out by .gitignore; set include_ignored to see them"},
		{listing.Unreadable, "entry", "entries", "could not be read"},
		{listing.Binary, "binary file", "binary files", "not searched"},
		{listing.Clipped, "long line", "long lines", "shown in part"},
	} {
		if left.n > 0 {
			c.note("%s %s.", count(left.n, left.one, left.many), left.why)
		}
	}
	if listing.Next > 0 {
		c.continueWith(args.With(c.args, "offset", int64(listing.Next)))
	}
	return nil
}
