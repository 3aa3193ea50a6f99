//go:build unix

package gitview

import (
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// A masked dotenv file that git does not track reads as a stand-in, since many programs stop at one that is unreadable.
const (
	standInFile = "dotenv"
	standIn     = domain.StandInTitle + "\n# Its owner can let commands read it with MCP_SANDBOX_COMMAND_SECRETS.\n"

	standInFilter = "mcp-sandbox-stand-in"
)

// standInSettings define the filter that stops `git add --force`, which the excludes do not. The patterns that
// choose it hold in every repository, so it looks at the content, and passes on all else.
func standInSettings() string {
	refuse := "if grep -sqxF '" + domain.StandInTitle + "' -- %f; then echo 'this file is a stand-in for a secret, and cannot be staged' >&2; exit 1; fi; cat"
	return say("filter."+standInFilter+".clean", refuse) + say("filter."+standInFilter+".smudge", "cat") + say("filter."+standInFilter+".required", "true")
}

// standInAttributes chooses the filter for each of the patterns. In this file a space ends a pattern, even after a backslash.
func standInAttributes(patterns string) string {
	return strings.NewReplacer(`\\`, `\\`, `\ `, "?", "\t", "?", "\n", " filter="+standInFilter+"\n").Replace(patterns)
}
