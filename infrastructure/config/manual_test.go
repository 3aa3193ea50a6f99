package config

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/settings.md")

func TestTheManualMatchesTheTable(t *testing.T) {
	const path = "../../docs/settings.md"
	const marker = "<!-- The rest is generated: go test ./infrastructure/config -update -->\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	have := strings.ReplaceAll(string(page), "\r\n", "\n")
	introduction, _, _ := strings.Cut(have, marker)
	want := introduction + marker + reference()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		return
	}
	require.Equal(t, want, have, "run: make generate")

	_, example, _ := strings.Cut(introduction, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	load(t, Sources{File: save(t, example), Flags: flags{"profile": "nightly"}})
}

func reference() string {
	headings := map[string]string{
		"ROOT": "Root", "QUOTA": "Files", "STATE_DIR": "History", "ALLOW_COMMANDS": "Commands",
		"FAST_PATH_CONFIG": "Fast path", "ALLOW_PYTHON": "Python", "LOG_LEVEL": "Logs",
	}
	var page strings.Builder
	defaults := Default()
	for _, s := range table() {
		if heading, ok := headings[s.name]; ok {
			fmt.Fprintf(&page, "\n## %s\n\n| `%s…` | YAML key | Default | Meaning |\n|---|---|---|---|\n", heading, prefix)
		}
		keys := slices.DeleteFunc([]string{s.key, s.megabytesKey}, func(key string) bool { return key == "" })
		meaning := s.help
		if s.kind != "bool" && s.kind != "path" && s.name != profileName {
			meaning += " Accepts " + strings.ReplaceAll(s.accepts, "*", `\*`) + "."
		}
		initial := strings.NewReplacer(",", ", ", "~", `\~`, "_", `\_`).Replace(s.show(&defaults))
		fmt.Fprintf(&page, "| `%s` | `%s` | %s | %s |\n", s.name, strings.Join(keys, "` or `"), initial, meaning)
	}
	return page.String()
}
