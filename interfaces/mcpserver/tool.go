package mcpserver

import (
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/schedule"
)

// Effect is what a tool may do to the root. Clients are told, and it orders the tool's calls among the others.
type Effect uint8

// The effects. The zero Effect is none of them, and no server takes a tool that has it.
const (
	Reads    Effect = iota + 1 // changes nothing, and the guard holds it to that
	Ensures                    // only adds, and a second call adds nothing
	Adds                       // only adds
	Replaces                   // may destroy, and a second call does no more
	Alters                     // may destroy
	Executes                   // runs commands, which may destroy and may reach the allowed hosts
)

var effects = map[Effect]struct {
	idempotent, destructive bool
	claim                   schedule.Claim
}{
	Reads: {true, false, reading}, Ensures: {true, false, writing}, Adds: {false, false, writing},
	Replaces: {true, true, writing}, Alters: {false, true, writing}, Executes: {false, true, executing},
}

// Spec describes a tool to clients.
type Spec struct {
	Name, Title string
	Description string // tells a model when to use it

	// Offered, if set, says whether a root has a use for the tool; a read-only one has none for a tool that writes files. It is listed if any root has.
	// One that is not listed can still be called, so that the guard refuses it, names the setting and audits the attempt.
	Offered func(*application.App) bool
}

// Tool is something that a client can call. It is immutable, and may be given to several servers.
type Tool struct {
	spec   Spec
	effect Effect
	params func() (args.Params, error)
	run    func(*Call) error
	claim  func([]*application.App, rawjson.Value) schedule.Claim // if set, it is more exact than the effect's

	alsoReads bool // it writes only if asked to, so a read-only root has a use for it
	asks      bool
}

// NewTool returns a tool whose arguments are the fields of the struct In. Their tags declare them:
//
//	Path  domain.RelativePath `arg:"path,required" help:"What a model should know"`
//	Order string              `arg:"order" choices:"name,size"`
//
// A field is a string, bool, int or int64 (from 0), time.Duration (in seconds), domain.ChangeID, []string,
// a slice of such structs, or a domain.RelativePath, which has been checked to stay in the root. An absent
// argument is the zero value, which for a path is the root; a pointer to any of these is then nil.
//
// Besides required, the options are content (a string that may be sent as JSON), position (an int from 1),
// and list, lists or object (a json.RawMessage of that shape).
func NewTool[In any](effect Effect, spec Spec, run func(*Call, In) error) *Tool {
	t := &Tool{spec: spec, effect: effect, params: sync.OnceValues(func() (args.Params, error) { return args.ParamsOf(reflect.TypeFor[In]()) })}
	if run != nil {
		t.run = func(c *Call) error {
			in, values, err := decode[In](t, c.raw, c.locate)
			c.args = values
			if err != nil {
				return err
			}
			return run(c, in)
		}
	}
	return t
}

func decode[In any](t *Tool, arguments rawjson.Value, locate func(string) (domain.RelativePath, error)) (in In, values args.Values, err error) {
	params, _ := t.params() // a server takes no tool for which this fails
	if values, err = params.Decode(arguments); err == nil {
		err = params.Fill(reflect.ValueOf(&in).Elem(), values, locate)
	}
	return in, values, err
}

// claimedBy makes a tool's place in the schedule depend on its arguments, and on the root that they lie in.
func claimedBy[In any](claim func(*application.App, In) schedule.Claim, t *Tool) *Tool {
	t.claim = func(roots []*application.App, arguments rawjson.Value) schedule.Claim {
		app := roots[0]
		in, _, err := decode[In](t, arguments, func(raw string) (domain.RelativePath, error) {
			app = roots[max(0, slices.IndexFunc(roots, func(root *application.App) bool { return root.Guard().Holds(raw) }))]
			path, _ := domain.NewRelativePath(raw) // for the order of calls, the root will do in place of an absolute path
			return path, nil
		})
		if err != nil {
			return schedule.Claim{} // the call will fail before it does anything
		}
		return claim(app, in)
	}
	return t
}

// Name returns the name that clients call the tool by.
func (t *Tool) Name() string { return t.spec.Name }

// Effect returns what the tool may do.
func (t *Tool) Effect() Effect { return t.effect }

func (t *Tool) isOffered(app *application.App) bool {
	return (t.effect == Reads || t.effect == Executes || t.alsoReads || mayWrite(app)) && (t.spec.Offered == nil || t.spec.Offered(app))
}

func (t *Tool) check() error {
	if _, stated := effects[t.effect]; !stated {
		return errors.New("it states no effect")
	}
	if valid, _ := regexp.MatchString(`^[\w.-]{1,128}$`, t.spec.Name); !valid || t.run == nil {
		return errors.New("it needs a function, and a name of letters, digits, _, - and dots")
	}
	_, err := t.params()
	return err
}

func (t *Tool) definition() *mcp.Tool {
	hints := &mcp.ToolAnnotations{ReadOnlyHint: t.effect == Reads, IdempotentHint: effects[t.effect].idempotent, OpenWorldHint: new(t.effect == Executes)}
	if t.effect != Reads {
		hints.DestructiveHint = new(effects[t.effect].destructive)
	}
	params, _ := t.params()
	return &mcp.Tool{Name: t.spec.Name, Title: t.spec.Title, Description: t.spec.Description, Annotations: hints, InputSchema: json.RawMessage(params.AppendSchema(nil))}
}
