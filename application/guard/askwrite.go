package guard

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/disk"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/judge"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

type approvalKey struct{}

// WithApproval returns a context in which one Update may make the very writes that the owner has said yes to.
// The change is then the owner's, as an approval of held changes is.
func WithApproval(ctx context.Context, q *Question) context.Context {
	return context.WithValue(WithAsking(ctx), approvalKey{}, q)
}

// consent is what one Update has been allowed to do to Protected paths, and what it would do.
type consent struct {
	approved []ShownFile
	wanted   showing
	refusal  error // of the first write that was put off
}

func (g *Guard) takeConsent(ctx context.Context) *consent {
	if q, ok := ctx.Value(approvalKey{}).(*Question); ok && q.guard == g && q.approved.Swap(false) {
		return &consent{approved: q.Files}
	}
	return &consent{}
}

// unapprovedError is a refusal that the owner could lift.
type unapprovedError struct {
	refusal  error
	question *Question
}

func (e *unapprovedError) Error() string { return e.refusal.Error() }
func (e *unapprovedError) Unwrap() error { return e.refusal }

// checkConsent ends an Update in which writes were put off.
func (tx *Tx) checkConsent() error {
	if tx.consent.refusal == nil {
		return nil
	}
	return &unapprovedError{tx.consent.refusal, &Question{Topic: ProtectedWrite, Files: tx.consent.wanted.files, guard: tx.View.guard}}
}

// plannedFile is what a step would make of a file.
type plannedFile struct {
	target  judge.Target
	after   domain.State
	content []byte
	appends bool
}

// withConsent takes a step, or deals with its refusal under the Protected rule if the owner can be asked. A step that
// they have approved is then taken. Any other is put off as if it were done, so that one question covers all of the Update;
// its path is not touched, since the host might run it at once. plan checks every other rule, and changes nothing.
func (tx *Tx) withConsent(step func() error, plan func() (plannedFile, error)) error {
	refusal := step()
	if known, ok := errors.AsType[*domain.Error](refusal); !ok || known.Rule != domain.ProtectedRule || !isAsking(tx.View.call.Ctx) {
		return refusal
	}
	defer tx.View.call.AssumeApproval(anyPath)()
	planned, err := plan()
	if err != nil {
		return err
	}
	file, ok := tx.show(planned)
	switch {
	case !ok:
		return domain.Rephrase(refusal, "%s, and the user is asked only about at most %d UTF-8 files, with diffs of up to %s",
			domain.Explain(refusal).Message, maxShownFiles, domain.FormatSize(maxShownDiffs))
	case tx.consent.approved == nil:
		tx.consent.refusal = cmp.Or(tx.consent.refusal, refusal)
		return nil
	case !slices.Contains(tx.consent.approved, file):
		return domain.Conflict.Errorf("%q has changed since the user was shown the diff; nothing was changed, so try again", planned.target.Given)
	}
	tx.txn.Change.Door = domain.OwnerDoor
	// The step resolves its path again, and must not be led elsewhere by a link that has come since.
	defer tx.View.call.AssumeApproval(file.Path.Within)()
	return step()
}

func anyPath(domain.RelativePath) bool { return true }

func (tx *Tx) show(planned plannedFile) (_ ShownFile, ok bool) {
	var older []byte
	var err error
	if planned.target.Kind == domain.File {
		tx.txn.Saw(planned.target.Entry)
		older, err = disk.Head(tx.files, planned.target.Path, maxShownFile+1)
	}
	if err != nil || planned.target.Kind != domain.File && planned.target.Kind != domain.Missing {
		return ShownFile{}, false
	}
	if planned.appends {
		planned.content = slices.Concat(older, planned.content)
	}
	planned.after.Size = int64(len(planned.content))
	return tx.consent.wanted.add(planned.target.Path, disk.StateOf(planned.target.Entry), planned.after, older, planned.content)
}

func (tx *Tx) planWrite(path domain.RelativePath, content []byte, options WriteOptions, appends bool) (plannedFile, error) {
	t, err := tx.View.findWritable(path)
	if err != nil {
		return plannedFile{}, err
	}
	size, after := int64(len(content)), domain.State{Kind: domain.File, Mode: options.attributes(t.Entry).Mode}
	if appends {
		size += t.Size
	}
	return plannedFile{t, after, content, appends}, tx.View.checkWrite(path, size)
}

func (tx *Tx) planRemove(path domain.RelativePath) (plannedFile, error) {
	t, err := tx.View.findExisting(path, linkItself, domain.Deleting)
	return plannedFile{target: t}, err
}
