package mcpserver_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandboxtest"
)

const tasks = ".vscode/tasks.json"

var (
	yes        = &mcp.ElicitResult{Action: "accept", Content: arguments{"allow": true}}
	yesForGood = &mcp.ElicitResult{Action: "accept", Content: arguments{"allow": true, "lasting": true}}
	decline    = &mcp.ElicitResult{Action: "decline"}
	writeTasks = arguments{"path": tasks, "content": "new\n"}
)

// asked is a client with a person behind it, on a server that asks.
type asked struct {
	client
	isolator  *memory.Isolator
	command   func(memory.Caller) // what a command does to files; one whose script starts with "get" tries the hosts after that word
	answer    func(context.Context) (*mcp.ElicitResult, error)
	questions []string
}

func newAsked(t *testing.T, revision string, changes ...func(*mcp.ClientOptions, *mcpserver.Options)) *asked {
	a, held := &asked{}, memory.NewHeld()
	a.says(yes)
	a.isolator = memory.NewIsolator(port.Tier{Name: "fake", Masks: true, Brokers: true}, func(ctx context.Context, launch port.Launch) port.Exit {
		hosts, isGet := strings.CutPrefix(launch.Script, "get ")
		if !isGet {
			a.command(memory.NewCaller(a.box.Files, held, launch))
		}
		for host := range strings.FieldsSeq(hosts) {
			if isGet && !launch.Granted(host) {
				memory.RefuseHost(ctx, host)
				return port.Exit{Code: 7}
			}
		}
		_, _ = io.WriteString(launch.Stdout, "done")
		return port.Exit{}
	})
	config, _ := domain.NewRelativePath("sandbox.yaml")
	rules := domain.Rules{AllowHidden: true, AllowDelete: true, AllowDirectoryOps: true, AllowBinary: true, AllowCommands: true, ConfigFiles: []domain.RelativePath{config}}
	box := sandboxtest.New(t, rules, func(c *guard.Config) {
		c.Ports.Isolator, c.Ports.Held, c.Ports.Traces = a.isolator, held, memory.NewTraces(c.Ports.Files.(*memory.FileSystem))
	})
	box.Files.Put(tasks, "old\n")
	person := &mcp.ClientOptions{ElicitationHandler: func(ctx context.Context, question *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		a.questions = append(a.questions, question.Params.Message)
		return a.answer(ctx)
	}}
	options := mcpserver.Options{Ask: true}
	for _, change := range changes {
		change(person, &options)
	}
	transport := transports["in memory"](t, mcpserver.New(box.App, options))
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, person).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	a.client = client{session, t, box}
	return a
}

func inBothStyles(t *testing.T, test func(*testing.T, *asked)) {
	for _, revision := range oldAndNew {
		t.Run(revision, func(t *testing.T) { test(t, newAsked(t, revision)) })
	}
}

func (a *asked) says(answer *mcp.ElicitResult) {
	a.answer = func(context.Context) (*mcp.ElicitResult, error) { return answer, nil }
}

// all returns the payload and the notice.
func (a *asked) all(tool string, args arguments) string { return wholeText(a.call(tool, args)) }

func wholeText(result *mcp.CallToolResult) (text string) {
	for _, block := range result.Content {
		text += block.(*mcp.TextContent).Text + "\n"
	}
	return text
}

func (a *asked) file(name string) string { return a.box.Files.Dump()[name] }

func (a *asked) audited() (lines []string) {
	for _, event := range a.box.Audit.Events() {
		if event.Operation == "ask" || event.Operation == "answer" {
			lines = append(lines, fmt.Sprint(event.Operation, " ", event.Paths, " ", event.Err == nil))
		}
	}
	return lines
}

func TestAProtectedWriteIsMadeOnAYes(t *testing.T) {
	inBothStyles(t, func(t *testing.T, a *asked) {
		assert.Contains(t, a.all("write_file", writeTasks), "The user approved this")
		assert.Contains(t, a.questions[0], "-old\n+new\n")
		assert.Equal(t, []string{"ask [.vscode/tasks.json] true", "answer [.vscode/tasks.json] true"}, a.audited())
		assert.Contains(t, a.all("undo", arguments{"id": 1}), "only they can")

		a.call("append_file", arguments{"path": tasks, "content": "\x1b[2Jmore\n"})
		assert.Contains(t, a.questions[1], `+\x1b[2Jmore`)
		a.call("write_file", arguments{"path": ".husky/pre-commit", "content": "new", "executable": true})
		assert.Contains(t, a.questions[2], "create this file, with the mode")

		a.box.Files.Put("plain", "new")
		edit := func(path string) arguments { return arguments{"path": path, "oldText": "new", "newText": "edited"} }
		a.call("edit_file", arguments{"path": tasks, "edits": []arguments{edit(tasks), edit("plain"), edit(".husky/pre-commit")}})
		assert.Equal(t, []string{"edited\n\x1b[2Jmore\n", "edited", "[755] edited"}, []string{a.file(tasks), a.file("plain"), a.file(".husky/pre-commit")})

		a.call("delete_file", arguments{"path": tasks})
		assert.NotContains(t, a.box.Files.Dump(), tasks)
		assert.Len(t, a.questions, 5, "one for each call")
	})
}

