package mcpserver

import (
	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

var (
	contentParam  = args.Param{Name: "content", Type: args.Content, Required: true}
	encodingParam = args.Param{Name: "encoding", Help: "A charset, or base64 for bytes"}
	expectedParam = args.Param{Name: "expected_sha256", Help: "Fail if the file has changed from this"}
)

var writeFile = tool{
	name: "write_file", title: "Write file", nature: replaces, offered: mayWrite,
	description: "Create a file or replace all of it, atomically. Creates parent directories; an existing file keeps its encoding and mode. " +
		"To change part of a file use edit_file.",
	params: args.Params{requiredPath, contentParam, encodingParam, {Name: "executable", Type: args.Boolean}, expectedParam},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		request := application.WriteRequest{
			Path: path, Content: c.args.String("content"), Encoding: c.encoding(), ExpectedSHA256: c.args.String("expected_sha256"),
		}
		if c.args.Has("executable") {
			request.Executable = new(c.args.Bool("executable"))
		}
		written, err := c.app.Files.Write(c.ctx, request)
		return c.reportWritten("Wrote", path, written, err)
	},
}

var appendFile = tool{
	name: "append_file", title: "Append to file", nature: adds, offered: mayWrite,
	description: "Add to the end of a file, creating it if missing. Use for logs, or to write a large file in parts. Adds no newline.",
	params:      args.Params{requiredPath, contentParam, encodingParam},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		written, err := c.app.Files.Append(c.ctx, application.AppendRequest{Path: path, Content: c.args.String("content"), Encoding: c.encoding()})
		return c.reportWritten("Appended", path, written, err)
	},
}

func (c *call) reportWritten(verb string, path domain.RelativePath, written application.Written, err error) error {
	if err != nil {
		return err
	}
	name := show(path)
	if written.Created {
		name += ", a new file"
	}
	c.say("%s %s to %s.", verb, count(written.Bytes, "byte", "bytes"), name)
	if !written.Encoding.IsPlain() {
		c.note("%s", describeEncoding(written.Encoding))
	}
	if written.BareLF {
		c.note("The file had CRLF line endings; the content has LF, and was written as given.")
	}
	c.changed(written.Change)
	return nil
}

var editFile = tool{
	name: "edit_file", title: "Edit file", nature: alters, offered: mayWrite,
	description: "Replace pieces of text in one or more files and get a diff. Each oldText must match once, unless replaceAll. " +
		"Edits apply in order, all or none; encoding, line endings and every other byte are kept.",
	params: args.Params{
		requiredPath,
		{Name: "edits", Type: args.Records, Required: true, Fields: args.Params{
			{Name: "oldText", Required: true},
			{Name: "newText", Required: true},
			{Name: "replaceAll", Type: args.Boolean},
			{Name: "path", Help: "Another file, for this edit"},
		}},
		{Name: "dryRun", Type: args.Boolean, Help: "Only show the diff"},
		expectedParam,
		{Name: "encoding"},
	},
	run: func(c *call) error {
		request, err := c.editRequest()
		if err != nil {
			return err
		}
		edited, err := c.app.Files.Edit(c.ctx, request)
		if err == nil {
			c.sayEdited(edited)
		}
		return err
	},
}

func (c *call) editRequest() (request application.EditRequest, err error) {
	request = application.EditRequest{DryRun: c.args.Bool("dryRun"), ExpectedSHA256: c.args.String("expected_sha256"), Encoding: c.args.String("encoding")}
	if request.Path, err = c.path("path"); err != nil {
		return request, err
	}
	for _, record := range c.args.Records("edits") {
		edit := application.Edit{OldText: record.String("oldText"), NewText: record.String("newText"), ReplaceAll: record.Bool("replaceAll")}
		if raw := record.String("path"); raw != "" {
			path, err := c.locate(raw)
			if err != nil {
				return request, err
			}
			edit.Path = &path
		}
		request.Edits = append(request.Edits, edit)
	}
	return request, nil
}

func (c *call) sayEdited(edited application.Edited) {
	c.result.Text = edited.Diff
	switch {
	case edited.Diff == "" && !edited.DiffCut:
		c.note("The edits leave the text as it was.")
	case c.args.Bool("dryRun"):
		c.note("This was a dry run: nothing was changed.")
	case len(edited.Files) == 1:
		c.fact("sha256", edited.Files[0].SHA256.String())
	}
	c.changed(edited.Change)
	if edited.DiffCut {
		c.note("The diff is cut at MCP_SANDBOX_MAX_OUTPUT, but no edit was left out.")
		if edited.Change.ID != 0 {
			c.note(`To page through all of it, call history with {"id":%d}`, edited.Change.ID)
		}
	}
	c.noteAll(edited.Tolerated)
	for _, file := range edited.Files {
		if !file.Encoding.IsPlain() {
			c.note("%s: %s", show(file.Path), describeEncoding(file.Encoding))
		}
	}
}
