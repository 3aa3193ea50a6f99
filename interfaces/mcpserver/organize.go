package mcpserver

import (
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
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
		return c.Report(change, err, "The directory %s already exists.", wording.Path(in.Path))
	}
	return c.Report(change, err, "Created the directory %s.", wording.Path(in.Path))
})

// DeleteFile is the tool delete_file.
var DeleteFile = asking(NewTool(Replaces, Spec{
	Name: "delete_file", Title: "Delete file", Offered: mayDelete,
	Description: "Delete a file or a link itself, or many paths, all or none. For a directory use delete_directory.",
}, func(c *Call, in struct {
	Path  *domain.RelativePath `arg:"path"`
	Paths []string             `arg:"paths"`
}) error {
	var paths []domain.RelativePath
	if in.Path != nil {
		paths = append(paths, *in.Path)
	}
	for _, raw := range in.Paths {
		path, err := c.locate(raw)
		if err != nil {
			return err
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 {
		return domain.InvalidArgument.Errorf("path is required (string), or else paths")
	}
	change, err := c.App.Files.DeleteAll(c.Ctx, paths)
	if len(paths) == 1 {
		return c.Report(change, err, "Deleted %s.", wording.Path(paths[0]))
	}
	return c.Report(change, err, "Deleted %s.", wording.Count(len(change.Steps), "file", "files"))
}))

// DeleteDirectory is the tool delete_directory.
var DeleteDirectory = NewTool(Replaces, Spec{
	Name: "delete_directory", Title: "Delete directory", Offered: mayDeleteDirectories,
	Description: "Delete an empty directory or, with recursive, a directory and all it holds.",
}, func(c *Call, in struct {
	Path      domain.RelativePath `arg:"path,required"`
	Recursive bool                `arg:"recursive"`
}) error {
	change, err := c.App.Files.DeleteDirectory(c.Ctx, in.Path, in.Recursive)
	return c.Report(change, err, "Deleted the directory %s.", wording.Path(in.Path))
})