func TestAnythingButAYesIsTheUsualRefusal(t *testing.T) {
	inBothStyles(t, func(t *testing.T, a *asked) {
		for _, answer := range []*mcp.ElicitResult{decline, {Action: "cancel"}, {Action: "accept"}, {Action: "accept", Content: arguments{"allow": false}}, {Action: "decline", Content: yes.Content}} {
			a.says(answer)
			assert.Regexp(t, `^forbidden: .* is protected from writes.*\n.*the user was asked`, a.all("write_file", writeTasks))
		}
		assert.Equal(t, "old\n", a.file(tasks))
	})
}

func TestSomeThingsAreNeverOffered(t *testing.T) {
	a := newAsked(t, oldAndNew[1])
	a.box.Files.PutLink(".vscode/secret", "../.env")
	for _, args := range []arguments{
		{"path": ".env"}, {"path": ".vscode/.env"}, {"path": ".vscode/secret"}, {"path": "../outside"}, {"path": "sandbox.yaml"}, {"path": domain.QuotaFile},
		{"path": tasks, "content": strings.Repeat("long\n", 5000)}, {"path": tasks, "encoding": "utf-16"},
	} {
		if args["content"] == nil {
			args["content"] = "x"
		}
		assert.Regexp(t, "^forbidden: ", a.all("write_file", args), args["path"])
	}
	a.command = func(c memory.Caller) {
		assert.NoError(t, errors.Join(c.Write(".env", "KEY=1"), c.Write("sandbox.yaml", "ask: true"), c.Symlink(".vscode/link", "/etc")))
	}
	assert.Contains(t, a.all("run_command", arguments{"command": "./work"}), "Held, and not applied")
	for _, host := range []string{"localhost:80", "127.0.0.1:80", "10.0.0.1:443", "[::1]:80"} {
		assert.Contains(t, a.all("run_command", arguments{"command": "get " + host}), "The network refused")
	}
	assert.Empty(t, a.questions)
}

func TestNobodyIsAskedUnlessTheSettingAndTheClientAgree(t *testing.T) {
	for _, change := range []func(*mcp.ClientOptions, *mcpserver.Options){
		func(_ *mcp.ClientOptions, options *mcpserver.Options) { options.Ask = false },
		func(person *mcp.ClientOptions, _ *mcpserver.Options) { person.ElicitationHandler = nil },
	} {
		a := newAsked(t, oldAndNew[1], change)
		assert.Regexp(t, "^forbidden: ", a.all("write_file", writeTasks))
		assert.Empty(t, a.audited())
	}
}

func TestOtherWritesGoOnDuringAQuestionAndAYesBindsWhatWasShown(t *testing.T) {
	inBothStyles(t, func(t *testing.T, a *asked) {
		a.answer = func(context.Context) (*mcp.ElicitResult, error) {
			assert.Equal(t, "old\n", a.file(tasks))
			assert.False(t, a.call("write_file", arguments{"path": "plain", "content": "x"}).IsError)
			a.box.Files.Put(tasks, "the user's own\n")
			return yes, nil
		}
		assert.Regexp(t, "^conflict: ", a.all("write_file", writeTasks))
		assert.Equal(t, "the user's own\n", a.file(tasks))
	})
}

func TestAHeldChangeIsAppliedOnAYesAndItsCommandRunsOnce(t *testing.T) {
	inBothStyles(t, func(t *testing.T, a *asked) {
		a.command = func(c memory.Caller) { assert.NoError(t, c.Write(tasks, "declined\n")) }
		a.says(decline)
		assert.Regexp(t, `(?s)^done\nExit code 0.*said no.*Held, and not applied`, a.all("run_command", arguments{"command": "./work"}))
		assert.Equal(t, "old\n", a.file(tasks))

		a.says(yes)
		a.command = func(c memory.Caller) {
			assert.NoError(t, errors.Join(c.Write(tasks, "new\n"), c.Write(".env", "KEY=1")))
		}
		result := a.all("run_command", arguments{"command": "./work", "background": true, "until": "exit"})
		assert.Regexp(t, `(?s)approved what the command wrote to ".vscode/tasks.json".*Held, and not applied: ".env" \(secret\)\.`, result)
		assert.Contains(t, a.questions[1], "-old\n+new\n")
		assert.NotContains(t, a.questions[1], "KEY")
		assert.Equal(t, []string{"new\n", ""}, []string{a.file(tasks), a.file(".env")})
		assert.Len(t, a.isolator.Launches(), 2)
	})
}

