package hook

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// input is a tool's arguments.
type input map[string]json.RawMessage

// get leaves into alone if the key is missing. what says what the value should be.
func (in input) get(key string, into any, what string) error {
	if in[key] != nil && json.Unmarshal(in[key], into) != nil {
		return fmt.Errorf("tool_input.%s is not %s", key, what)
	}
	return nil
}

// text returns an argument that must be given.
func (in input) text(key, what string) (text string, err error) {
	if err = in.get(key, &text, what); err == nil && strings.TrimSpace(text) == "" {
		err = fmt.Errorf("tool_input.%s is missing or empty", key)
	}
	return text, err
}

func (in input) set(key string, value any) { in[key], _ = json.Marshal(value) }

// commandKey returns the name of an argument, at any depth, that looks as if it is to be run.
func commandKey(value any) string {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if inner != nil && slices.Contains([]string{"command", "commands", "cmd", "script", "argv"}, strings.ToLower(key)) {
				return key
			}
			if found := commandKey(inner); found != "" {
				return found
			}
		}
	case []any:
		for _, inner := range value {
			if found := commandKey(inner); found != "" {
				return found
			}
		}
	}
	return ""
}

// path returns the host path that an argument names.
func (c *Call) path(key string) (string, error) {
	name, err := c.input.text(key, "a path")
	if err != nil {
		return "", err
	}
	return c.absolute(name)
}

// absolute refuses what a client and the kernel could take for different files, as with ".." after a link.
func (c *Call) absolute(name string) (string, error) {
	if slices.Contains(strings.Split(filepath.ToSlash(name), "/"), "..") || name != strings.TrimSpace(name) {
		return "", fmt.Errorf("%q has a .. in it or space around it; give the file's plain absolute path", name)
	}
	if c.Client == ClaudeCode && (name == "~" || strings.HasPrefix(name, "~/")) {
		home, err := os.UserHomeDir()
		return filepath.Join(home, name[1:]), err
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.Dir, name)
	}
	return filepath.Clean(name), nil
}
