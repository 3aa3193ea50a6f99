package mcpserver

import (
	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// WriteFile is the tool write_file.
var WriteFile = asking(NewTool(Replaces, Spec{
	Name: "write_file", Title: "Write file",
	Description: "Create a file or replace all of it, atomically. Creates parent directories; an existing file keeps its encoding and mode. " +
		"To change part of a file use edit_file.",
}, func(c *Call, in struct {
	Path       domain.RelativePath `arg:"path,required"`
	Content    string              `arg:"content,content,required"`
	Encoding   string              `arg:"encoding" help:"A charset, or base64 for bytes"`
	Executable *bool               `arg:"executable"`
	Expected   string              `arg:"expected_sha256" help:"Fail if the file has changed from this"`
}) error {
	written, err := c.App.Files.Write(c.Ctx, application.WriteRequest{
		Path: in.Path, Content: in.Content, Encoding: encodingOf(in.Encoding), Executable: in.Executable, ExpectedSHA256: in.Expected,
	})
	return c.reportWritten("Wrote", in.Path, written, err)
}))

// AppendFile is the tool append_file.
var AppendFile = asking(NewTool(Adds, Spec{
	Name: "append_file", Title: "Append to file",
	Description: "Add to the end of a file, creating it if missing. Use for logs, or to write a large file in parts. Adds no newline.",
}, func(c *Call, in struct {
	Path     domain.RelativePath `arg:"path,required"`
	Content  string              `arg:"content,content,required"`
	Encoding string              `arg:"encoding" help:"A charset, or base64 for bytes"`
}) error {
	written, err := c.App.Files.Append(c.Ctx, application.AppendRequest{Path: in.Path, Content: in.Content, Encoding: encodingOf(in.Encoding)})
	return c.reportWritten("Appended", in.Path, written, err)
}))

func (c *Call) reportWritten(verb string, path domain.RelativePath, written application.Written, err error) error {
	if err != nil {
		return err
	}
	name := wording.Path(path)
	if written.Created {
		name += ", a new file"
	}
	c.Say("%s %s to %s.", verb, wording.Count(written.Bytes, "byte", "bytes"), name)
	if !written.Encoding.IsPlain() {
		c.Note("%s", describeEncoding(written.Encoding))
	}
	if written.BareLF {
		c.Note("The file had CRLF line endings; the content has LF, and was written as given.")
	}
	if written.Broken {
		c.warnOfBroken(path)
	}
	c.changed(written.Change)
	return nil
}

func (c *Call) warnOfBroken(path domain.RelativePath) {
	c.warn(wording.Path(path) + " is not what its name says now, so its program cannot open it. A notebook must be valid JSON, and other documents are not text. " +
		"Undo this unless it was meant.")
}

type editArgs struct {
	OldText    string               `arg:"oldText,required"`
	NewText    string               `arg:"newText,required"`
	ReplaceAll bool                 `arg:"replaceAll"`
	Path       *domain.RelativePath `arg:"path" help:"Another file, for this edit"`
}

// EditFile is the tool edit_file.
var EditFile = asking(NewTool(Alters, Spec{
	Name: "edit_file", Title: "Edit file",
	Description: "Replace pieces of text in one or more files and get a diff. Each oldText must match once, unless replaceAll. " +
		"Edits apply in order, all or none; encoding, line endings and every other byte are kept.",
}, func(c *Call, in struct {
	Path     domain.RelativePath `arg:"path,required"`
	Edits    []editArgs          `arg:"edits,required"`
	DryRun   bool                `arg:"dryRun" help:"Only show the diff"`
	Expected string              `arg:"expected_sha256" help:"Fail if the file has changed from this"`
	Encoding string              `arg:"encoding"`
}) error {
	request := application.EditRequest{Path: in.Path, DryRun: in.DryRun, ExpectedSHA256: in.Expected, Encoding: in.Encoding}
	for _, edit := range in.Edits {
		request.Edits = append(request.Edits, application.Edit{Path: edit.Path, OldText: edit.OldText, NewText: edit.NewText, ReplaceAll: edit.ReplaceAll})
	}
	edited, err := c.App.Files.Edit(c.Ctx, request)
	if err == nil {
		c.sayEdited(edited, in.DryRun)
	}
	return err
}))

func (c *Call) sayEdited(edited application.Edited, dryRun bool) {
	c.result.Text = edited.Diff
	switch {
	case edited.Diff == "" && !edited.DiffCut:
		c.Note("The edits leave the text as it was.")
	case dryRun:
		c.Note("This was a dry run: nothing was changed.")
	case len(edited.Files) == 1:
		c.result.Meta["sha256"] = edited.Files[0].SHA256.String()
	}
	c.changed(edited.Change)
	if edited.DiffCut {
		c.Note("The diff is cut at MCP_SANDBOX_MAX_OUTPUT, but no edit was left out.")
		if edited.Change.ID != 0 {
			c.Note(`To page through all of it, call history with {"id":%d}`, edited.Change.ID)
		}
	}
	for _, match := range edited.Inexact {
		c.Note("Edit %d matched at line %d of %q, differing only in %s.", match.Edit, match.Line, match.Path, match.Difference)
	}
	for _, file := range edited.Files {
		if file.Broken {
			c.warnOfBroken(file.Path)
		}
		if !file.Encoding.IsPlain() {
			c.Note("%s: %s", wording.Path(file.Path), describeEncoding(file.Encoding))
		}
	}
}
