package mcpserver

import (
	"context"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

var createDirectory = tool{
	name: "create_directory", title: "Create directory", nature: ensures, offered: mayMakeDirectories,
	description: "Create a directory and its parents; fine if it exists. Not needed before write_file.",
	params:      args.Params{requiredPath},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		change, err := c.app.Files.CreateDirectory(c.ctx, path)
		if len(change.Steps) == 0 {
			return c.report(change, err, "The directory %s already exists.", show(path))
		}
		return c.report(change, err, "Created the directory %s.", show(path))
	},
}

var deleteFile = tool{
	name: "delete_file", title: "Delete file", nature: replaces, offered: mayDelete,
	description: "Delete one file, or a link itself. For a directory use delete_directory.",
	params:      args.Params{requiredPath},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		change, err := c.app.Files.Delete(c.ctx, path)
		return c.report(change, err, "Deleted %s.", show(path))
	},
}

var deleteDirectory = tool{
	name: "delete_directory", title: "Delete directory", nature: replaces,
	offered:     func(app *application.App) bool { return mayDelete(app) && mayMakeDirectories(app) },
	description: "Delete an empty directory or, with recursive, a directory and all it holds.",
	params:      args.Params{requiredPath, {Name: "recursive", Type: args.Boolean}},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		change, err := c.app.Files.DeleteDirectory(c.ctx, path, c.args.Bool("recursive"))
		return c.report(change, err, "Deleted the directory %s.", show(path))
	},
}

var transferParams = args.Params{
	{Name: "source", Required: true},
	{Name: "destination", Required: true, Help: "The whole new path"},
	{Name: "overwrite", Type: args.Boolean},
}

var moveFile = tool{
	name: "move_file", title: "Move or rename", nature: alters, offered: mayWrite,
	description: "Move or rename a file or directory. Replaces nothing unless overwrite is set.",
	params:      transferParams,
	run:         func(c *call) error { return transfer(c, "Moved", c.app.Files.Move) },
}

var copyFile = tool{
	name: "copy_file", title: "Copy", nature: replaces, offered: mayWrite,
	description: "Copy a file or directory without reading it. Replaces nothing unless overwrite is set.",
	params:      transferParams,
	run:         func(c *call) error { return transfer(c, "Copied", c.app.Files.Copy) },
}

func transfer(c *call, verb string, useCase func(ctx context.Context, from, to domain.RelativePath, overwrite bool) (domain.Change, error)) error {
	from, err := c.path("source")
	if err != nil {
		return err
	}
	to, err := c.path("destination")
	if err != nil {
		return err
	}
	change, err := useCase(c.ctx, from, to, c.args.Bool("overwrite"))
	return c.report(change, err, "%s %s to %s.", verb, show(from), show(to))
}

// report passes on a use case's error, or else says what it did.
func (c *call) report(change domain.Change, err error, format string, values ...any) error {
	if err == nil {
		c.say(format, values...)
		c.changed(change)
	}
	return err
}
