package mcpserver

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// instructions gives a client the gist of describe_sandbox.
func instructions(roots *application.Roots) string {
	app := roots.All()[0]
	lines := []string{"These tools work in one directory, the root: " + wording.OneLine(app.Root()) + ". Give paths relative to it; nothing outside it can be reached."}
	if others := describeRoots(roots, app); others != nil {
		lines = append([]string{"These tools work in several directories, the roots, and reach nothing outside them. Relative paths mean the first: " + wording.OneLine(app.Root())}, others...)
	}
	lines = append(lines, "A result's first block is its content. A second block is a notice, such as how to continue a cut result.")
	lines = append(lines, describeHistory(roots.All()[max(0, slices.IndexFunc(roots.All(), mayWrite))])...)
	if len(roots.All()) > 1 && len(restrictions(app.Rules())) > 0 {
		lines = append(lines, "In the first root:")
	}
	lines = append(lines, restrictions(app.Rules())...)
	const mostEntries = 400 // so that a large root starts as fast as an empty one
	for _, root := range roots.All() {
		if root.Guard().IsOverQuota(mostEntries) {
			lines = append(lines, wording.OneLine(root.Root())+": "+wording.OverQuota(root.Rules().Quota.Limit()))
		}
	}
	return strings.Join(append(lines, "describe_sandbox gives all the rules and limits."), "\n")
}

func describeHistory(app *application.App) []string {
	switch {
	case mayUndo(app):
		return []string{"Each call that changes files is one numbered change, which undo takes back."}
	case mayWrite(app):
		return []string{historyIsOff}
	}
	return nil
}

// DescribeSandbox is the tool describe_sandbox.
var DescribeSandbox = claimedBy(touchesNoFile, NewTool(Reads, Spec{
	Name: "describe_sandbox", Title: "Describe the sandbox",
	Description: "Get the root, the rules, the limits and how commands are isolated. Use to learn what is allowed, or why a call was refused.",
}, func(c *Call, _ struct{}) error {
	rules := c.App.Rules()
	lines := slices.Concat([]string{"Root: " + wording.OneLine(c.App.Root())}, describeRoots(c.roots, c.App), restrictions(rules))
	lines = append(lines,
		"Secret, so never read or written: .env files, private SSH keys, .ssh, .aws and the like"+andPatterns(rules.Secrets),
		"Protected, so never written: git's hooks and config, shell start-up files, editor and assistant settings"+andPatterns(rules.Protected),
		"What a command writes to a secret or protected path is held until the user approves it.",
		"A result holds at most "+domain.FormatSize(int64(c.budget().Bytes))+" of text.")
	if c.canAsk {
		lines = append(lines, "The user is asked, and may allow it, when write_file, append_file, edit_file, delete_file or a command would change a protected file, and when a host is refused.")
	}
	lines = slices.Concat(lines, describeHistory(c.App), describeCommands(c))
	if err := c.App.Python.Available(); err != nil {
		lines = append(lines, "run_python is not available: "+wording.Explain(err).Message)
	} else {
		python := c.App.Python.Rules()
		lines = append(lines, fmt.Sprintf("run_python runs for at most %v, and may import: %s", python.MaxTimeout, strings.Join(python.AllowedImports, ", ")))
	}
	c.result.Text = strings.Join(lines, "\n")
	return nil
}))

