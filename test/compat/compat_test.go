// Package compat checks that all a client or a script could rely on in a released commit is still there.
// Each file in testdata lists the names of one release, a line each. .ci/api does the same for the Go API.
package compat

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

var release = flag.String("release", "", "write the snapshot of this `commit`, which must be checked out")

func TestMain(m *testing.M) { harness.Main(m) }

func TestReleasedNamesAreStillThere(t *testing.T) {
	current := slices.Concat(tools(t), commands(t), settings(t), errorCodes(t))
	slices.Sort(current)
	if current = slices.Compact(current); *release != "" {
		require.NoError(t, os.WriteFile("testdata/"+*release+".txt", []byte(strings.Join(current, "\n")+"\n"), 0o644))
	}
	snapshots, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, snapshots)
	for _, snapshot := range snapshots {
		released := strings.Split(strings.TrimSpace(read(t, snapshot)), "\n")
		assert.Empty(t, breaks(released, current), snapshot)
	}
}

func TestBreaksAreNoticed(t *testing.T) {
	released := []string{"tool a", "argument a x string", "required a x", "argument a y string", "flag exec --job"}
	additions := []string{"tool b", "argument b x string", "required b x", "argument a z string"}
	assert.Empty(t, breaks(released, slices.Concat(released, additions)))
	assert.Empty(t, breaks(released, slices.Delete(slices.Clone(released), 2, 3)), "an argument may become optional")
	assert.Equal(t, []string{"gone: flag exec --job"}, breaks(released, released[:4]))
	assert.Equal(t, []string{"new: required a y"}, breaks(released, append(released, "required a y")))
}

// breaks returns the released lines that are gone, and the arguments that a released call would now lack.
func breaks(released, current []string) (found []string) {
	for _, line := range released {
		if !strings.HasPrefix(line, "required ") && !slices.Contains(current, line) {
			found = append(found, "gone: "+line)
		}
	}
	for _, line := range current {
		words := strings.Fields(line)
		if words[0] == "required" && !slices.Contains(released, line) && isReleased(released, words[1]) {
			found = append(found, "new: "+line)
		}
	}
	return found
}

// isReleased takes a tool, or a list of records in one such as edit_file.edits.
func isReleased(released []string, owner string) bool {
	return slices.Contains(released, "tool "+owner) ||
		slices.ContainsFunc(released, func(line string) bool { return strings.HasPrefix(line, "argument "+owner+" ") })
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

func matches(pattern, text string) [][]string {
	return regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1)
}

type schema struct {
	Type       string
	Enum       []string
	Required   []string
	Items      *schema
	Properties map[string]schema
}

func (s schema) lines(owner string) (lines []string) {
	for _, name := range s.Required {
		lines = append(lines, fmt.Sprintf("required %s %s", owner, name))
	}
	for name, argument := range s.Properties {
		lines = append(lines, fmt.Sprintf("argument %s %s %s", owner, name, argument.Type))
		for _, choice := range argument.Enum {
			lines = append(lines, fmt.Sprintf("choice %s %s %s", owner, name, choice))
		}
		if argument.Items != nil {
			lines = append(lines, argument.Items.lines(owner+"."+name)...)
		}
	}
	return lines
}

// tools takes the schemas from the file that a test keeps equal to the listing, since a running server
// lists only what its machine can do. The server must still know each name.
func tools(t *testing.T) (lines []string) {
	var listed []struct {
		Name        string
		InputSchema schema
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, "../../interfaces/mcpserver/testdata/tools.json")), &listed))
	var names []string
	for _, tool := range listed {
		names, lines = append(names, tool.Name), append(lines, tool.InputSchema.lines(tool.Name)...)
	}
	_, unlisted, _ := strings.Cut(read(t, "../../docs/tools.md"), "## Unlisted names")
	for _, alias := range matches("^- `(\\w+)`", unlisted) {
		names = append(names, alias[1])
	}
	server := harness.New(t).Serve()
	for _, name := range names {
		for _, spelling := range []string{name, "mcp_sandboxfs_" + name} {
			if _, err := server.Try(t.Context(), spelling, harness.Args{"no_such_argument": 1}); err == nil {
				lines = append(lines, "tool "+spelling)
			}
		}
	}
	return lines
}

// commands asks the binary's shell completion, which names every subcommand and flag however short the help is.
func commands(t *testing.T) (lines []string) {
	box := harness.New(t)
	complete := func(words ...string) (names []string) {
		for _, match := range matches(`^([\w-]+)\t`, box.Run(append([]string{"__complete"}, words...)...).Stdout) {
			names = append(names, match[1])
		}
		return names
	}
	shared := complete("-")
	for _, name := range shared {
		lines = append(lines, "flag "+name)
	}
	for _, command := range complete("") {
		lines = append(lines, "command "+command)
		for _, name := range complete(command, "-") {
			if !slices.Contains(shared, name) {
				lines = append(lines, "flag "+command+" "+name)
			}
		}
	}
	return lines
}

// settings reads the manual's tables, which a test keeps equal to the table that the loader uses.
func settings(t *testing.T) (lines []string) {
	for _, row := range matches("^\\| `([A-Z_]+)` \\| ([^|]+) \\|", read(t, "../../docs/settings.md")) {
		lines = append(lines, "variable MCP_SANDBOX_"+row[1])
		for _, key := range matches("`([^`]+)`", row[2]) {
			lines = append(lines, "key "+key[1])
		}
	}
	for _, setting := range config.Flags() {
		for _, choice := range setting.Choices {
			lines = append(lines, "choice --"+setting.Name+" "+choice)
		}
	}
	return lines
}

func errorCodes(t *testing.T) (lines []string) {
	for _, code := range matches(`Code = "(\w+)"`, read(t, "../../domain/errors.go")+read(t, "../../infrastructure/errors.go")) {
		lines = append(lines, "error "+code[1])
	}
	return lines
}