func TestHalfOfAMoveIsNotOffered(t *testing.T) {
	a := newAsked(t, oldAndNew[1])
	a.box.Files.Put("tool", "\x00binary")
	a.box.Files.Put("notes", "text")
	a.command = func(c memory.Caller) {
		assert.NoError(t, errors.Join(c.Rename("tool", ".vscode/tool"), c.Rename("notes", ".vscode/notes")))
	}
	a.call("run_command", arguments{"command": "./work"})
	assert.Equal(t, []string{"\x00binary", "text", "text"}, []string{a.file("tool"), a.file("notes"), a.file(".vscode/notes")})
}

func TestAHostIsAllowedOnceOrForGood(t *testing.T) {
	inBothStyles(t, func(t *testing.T, a *asked) {
		reaches := func(hosts string, answer *mcp.ElicitResult) bool {
			a.says(answer)
			return a.text("run_command", arguments{"command": "get " + hosts}) == "done"
		}
		require.False(t, reaches("a.test:443 b.test:443", yes))
		assert.False(t, reaches("a.test:443", decline), "another command")
		require.False(t, reaches("a.test:443 b.test:443", yes))
		assert.Contains(t, a.questions[2], "b.test:443, a.test:443")
		assert.True(t, reaches("a.test:443 b.test:443", decline))
		assert.False(t, reaches("a.test:443 b.test:443", decline), "once is used up")

		require.False(t, reaches("c.test:443", yesForGood))
		assert.True(t, reaches("c.test:443", decline))
		assert.True(t, reaches("c.test:443 c.test:443", decline))
		assert.False(t, reaches("c.test:80", decline))
	})
}

func byHand(person *mcp.ClientOptions, _ *mcpserver.Options) {
	person.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
}

// retry makes a call again with a yes to all that a result asked.
func (a *asked) retry(question *mcp.CallToolResult, state, tool string, args arguments) string {
	answers := mcp.InputResponseMap{}
	for key := range question.InputRequests {
		answers[key] = yes
	}
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args, InputResponses: answers, RequestState: state})
	require.NoError(a.t, err)
	return wholeText(result)
}

func TestAForgedOrReplayedAnswerGrantsNothing(t *testing.T) {
	const stray = "belongs to no open question"
	a := newAsked(t, oldAndNew[1], byHand)
	question := a.call("write_file", writeTasks)
	require.True(t, question.NeedsInput())
	assert.Contains(t, a.retry(question, "", "write_file", writeTasks), stray)
	assert.Contains(t, a.retry(question, "made-up", "write_file", writeTasks), stray)
	assert.Contains(t, a.retry(question, question.RequestState, "append_file", writeTasks), stray)
	assert.Contains(t, a.retry(question, question.RequestState, "write_file", arguments{"path": tasks, "content": "other"}), stray)
	assert.Contains(t, newAsked(t, oldAndNew[1], byHand).retry(question, question.RequestState, "write_file", writeTasks), stray)
	require.Equal(t, "old\n", a.file(tasks))

	assert.Contains(t, a.retry(question, question.RequestState, "write_file", writeTasks), "Wrote")
	a.box.Files.Put(tasks, "old\n")
	assert.Contains(t, a.retry(question, question.RequestState, "write_file", writeTasks), stray)
	assert.Equal(t, "old\n", a.file(tasks))
	assert.Equal(t, 5, strings.Count(fmt.Sprint(a.audited()), "answer [] false"))
}

func TestAnExpiredAnswerGrantsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAsked(t, oldAndNew[1], byHand)
		question := a.call("write_file", writeTasks)
		time.Sleep(guard.AnswerTime + time.Second)
		assert.Regexp(t, `(?s)^forbidden: .*the answer came after`, a.retry(question, question.RequestState, "write_file", writeTasks))
		assert.Equal(t, "old\n", a.file(tasks))
	})
}

func TestSilenceOrAFailingClientStillGivesTheCommandsResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAsked(t, oldAndNew[0])
		a.command = func(c memory.Caller) { assert.NoError(t, c.Write(tasks, fmt.Sprint(len(a.questions)))) }
		for _, answer := range []func(context.Context) (*mcp.ElicitResult, error){
			func(context.Context) (*mcp.ElicitResult, error) { return nil, errors.New("no screen") },
			func(ctx context.Context) (*mcp.ElicitResult, error) { <-ctx.Done(); return yes, nil },
		} {
			a.answer = answer
			assert.Regexp(t, `(?s)^done\n.*did not answer.*Held, and not applied`, a.all("run_command", arguments{"command": "./work"}))
		}
		assert.Equal(t, "old\n", a.file(tasks))
	})
}
