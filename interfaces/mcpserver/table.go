package mcpserver

import (
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

// tools is what tools/list shows, in its order.
var tools = []*tool{
	&readFile, &readMultipleFiles, &writeFile, &appendFile, &editFile,
	&listDirectory, &directoryTree, &searchFiles, &searchContent, &getFileInfo, &exists,
	&createDirectory, &deleteFile, &deleteDirectory, &moveFile, &copyFile,
	&getQuotaStatus, &describeSandbox,
	&history, &undo,
	&runCommand, &manageJob,
	&runPython,
}

// aliases keep calls working that were written for the reference filesystem server and for Utaba's.
var aliases = map[string]*tool{
	"read_text_file":            &readFile,
	"read_media_file":           &readFile,
	"list_directory_with_sizes": &listDirectory,
	"list_allowed_directories":  &listAllowedDirectories,
	"move_item":                 &moveFile,
}

const aliasPrefix = "mcp_sandboxfs_"

// tool is one row of the table.
type tool struct {
	name, title string
	description string // tells a model when to use it
	params      args.Params
	nature      nature
	run         func(*call) error

	// offered, if set, says whether the tool is listed. One that is not can still be called, so that
	// the guard refuses it, names the setting and audits the attempt.
	offered func(*application.App) bool
	// claim, if set, places a call in the schedule more exactly than the tool's nature does.
	claim func(*application.App, args.Values) schedule.Claim
}

// nature is what a tool may do, as clients are told.
type nature uint8

const (
	observes nature = iota // changes nothing
	ensures                // only adds, and a second call adds nothing
	adds                   // only adds
	replaces               // may destroy, and a second call does no more
	alters                 // may destroy
	executes               // may destroy, and may reach the allowed hosts
)

func (t *tool) definition() *mcp.Tool {
	hints := &mcp.ToolAnnotations{
		ReadOnlyHint:   t.nature == observes,
		IdempotentHint: t.nature == observes || t.nature == ensures || t.nature == replaces,
		OpenWorldHint:  new(t.nature == executes),
	}
	if t.nature != observes {
		hints.DestructiveHint = new(t.nature >= replaces)
	}
	return &mcp.Tool{
		Name: t.name, Title: t.title, Description: t.description, Annotations: hints,
		InputSchema: json.RawMessage(t.params.AppendSchema(nil)),
	}
}

// findTool fails with InvalidArgument.
func findTool(name string) (*tool, error) {
	name = strings.TrimPrefix(name, aliasPrefix)
	for _, t := range tools {
		if t.name == name {
			return t, nil
		}
	}
	if t := aliases[name]; t != nil {
		return t, nil
	}
	var names []string
	for _, t := range tools {
		names = append(names, t.name)
	}
	if near := domain.Nearest(name, names); near != nil {
		return nil, domain.InvalidArgument.Errorf("unknown tool %.80q; did you mean %s?", name, strings.Join(near, " or "))
	}
	return nil, domain.InvalidArgument.Errorf("unknown tool %.80q; the tools are %s", name, strings.Join(names, ", "))
}

var (
	requiredPath = args.Param{Name: "path", Required: true}
	optionalPath = args.Param{Name: "path"}
)

func mayWrite(app *application.App) bool { return !app.Rules().ReadOnly }

func mayDelete(app *application.App) bool { return mayWrite(app) && app.Rules().AllowDelete }

func mayMakeDirectories(app *application.App) bool {
	return mayWrite(app) && app.Rules().AllowDirectoryOps
}
