package test

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// searchQueries are search_content's arguments, with ripgrep's for the same search.
// Where \w, \b or \s could meet other scripts, (?-u) gives them the meaning that RE2 does.
var searchQueries = []struct {
	name    string
	args    harness.Args
	ripgrep []string
}{
	{"literal", harness.Args{"pattern": "ErrUnexpectedEOF"}, []string{"ErrUnexpectedEOF"}},
	{"punctuation", harness.Args{"pattern": "(*os.File)", "literal": true}, []string{"-F", "(*os.File)"}},
	{"ignoring case", harness.Args{"pattern": "deadline exceeded", "ignore_case": true}, []string{"-i", "deadline exceeded"}},
	{"inner literal", harness.Args{"pattern": `\w+Handler\(`}, []string{`(?-u)\w+Handler\(`}},
	{"alternation", harness.Args{"pattern": `FIXME|XXX|\bHACK\b`}, []string{`(?-u)FIXME|XXX|\bHACK\b`}},
	{"anchors", harness.Args{"pattern": `^func \(\w+ \*?\w+\) Close\(\) error \{$`}, []string{`(?-u)^func \(\w+ \*?\w+\) Close\(\) error \{$`}},
	{"no literal", harness.Args{"pattern": `[A-Z]{9}[a-z]{5}`}, []string{`[A-Z]{9}[a-z]{5}`}},
	{"another script", harness.Args{"pattern": `ΑΒΓ|世界`, "ignore_case": true}, []string{"-i", `ΑΒΓ|世界`}},
	{"context", harness.Args{"pattern": `go:linkname time_`, "context": 2}, []string{"-C2", `go:linkname time_`}},
	{"glob", harness.Args{"pattern": `VZEROUPPER`, "glob": "*.s", "files_only": true}, []string{"-l", "-g*.s", `VZEROUPPER`}},
}

// searchGoSource serves the Go distribution's source, which is only read.
func searchGoSource(t testing.TB) (server *harness.Server, root string) {
	goroot, err := exec.Command(need.Program(t, "go"), "env", "GOROOT").Output()
	require.NoError(t, err)
	root = filepath.Join(strings.TrimSpace(string(goroot)), "src")
	return harness.New(t).Setenv("MCP_SANDBOX_ROOT="+root).Serve("--read-only", "--quota=off", "--max-output=4MB", "--timeout=5m"), root
}

func searchWithRipgrep(t testing.TB, root string, args ...string) []string {
	common := []string{"--no-config", "--no-ignore-global", "--no-ignore-parent", "--no-require-git", "--no-heading", "--line-number", "--path-separator=/"}
	cmd := exec.Command(need.Program(t, "rg"), append(common, args...)...)
	cmd.Dir = root
	out, err := cmd.Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(string(out), "\r\n", "\n"), "\n"), "\n")
}

func TestSearchAgreesWithRipgrep(t *testing.T) {
	server, root := searchGoSource(t)
	for _, query := range searchQueries {
		t.Run(query.name, func(t *testing.T) {
			want := slices.DeleteFunc(searchWithRipgrep(t, root, query.ripgrep...), func(line string) bool { return line == "--" })
			result := server.OK("search_content", query.args)
			require.Nil(t, result.Next())
			require.Equal(t, searchComparable(want), searchComparable(result.Lines()))
		})
	}
	want := searchWithRipgrep(t, root, "--files", "-g*_linux*.go")
	require.ElementsMatch(t, want, server.OK("search_files", harness.Args{"pattern": "*_linux*.go"}).Lines())
}

// searchComparable sorts lines, and cuts to their path and number those that are long or not UTF-8,
// which ripgrep prints raw and whole.
func searchComparable(lines []string) []string {
	set := map[string]bool{}
	for _, line := range lines {
		if parts := strings.SplitN(line, ":", 3); len(parts) == 3 && (len(parts[2]) > 490 || strings.Contains(parts[0], "testdata")) {
			line = parts[0] + ":" + parts[1]
		}
		set[line] = true
	}
	return slices.Sorted(maps.Keys(set))
}

func BenchmarkSearchAgainstRipgrep(b *testing.B) {
	server, root := searchGoSource(b)
	for _, query := range searchQueries {
		b.Run(query.name, func(b *testing.B) {
			var ours, theirs []time.Duration
			for b.Loop() {
				start := time.Now()
				server.OK("search_content", query.args)
				between := time.Now()
				searchWithRipgrep(b, root, query.ripgrep...)
				ours, theirs = append(ours, between.Sub(start)), append(theirs, time.Since(between))
			}
			slices.Sort(ours)
			slices.Sort(theirs)
			median := ours[len(ours)/2]
			b.ReportMetric(float64(median), "ns/op")
			b.ReportMetric(float64(median)/float64(theirs[len(theirs)/2]), "x-ripgrep")
		})
	}
}
