package guard

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/call"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// AnswerTime is how long a question stays open.
const AnswerTime = 10 * time.Minute

// Topic is what a Question is about.
type Topic string

// The topics.
const (
	ProtectedWrite Topic = "protected write" // a use case would write the Files
	HeldChanges    Topic = "held changes"    // the Command wrote the Files, and they are held
	RefusedHosts   Topic = "refused hosts"   // the Command was refused the Hosts
)

// Question is something that only the owner can allow. The guard makes it, and takes one answer to it.
// Its fields are for showing, and must not be changed.
type Question struct {
	Topic   Topic
	Command string
	Files   []ShownFile
	Hosts   []string
	Partial bool // more is held than can be offered

	held     []domain.HeldChange
	open     atomic.Pointer[time.Time] // until when; nil before it is posed and after it is answered
	approved atomic.Bool               // of a ProtectedWrite, until an Update uses that
	guard    *Guard
}

// Answer is what the owner said.
type Answer uint8

// The answers.
const (
	NoAnswer Answer = iota
	No
	Yes
	YesUntilClose // for hosts, which Yes allows to the next run of the same command alone
)

type askingKey struct{}

// WithAsking returns a context whose caller can put questions to the owner. An Update that only the Protected
// rule stops then fails with an error that carries a Question, and commands reach the hosts that the owner has allowed.
func WithAsking(ctx context.Context) context.Context {
	return context.WithValue(ctx, askingKey{}, true)
}

func isAsking(ctx context.Context) bool { return ctx.Value(askingKey{}) != nil }

// Questions returns what the owner may be asked after a call: about its error, or about the notices of the command that it ran.
func (g *Guard) Questions(err error, command string, notices []domain.Notice) (questions []*Question) {
	if refused, ok := errors.AsType[*unapprovedError](err); ok {
		return []*Question{refused.question}
	}
	for _, q := range []*Question{g.heldQuestion(command, notices), g.hostsQuestion(command, notices)} {
		if q != nil {
			questions = append(questions, q)
		}
	}
	return questions
}

// Pose opens a question for AnswerTime, and audits that it is asked. The guard holds nothing while it is open.
func (g *Guard) Pose(ctx context.Context, q *Question) error {
	return g.do(ctx, domain.OwnerDoor, "ask", func(c *call.Call) error {
		q.describe(c)
		q.open.Store(new(time.Now().Add(AnswerTime)))
		return nil
	})
}

// Answer closes a question, audits the answer and carries out a yes: it applies held changes, allows hosts, or makes
// WithApproval work. It fails with Forbidden unless the question was open and the answer is a yes.
// Only the owner's own word may be given here, never the assistant's.
func (g *Guard) Answer(ctx context.Context, q *Question, answer Answer) (applied domain.Change, err error) {
	err = g.do(ctx, domain.OwnerDoor, "answer", func(c *call.Call) error {
		q.describe(c)
		switch until := q.open.Swap(nil); {
		case until == nil || q.guard != g:
			return errStrayAnswer
		case answer == No:
			return domain.Forbidden.Errorf("the user was asked, and said no")
		case answer != Yes && answer != YesUntilClose:
			return domain.Forbidden.Errorf("the user was asked, and did not answer")
		case time.Now().After(*until):
			return domain.Forbidden.Errorf("the user was asked, but the answer came after more than %s", AnswerTime)
		case q.Topic == RefusedHosts && answer == YesUntilClose:
			c.Event.Reason += ", until the sandbox closes"
		}
		return nil
	})
	if err != nil {
		return applied, err
	}
	switch q.Topic {
	case ProtectedWrite:
		q.approved.Store(true)
	case HeldChanges:
		return g.Approve(ctx, q.held)
	case RefusedHosts:
		g.grants.add(q.Command, q.Hosts, answer == YesUntilClose)
	}
	return applied, nil
}

var errStrayAnswer = domain.Forbidden.Errorf("the answer belongs to no open question of this call, so nothing was done; make the call again without it")

// RefuseAnswer audits an answer for which the caller has no question, and returns the refusal.
func (g *Guard) RefuseAnswer(ctx context.Context) error {
	return g.do(ctx, domain.OwnerDoor, "answer", func(*call.Call) error { return errStrayAnswer })
}

func (q *Question) describe(c *call.Call) {
	c.Event.Reason, c.Event.Command = string(q.Topic), q.Command[:min(len(q.Command), maxAuditedText)]
	c.Event.Host = strings.Join(q.Hosts, ",")
	for _, file := range q.Files {
		c.Mention(file.Path)
	}
}