// describeCommands words how commands run, or why they do not.
func describeCommands(c *Call) []string {
	err := c.App.Commands.Available()
	if err != nil {
		return []string{"Commands are not available: " + wording.Explain(err).Message}
	}
	tier, err := c.App.Commands.Tier(c.Ctx)
	if err != nil {
		return []string{"Commands are refused: " + wording.Explain(err).Message}
	}
	limits := c.App.Limits()
	lines := []string{fmt.Sprintf("Commands run in the %s isolation tier. Their timeout is %v by default, and at most %v.", tier.Name, limits.Timeout, limits.MaxTimeout)}
	if hosts := c.App.Rules().Hosts; len(hosts) > 0 {
		lines = append(lines, "Commands can reach only these hosts, through the proxy that their environment names: "+strings.Join(hosts, ", "))
	} else {
		lines = append(lines, "Commands have no network (MCP_SANDBOX_ALLOWED_DOMAINS).")
	}
	if ports := c.App.Rules().HostPorts; len(ports) > 0 {
		lines = append(lines, fmt.Sprint("Commands reach the user's own servers on these ports of localhost: ", ports))
	}
	if ports := c.App.Rules().PublishPorts; len(ports) > 0 {
		lines = append(lines, fmt.Sprint("The user can open a job's server on these ports of localhost: ", ports))
	}
	if limits.RunsPerMinute > 0 {
		lines = append(lines, fmt.Sprintf("There may be %d runs a minute.", limits.RunsPerMinute))
	}
	for _, gap := range slices.Concat(tier.Gaps, wording.TrackingGaps(c.App.Commands.Tracking(tier), tier)) {
		lines = append(lines, "Gap: "+gap)
	}
	return lines
}

// restrictions words the rules that the owner chose, a sentence each.
func restrictions(rules domain.Rules) []string {
	var sentences []string
	when := func(applies bool, sentence string) {
		if applies {
			sentences = append(sentences, sentence)
		}
	}
	writable := !rules.ReadOnly
	when(rules.ReadOnly, "The root is read-only.")
	when(len(rules.ReadDirs) > 0, "Readable directories: "+list(readableDirectories(rules))+".")
	when(writable && len(rules.WriteDirs) > 0, "Writable directories: "+list(rules.WriteDirs)+".")
	when(!rules.Strict && len(rules.ReadDirs)+len(rules.WriteDirs) > 0, "A path outside those directories gives only a warning.")
	when(!rules.AllowHidden, "Names that start with a dot cannot be read or written.")
	when(len(rules.AllowedExtensions) > 0, "Allowed extensions: "+list(rules.AllowedExtensions)+".")
	when(len(rules.AllowedExtensions) == 0 && len(rules.BlockedExtensions) > 0, "Blocked extensions: "+list(rules.BlockedExtensions)+".")
	when(len(rules.AllowedExtensions) == 0 && rules.BlockDangerous, "The extensions of programs and scripts are blocked.")
	when(!rules.AllowBinary, "Binary files and base64 are refused.")
	when(writable && !rules.AllowDelete, "Nothing can be deleted.")
	when(writable && !rules.AllowDirectoryOps, "Directories cannot be created, moved or deleted.")
	when(writable && !rules.Quota.IsOff(), "The root's quota is "+domain.FormatSize(rules.Quota.Limit())+".")
	when(writable && rules.MaxFileSize > 0, "A written file may have "+domain.FormatSize(rules.MaxFileSize)+".")
	return sentences
}

func readableDirectories(rules domain.Rules) []domain.RelativePath {
	if len(rules.ReadDirs) == 0 {
		return []domain.RelativePath{{}}
	}
	dirs := slices.Concat(rules.ReadDirs, rules.WriteDirs)
	slices.SortFunc(dirs, domain.RelativePath.Compare)
	return slices.Compact(dirs)
}

func list[T fmt.Stringer](items []T) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = wording.OneLine(item.String())
	}
	return strings.Join(names, ", ")
}

func andPatterns(patterns []string) string {
	if len(patterns) == 0 {
		return "."
	}
	return "; adjusted by the patterns " + strings.Join(patterns, " ")
}

// ListAllowedDirectories is the tool list_allowed_directories.
var ListAllowedDirectories = claimedBy(touchesNoFile, NewTool(Reads, Spec{
	Name: "list_allowed_directories", Description: "The readable directories, as host paths.",
}, func(c *Call, _ struct{}) error {
	var lines []string
	for _, app := range c.roots.All() {
		for _, dir := range readableDirectories(app.Rules()) {
			lines = append(lines, wording.OneLine(filepath.Join(app.Root(), filepath.FromSlash(dir.String()))))
		}
	}
	c.result.Text = strings.Join(lines, "\n")
	return nil
}))
