// Package hook reads the events that a client sends around its own tools, and words the answers. It says what a call would do,
// and the guard judges that. It refuses only a call that it cannot read or cannot confine, which the guard never sees or audits.
package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// Client is a program whose own shell can be confined.
type Client string

// The clients.
const (
	ClaudeCode Client = "claude-code"
	Codex      Client = "codex"
	Gemini     Client = "gemini"
	OpenCode   Client = "opencode" // sends no events: it is given another shell
)

// Call is what one call of a client's tool would do. With no Shell, Reads or Edits, it is none of the sandbox's business.
type Call struct {
	Client Client
	Tool   string
	ID     string // the same before and after
	Done   bool   // the event came after the tool ran
	Dir    string // where relative paths start, and a command
	// Project is where the client was started. The model cannot choose it, so a root may be looked for there.
	Project string

	Shell    *Shell
	Reads    []string // host paths
	Searches bool     // the one path that it reads may be a directory, all of which it reads
	Edits    []Edit

	transcript string
	input      input // all of it, since an answer replaces it
}

// Shell is a command line that the client would run.
type Shell struct {
	Script string
	// Timeout is the time that the call asks for, if any.
	Timeout time.Duration
	// Untimed says that the command lasts for as long as the client lets it.
	Untimed bool
}

// Edit is a file that the client would write or remove.
type Edit struct {
	Path    string // on the host
	Removes bool
	Size    int64 // at least
}

// event has the fields that all clients share, and those that tell them apart.
type event struct {
	Name       string          `json:"hook_event_name"`
	Tool       string          `json:"tool_name"`
	Input      json.RawMessage `json:"tool_input"`
	Cwd        string          `json:"cwd"`
	Session    string          `json:"session_id"`
	Use        string          `json:"tool_use_id"`
	Transcript string          `json:"transcript_path"`
	Turn       string          `json:"turn_id"`
	MCP        struct {
		Server string `json:"server_name"`
	} `json:"mcp_context"`
}

// Before returns the name of the event that comes before a tool runs.
func (c Client) Before() string {
	if c == Gemini {
		return "BeforeTool"
	}
	return "PreToolUse"
}

// After is the name of the event that comes after a tool has run, for the clients whose edits are followed.
const After = "PostToolUse"

// Parse reads an event. servers are the names under which the client knows this program as a server, whose tools need no hook.
// Any error means that the call must be refused.
func Parse(client Client, text []byte, servers []string) (*Call, error) {
	var e event
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &e); err != nil {
		return nil, fmt.Errorf("stdin is not a %s event: %w", client.Before(), err)
	}
	if client == ClaudeCode && e.Turn != "" {
		client = Codex // which takes Claude Code's entry, but would run the original command on Claude Code's answer
	}
	c := &Call{Client: client, Tool: e.Tool, Done: e.Name == After, Dir: e.Cwd, Project: e.Cwd, transcript: e.Transcript}
	if client == Codex {
		c.Project = "." // its cwd is the call's own working directory, but it starts a hook in the project
	}
	switch {
	case e.Tool == "":
		return nil, errors.New("the event has no tool_name")
	case e.Name != "" && e.Name != client.Before() && !c.Done:
		return nil, fmt.Errorf("this is a hook for %s's %s, and the event is %q", client, client.Before(), e.Name)
	case e.isFrom(servers):
		return c, nil
	case !filepath.IsAbs(e.Cwd):
		return nil, errors.New("the event's cwd is not an absolute path")
	}
	if json.Unmarshal(e.Input, &c.input) != nil {
		return nil, errors.New("the event's tool_input is not an object")
	}
	if err := c.readTool(); err != nil {
		return nil, err
	}
	if len(c.Edits) > 0 && e.Use == "" {
		return nil, errors.New("the event has no tool_use_id, so the edit could not enter history")
	}
	c.ID = e.Session + " " + e.Use
	if c.Done {
		c.Shell, c.Reads = nil, nil
	}
	return c, nil
}
