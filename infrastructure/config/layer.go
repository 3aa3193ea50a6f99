package config

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// layer is what one source says.
type layer map[*setting]value

const (
	defaultProfile   = "default"
	projectProfile   = "project"
	documentsProfile = "documents"
)

// profile is a built-in one.
type profile struct {
	sets     map[string]string // beats the top level of a settings file
	defaults map[string]string // gives way to every source, so that a file's choice stands when a profile gains a setting
}

func builtInProfiles() map[string]profile {
	imports := joinList(append(domain.DefaultImports(), "csv", "math", "statistics", "decimal", "collections", "itertools"))
	return map[string]profile{
		defaultProfile: {},
		projectProfile: {
			sets:     map[string]string{"ALLOW_HIDDEN": "true", "QUOTA": off, "MAX_FILE_SIZE": "500MB"},
			defaults: map[string]string{"ALLOWED_IMPORTS": imports, "HOST_CACHES": "on", "WORKTREE_GIT": "read"},
		},
		documentsProfile: {
			sets:     map[string]string{"ALLOW_HIDDEN": "false", "QUOTA": off, "MAX_FILE_SIZE": "500MB"},
			defaults: map[string]string{"ALLOWED_IMPORTS": imports, "READ_DOCUMENTS": "true"},
		},
		"readonly": {sets: map[string]string{"READ_ONLY": "true"}},
	}
}

func profileLayer(profile string, values map[string]string) layer {
	l := layer{}
	for name, text := range values {
		l[named(name)] = value{text: text, origin: "profile " + profile}
	}
	return l
}

func flagLayer(flags map[string]string) layer {
	l := layer{}
	for _, s := range table() {
		// An empty path or name is what an unset shell variable leaves, and must not beat a real one.
		if text, ok := flags[s.flag()]; ok && (text != "" || s.kind != "path" && s.name != profileName) {
			l[s] = value{text: text, origin: "--" + s.flag()}
		}
	}
	return l
}

// configVariable names the YAML file, for clients in which a variable is easier to set than a flag.
const configVariable = prefix + "CONFIG"

// environment is what the variables say.
type environment struct {
	layer    layer
	file     string
	warnings []string
}

func readEnvironment(environ []string) (environment, error) {
	env := environment{layer: layer{}}
	for _, entry := range environ {
		variable, text, _ := strings.Cut(entry, "=")
		if runtime.GOOS == "windows" {
			variable = strings.ToUpper(variable)
		}
		name, ours := strings.CutPrefix(variable, prefix)
		if !ours || strings.TrimSpace(text) == "" {
			continue
		}
		switch s := named(name); {
		case s != nil:
			env.layer[s] = value{text: text, origin: variable}
		case variable == configVariable:
			env.file = text
		default:
			if meant := misspelt(name); meant != "" {
				return env, invalid("%s is not a setting; did you mean %s%s?", quote(variable), prefix, meant)
			}
			env.warnings = append(env.warnings, fmt.Sprintf("%s is not a setting, and is ignored", quote(variable)))
		}
	}
	return env, nil
}

// misspelt returns the setting that name is a slip for. Such a slip could leave a rule off unnoticed;
// any other unknown variable may belong to another program.
func misspelt(name string) string {
	var candidates []string
	for _, s := range table() {
		if max(len(s.name)-len(name), len(name)-len(s.name)) <= 2 {
			candidates = append(candidates, s.name)
		}
	}
	if near := domain.Nearest(name, candidates); len(near) > 0 {
		return near[0]
	}
	return ""
}

// winner returns the value that the last of the layers to give one gives, and that layer's place, or -1.
func winner(layers []layer, s *setting) (value, int) {
	for i := len(layers) - 1; i >= 0; i-- {
		if v, ok := layers[i][s]; ok {
			return v, i
		}
	}
	return value{}, -1
}
