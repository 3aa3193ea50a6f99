package mcpserver

import (
	"path/filepath"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// locate parses a path. The first one chooses the call's root.
func (c *Call) locate(raw string) (domain.RelativePath, error) {
	app, path, err := c.roots.Locate(c.Ctx, c.tool.Name(), raw)
	if err == nil && c.placed && app != c.App {
		err = domain.InvalidArgument.Errorf("the paths of this call lie in two roots, and a relative one means the first; make a call for each root")
	} else if err == nil {
		c.App, c.placed = app, true
	}
	return path, err
}

// spell writes a path so that it can be given back: relative in the first root, and absolute in the others.
func (c *Call) spell(app *application.App, path domain.RelativePath) string {
	if app == c.first {
		return path.String()
	}
	return filepath.Join(app.Root(), filepath.FromSlash(path.String()))
}

func (c *Call) listed(path domain.RelativePath) string { return listedName(c.spell(c.App, path)) }

func (c *Call) noteRoot() {
	if c.App == c.first {
		return
	}
	root := wording.OneLine(c.App.Root())
	if c.result.Meta["root"] = c.App.Root(); c.tool.effect == Reads && c.tool.Name() != "history" {
		c.Note("This is in the root %s: put that before any relative path above.", root)
	} else {
		c.Note("This is in the root %s, which numbers its own changes: put that before any relative path above, and give it as path with a change's id.", root)
	}
}

// describeRoots names the roots other than the call's own.
func describeRoots(roots *application.Roots, own *application.App) (lines []string) {
	for _, app := range roots.All() {
		if app == own {
			continue
		}
		line := "Another root, for absolute paths: " + wording.OneLine(app.Root())
		if app.Rules().ReadOnly {
			line += " (read-only)"
		}
		lines = append(lines, line)
	}
	if lines != nil {
		lines = append(lines, "Each root has its own history, and a command sees only the root that holds its cwd. move_file and copy_file work between roots.")
	}
	return lines
}

// chooseJob makes the root that has a job or a kept output the call's own.
func (c *Call) chooseJob(id int) {
	for _, app := range c.roots.All() {
		if app.Outputs.Has(id) {
			c.App = app
		}
	}
}
