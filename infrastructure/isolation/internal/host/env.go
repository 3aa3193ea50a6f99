package host

import (
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
)

// Env is a set of variables.
type Env map[string]string

// harmless are the server's variables that every command gets.
var harmless = []string{"LANG", "LANGUAGE", "LC_*", "TZ", "TERM", "COLORTERM", "NO_COLOR"}

// NewEnv returns the scrubbed environment.
func NewEnv(shell string) Env {
	env := Env{"USER": userName(), "LOGNAME": userName(), "SHELL": shell, "TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat"}
	env.Set(Passed(harmless)...)
	if env["LANG"]+env["LC_ALL"]+env["LC_CTYPE"] == "" {
		env["LC_CTYPE"] = "C.UTF-8" // MCP clients pass no locale, and file names are not all ASCII
		if runtime.GOOS == "darwin" {
			env["LC_CTYPE"] = "UTF-8" // its name there
		}
	}
	return env
}

// Passed returns the server's variables that match the patterns, as NAME=value.
func Passed(patterns []string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	})
}

// Set adds or replaces variables, given as NAME=value.
func (e Env) Set(variables ...string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		e[name] = value
	}
}

// List returns the variables as NAME=value, in order.
func (e Env) List() []string {
	list := slices.Sorted(maps.Keys(e))
	for i, name := range list {
		list[i] += "=" + e[name]
	}
	return list
}
