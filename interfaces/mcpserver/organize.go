package mcpserver

import (
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

type pathArgs struct {
	Path domain.RelativePath `arg:"path,required"`
}

// CreateDirectory is the tool create_directory.
var CreateDirectory = NewTool(Ensures, Spec{
	Name: "create_directory", Title: "Create directory", Offered: mayMakeDirectories,
	Description: "Create a directory and its parents; fine if it exists. Not needed before write_file.",
}, func(c *Call, in pathArgs) error {
	change, err := c.App.Files.CreateDirectory(c.Ctx, in.Path)
	if len(change.Steps) == 0 {
		return c.Report(change, err, "The directory %s already exists.", show(in.Path))
	}
	return c.Report(change, err, "Created the directory %s.", show(in.Path))
})

// DeleteFile is the tool delete_file.
var DeleteFile = NewTool(Replaces, Spec{
	Name: "delete_file", Title: "Delete file", Offered: mayDelete,
	Description: "Delete one file, or a link itself. For a directory use delete_directory.",
}, func(c *Call, in pathArgs) error {
	change, err := c.App.Files.Delete(c.Ctx, in.Path)
	return c.Report(change, err, "Deleted %s.", show(in.Path))
})

// DeleteDirectory is the tool delete_directory.
var DeleteDirectory = NewTool(Replaces, Spec{
	Name: "delete_directory", Title: "Delete directory", Offered: mayDeleteDirectories,
	Description: "Delete an empty directory or, with recursive, a directory and all it holds.",
}, func(c *Call, in struct {
	Path      domain.RelativePath `arg:"path,required"`
	Recursive bool                `arg:"recursive"`
}) error {
	change, err := c.App.Files.DeleteDirectory(c.Ctx, in.Path, in.Recursive)
	return c.Report(change, err, "Deleted the directory %s.", show(in.Path))
})

type transferArgs struct {
	From      domain.RelativePath `arg:"source,required"`
	To        domain.RelativePath `arg:"destination,required" help:"The whole new path"`
	Overwrite bool                `arg:"overwrite"`
}

// MoveFile is the tool move_file.
var MoveFile = NewTool(Alters, Spec{
	Name: "move_file", Title: "Move or rename",
	Description: "Move or rename a file or directory. Replaces nothing unless overwrite is set.",
}, func(c *Call, in transferArgs) error {
	change, err := c.App.Files.Move(c.Ctx, in.From, in.To, in.Overwrite)
	return c.Report(change, err, "Moved %s to %s.", show(in.From), show(in.To))
})

// CopyFile is the tool copy_file.
var CopyFile = NewTool(Replaces, Spec{
	Name: "copy_file", Title: "Copy",
	Description: "Copy a file or directory without reading it. Replaces nothing unless overwrite is set.",
}, func(c *Call, in transferArgs) error {
	change, err := c.App.Files.Copy(c.Ctx, in.From, in.To, in.Overwrite)
	return c.Report(change, err, "Copied %s to %s.", show(in.From), show(in.To))
})
