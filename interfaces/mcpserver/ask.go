package mcpserver

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/protocol"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/stdio"
)

// asking marks a tool after which the guard may have questions for the person. If it writes files, it is run again on a yes.
func asking(t *Tool) *Tool {
	t.asks = true
	return t
}

func (s *Server) canAsk(request *mcp.CallToolRequest) bool {
	if !s.options.Ask || request == nil {
		return false
	}
	client := request.ClientCapabilities()
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

// runAsking runs a call, puts the guard's questions to the person, and finishes the call by the answers.
// The tool has returned by the time that they are asked, so no lock is held.
func (s *Server) runAsking(ctx context.Context, t *Tool, request *mcp.CallToolRequest, progress func(string), parked *parkedCalls) *mcp.CallToolResult {
	ctx = guard.WithAsking(ctx)
	c := s.newCall(t)
	s.attach(ctx, c, stdio.Arguments(ctx, request), request, progress)
	if request.Params.RequestState != "" || len(request.Params.InputResponses) > 0 {
		waiting, ok := parked.take(request)
		if !ok {
			return c.conclude(c.App.Guard().RefuseAnswer(c.Ctx)).forSDK()
		}
		c = waiting.call
		s.attach(ctx, c, stdio.Arguments(ctx, request), request, progress)
		return c.conclude(c.applyAnswers(waiting.questions, waiting.err, func(q *guard.Question) guard.Answer {
			result, _ := request.Params.InputResponses[questionKey(q)].(*mcp.ElicitResult)
			return answerOf(result)
		})).forSDK()
	}
	err := c.perform()
	questions := c.pose(err)
	if len(questions) == 0 || request.ProtocolVersion() < protocol.InputRequiredSince {
		return c.conclude(c.applyAnswers(questions, err, c.elicit)).forSDK()
	}
	forms := mcp.InputRequestMap{}
	for _, q := range questions {
		forms[questionKey(q)] = c.form(q)
	}
	return &mcp.CallToolResult{InputRequests: forms, RequestState: parked.add(c, questions, err)}
}

// pose opens the questions that a call has given rise to.
func (c *Call) pose(err error) []*guard.Question {
	if c.Ctx.Err() != nil {
		return nil
	}
	return slices.DeleteFunc(c.App.Guard().Questions(err, c.command, c.notices), func(q *guard.Question) bool {
		return c.App.Guard().Pose(c.Ctx, q) != nil // it has been closed, so the refusal stands
	})
}

// elicit asks as the older revisions do. The SDK's own bridge would wait for ever, and lose a command's result if the client failed.
func (c *Call) elicit(q *guard.Question) guard.Answer {
	ctx, cancel := context.WithTimeout(c.Ctx, guard.AnswerTime)
	defer cancel()
	result, err := c.request.Session.Elicit(ctx, c.form(q))
	if err != nil {
		c.log.Debug().Err(err).Msg("a question got no answer")
		return guard.NoAnswer
	}
	return answerOf(result)
}

// applyAnswers gives the guard the answers, and returns the call's error as it is after them.
func (c *Call) applyAnswers(questions []*guard.Question, err error, answerTo func(*guard.Question) guard.Answer) error {
	for _, q := range questions {
		answer := answerTo(q)
		applied, refusal := c.App.Guard().Answer(c.Ctx, q, answer)
		switch {
		case errors.Is(refusal, domain.Forbidden):
			c.Note("About the %s, %s.", q.Topic, domain.Explain(refusal).Message)
		case refusal != nil:
			c.Note("The user's answer about the %s could not be carried out: %s", q.Topic, c.explain(refusal))
		case q.Topic == guard.ProtectedWrite:
			c.Ctx, c.notes = guard.WithApproval(c.Ctx, q), nil
			if err = c.perform(); err == nil {
				c.Note("The user approved this, and only they can undo it.")
			}
		case q.Topic == guard.HeldChanges:
			c.noteApplied(q, applied)
		default:
			c.noteAllowed(q, answer)
		}
	}
	return err
}

// noteApplied takes the place of the notices that say that these files are held.
func (c *Call) noteApplied(q *guard.Question, change domain.Change) {
	var paths []domain.RelativePath
	for _, file := range q.Files {
		paths = append(paths, file.Path)
	}
	c.Note("%s", wording.Applied(paths, change.ID))
	isApplied := func(path domain.RelativePath) bool { return !q.Partial || slices.Contains(paths, path) }
	for i, n := range c.notices {
		if n.Kind == domain.WritesHeld {
			c.notices[i].Breaches = slices.DeleteFunc(n.Breaches, func(b domain.Breach) bool { return isApplied(b.Path) })
		}
	}
	c.notices = slices.DeleteFunc(c.notices, func(n domain.Notice) bool {
		return n.Kind == domain.WritesHeld && len(n.Breaches) == 0 || n.Kind == domain.GitKeysHeld && isApplied(n.Paths[0])
	})
}

// noteAllowed takes the place of the notices that say that these hosts were refused.
func (c *Call) noteAllowed(q *guard.Question, answer guard.Answer) {
	extent := "for the next run of the very same command line"
	if answer == guard.YesUntilClose {
		extent = "until the server ends"
	}
	c.Note("The network refused the command, but the user has now allowed %s %s. Run it again if it needs that.", strings.Join(q.Hosts, ", "), extent)
	for i, n := range c.notices {
		if n.Kind == domain.HostsRefused {
			c.notices[i].Names = slices.DeleteFunc(n.Names, func(host string) bool { return slices.Contains(q.Hosts, host) })
		}
	}
	c.notices = slices.DeleteFunc(c.notices, func(n domain.Notice) bool { return n.Kind == domain.HostsRefused && len(n.Names) == 0 })
}
