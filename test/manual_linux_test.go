package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/sample"
)

// TestTheReadmesTranscriptsAreTrue runs each section's commands in one shell. In their output, … stands for any text.
func TestTheReadmesTranscriptsAreTrue(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../README.md")
	require.NoError(t, err)
	const between = "--next--\n"
	var ran int
	for section := range strings.SplitSeq(string(readme), "\n## ") {
		var script strings.Builder
		var want []string
		for _, block := range regexp.MustCompile("(?s)```console\n\\$ (.*?)```").FindAllStringSubmatch(section, -1) {
			for step := range strings.SplitSeq(strings.ReplaceAll(block[1], "\n$ ", "\n\x00"), "\x00") {
				command, output, _ := strings.Cut(step, "\n")
				script.WriteString(command + "\nprintf -- '" + between + "'\n")
				want = append(want, "(?s)^"+strings.ReplaceAll(regexp.QuoteMeta(output), "…", ".*")+"$")
			}
		}
		if len(want) == 0 {
			continue
		}
		b := cliBoxWithCommands(t)
		b.Write("../home/src/app/app.ini", "port = 80\n").Write("../home/src/app/data/a.csv", "a\n")
		b.Write("../home/Documents/scan-0412.pdf", sample.PDF(sample.Page("Invoice 2291, due in March")))
		needSystemPrograms(t, b, "git", "python3")
		b.Setenv("MCP_SANDBOX_ROOT=", "PATH="+filepath.Dir(harness.Binary(t))+":/usr/bin:/bin")
		got := strings.Split(onHost(t, b, "git init -q ~/src/app; exec 2>&1; set +e\n"+script.String()), between)
		require.Len(t, got, len(want)+1)
		for i, pattern := range want {
			assert.Regexp(t, pattern, got[i])
		}
		ran++
	}
	assert.Equal(t, 2, ran)
}

func TestTheRecipesNameRealFlags(t *testing.T) {
	t.Parallel()
	recipes, err := os.ReadFile("../docs/recipes.md")
	require.NoError(t, err)
	b := harness.New(t)
	help := cliOK(t, b, "--help-all").Stdout + cliOK(t, b, "undo", "--help").Stdout
	flags := regexp.MustCompile(`[ \x60](--[a-z-]+)`).FindAllStringSubmatch(string(recipes)+cliOK(t, b, "--help").Stdout, -1)
	require.NotEmpty(t, flags)
	for _, flag := range flags {
		assert.Contains(t, help, " "+flag[1]+" ")
	}
}
