package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// readTool finds out what the call would do.
func (c *Call) readTool() error {
	type tool struct {
		client Client
		name   string
	}
	switch (tool{c.Client, c.Tool}) {
	case tool{ClaudeCode, "Bash"}:
		return c.readBash()
	case tool{ClaudeCode, "Monitor"}:
		if c.input["command"] == nil && c.input["ws"] != nil {
			return nil // it only listens to a web socket
		}
		return c.readUntimed()
	case tool{ClaudeCode, "Read"}:
		return c.readFile("file_path")
	case tool{ClaudeCode, "Grep"}:
		return c.readGrep()
	case tool{ClaudeCode, "Write"}, tool{ClaudeCode, "Edit"}, tool{ClaudeCode, "MultiEdit"}:
		return c.readEdit("file_path")
	case tool{ClaudeCode, "NotebookEdit"}:
		return c.readEdit("notebook_path")
	case tool{ClaudeCode, "Workflow"}:
		return nil // its script only directs agents, whose tools come here
	case tool{Codex, "Bash"}:
		return c.readUntimed()
	case tool{Codex, "apply_patch"}:
		return c.readPatch()
	case tool{Codex, "view_image"}:
		return c.readFile("path")
	case tool{Gemini, "run_shell_command"}:
		return c.readGeminiShell()
	}
	return c.readUnknown()
}

func (c *Call) readUntimed() error {
	script, err := c.input.text("command", "a command line")
	c.Shell = &Shell{Script: script, Untimed: true}
	return err
}

func (c *Call) readBash() error {
	const what, longest = "a number of milliseconds", float64(1000 * time.Hour / time.Millisecond)
	var milliseconds float64
	var background bool
	if err := cmp.Or(c.readUntimed(), c.input.get("timeout", &milliseconds, what), c.input.get("run_in_background", &background, "true or false")); err != nil {
		return err
	}
	if milliseconds < 0 {
		return errors.New("tool_input.timeout is not " + what)
	}
	c.Shell.Untimed = background
	if milliseconds > 0 {
		c.Shell.Timeout = time.Duration(min(max(milliseconds, 1), longest)) * time.Millisecond
	}
	return nil
}

func (c *Call) readGeminiShell() error {
	var dir string
	if err := c.input.get("dir_path", &dir, "a path"); err != nil {
		return err
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(c.Dir, dir)
	}
	c.Dir = dir
	return c.readUntimed()
}

func (c *Call) readFile(key string) error {
	path, err := c.path(key)
	c.Reads = append(c.Reads, path)
	return err
}

func (c *Call) readGrep() (err error) {
	var name string
	if err := c.input.get("path", &name, "a path"); err != nil {
		return err
	}
	name, err = c.absolute(name)
	c.Reads, c.Searches = []string{name}, true
	return err
}

func (c *Call) readEdit(key string) error {
	var content, replacement string
	path, err := c.path(key)
	err = cmp.Or(err, c.input.get("content", &content, "text"), c.input.get("new_string", &replacement, "text"))
	c.Edits = []Edit{{Path: path, Size: int64(len(content) + len(replacement))}}
	return err
}

// readPatch finds the files of a Codex patch. Codex overlooks space around a header, so a line of context may be taken for one, which only checks a file more.
func (c *Call) readPatch() error {
	patch, err := c.input.text("command", "a patch")
	if err != nil {
		return err
	}
	for line := range strings.Lines(patch) {
		header, name, _ := strings.Cut(strings.TrimSpace(line), ": ")
		last := len(c.Edits) - 1
		if !slices.Contains([]string{"*** Add File", "*** Update File", "*** Delete File", "*** Move to"}, header) {
			if last >= 0 && strings.HasPrefix(line, "+") {
				c.Edits[last].Size += int64(len(line) - 1)
			}
			continue
		}
		path, err := c.absolute(name)
		if err != nil {
			return err
		}
		if header == "*** Move to" && last >= 0 {
			c.Edits = append(c.Edits, Edit{Path: c.Edits[last].Path, Removes: true})
		}
		c.Edits = append(c.Edits, Edit{Path: path, Removes: header == "*** Delete File"})
	}
	if len(c.Edits) == 0 {
		return errors.New("the patch names no file")
	}
	return nil
}

// readUnknown refuses a tool that carries a command, and takes one of Claude Code's that names a file to read it.
func (c *Call) readUnknown() error {
	var arguments any
	whole, _ := json.Marshal(c.input)
	if err := json.Unmarshal(whole, &arguments); err != nil {
		return fmt.Errorf("the event's tool_input cannot be read: %w", err)
	}
	if key := commandKey(arguments); key != "" && !c.Done {
		return fmt.Errorf("%s has the argument %q, and the hook cannot confine what this tool runs; use the shell tool or run_command. "+
			"The owner can let an MCP server's tools through with the hook's --server", c.Tool, key)
	}
	if c.Client != ClaudeCode || strings.HasPrefix(c.Tool, "mcp__") {
		return nil
	}
	for _, key := range []string{"file_path", "filePath", "notebook_path", "local_path"} {
		if c.input[key] != nil {
			if err := c.readFile(key); err != nil {
				return err
			}
		}
	}
	return nil
}

// isFrom reports whether the tool is one of these MCP servers'. Clients differ in which characters of a name they turn into "_".
func (e event) isFrom(servers []string) bool {
	plain := func(name string) string {
		return strings.Map(func(r rune) rune {
			if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
				return r
			}
			return '_'
		}, name)
	}
	return slices.ContainsFunc(servers, func(server string) bool {
		tool, ok := strings.CutPrefix(plain(e.Tool), "mcp__"+plain(server)+"__")
		return server != "" && (e.MCP.Server == server || ok && !strings.Contains(tool, "__"))
	})
}
