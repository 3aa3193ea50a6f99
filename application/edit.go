package application

import (
	"cmp"
	"context"
	"crypto/sha256"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

const (
	maxEdits   = 1000
	maxInexact = 20
)

// EditRequest is edits that are made in order, each to the result of those before it.
type EditRequest struct {
	Path           domain.RelativePath
	Edits          []Edit
	DryRun         bool
	ExpectedSHA256 string // if given, the file at Path must hold content with this digest
	Encoding       string // a charset; empty detects each file's
}

// Edit replaces text that occurs once or, with ReplaceAll, wherever it occurs.
type Edit struct {
	Path             *domain.RelativePath // nil is the request's
	OldText, NewText string
	ReplaceAll       bool
}

// Edited says what edits did, or in a dry run would do.
type Edited struct {
	Change  domain.Change
	Diff    string
	DiffCut bool
	Files   []EditedFile
	Inexact []InexactMatch
	// Deprecated: Use Inexact.
	Tolerated []string
}

// InexactMatch is an edit whose text was found only by overlooking a difference.
type InexactMatch struct {
	Edit       int // from 1
	Path       domain.RelativePath
	Line       int
	Difference string // as in "trailing space"
}

// EditedFile is a file that edits named.
type EditedFile struct {
	Path     domain.RelativePath // with links resolved
	Encoding text.Encoding
	SHA256   domain.Digest // afterwards
	Broken   bool          // its name promises a kind of document, which the edits have made it cease to be
}

// Edit makes all of the edits or none. No byte outside a match changes.
func (f *Files) Edit(ctx context.Context, request EditRequest) (Edited, error) {
	editor := editor{request: request, policy: f.guard.Policy(), byPath: map[domain.RelativePath]*editedText{}}
	var err error
	if request.DryRun {
		err = runRead(ctx, f.guard, "Files.Edit", func(v *guard.View) error {
			return editor.run(ctx, v, func(path domain.RelativePath, content []byte) error {
				return v.CheckWrite(path, int64(len(content)))
			})
		})
	} else {
		editor.result.Change, err = runUpdate(ctx, f.guard, "Files.Edit", func(tx *guard.Tx) error {
			return editor.run(ctx, &tx.View, func(path domain.RelativePath, content []byte) error {
				return tx.Write(path, content, guard.WriteOptions{})
			})
		})
	}
	if err != nil {
		return Edited{}, err
	}
	return editor.report(f.guard.Budget(ctx)), nil
}

// editor carries out one EditRequest in memory.
type editor struct {
	request EditRequest
	policy  *domain.Policy
	texts   []*editedText
	byPath  map[domain.RelativePath]*editedText // by given and by resolved path, so that two names of a file share one
	held    int64
	result  Edited
}

// editedText is a file with the edits so far.
type editedText struct {
	EditedFile
	given    domain.RelativePath
	document *text.Document
	before   string
}

func (e *editor) run(ctx context.Context, v *guard.View, save func(domain.RelativePath, []byte) error) error {
	edits := e.request.Edits
	if len(edits) == 0 || len(edits) > maxEdits {
		return domain.InvalidArgument.Errorf("edits has %d items; give from 1 to %d, each with oldText and newText", len(edits), maxEdits)
	}
	named, err := text.Named(e.request.Encoding)
	if err := cmp.Or(err, checkUnchanged(ctx, v, e.request.Path, e.request.ExpectedSHA256)); err != nil {
		return err
	}
	for i, edit := range edits {
		d, err := e.open(v, *cmp.Or(edit.Path, &e.request.Path), named)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if err := e.apply(d, i+1, edit); err != nil {
			return cmp.Or(v.CheckWrite(d.given, 0), err) // no better edit would help against a refusal
		}
	}
	for _, d := range e.texts {
		if d.document.Text() == d.before {
			continue
		}
		content := bytesOf(d.document.Bytes())
		d.Broken = text.BreaksFormat(d.Path.Name(), content) && !text.BreaksFormat(d.Path.Name(), bytesOf(d.before))
		if err := save(d.given, content); err != nil {
			return err
		}
	}
	return nil
}

func (e *editor) open(v *guard.View, path domain.RelativePath, named text.Encoding) (*editedText, error) {
	if d := e.byPath[path]; d != nil {
		return d, nil
	}
	entry, err := v.Stat(path)
	if err != nil {
		return nil, err
	}
	if d := e.byPath[entry.Path]; d != nil { // it is saved under its first name, so this one is checked now
		e.byPath[path] = d
		return d, v.CheckWrite(path, 0)
	}
	d := &editedText{EditedFile: EditedFile{Path: entry.Path}, given: path}
	err = withFile(v, path, named, func(file *text.File, entry domain.Entry) (err error) {
		if !file.IsText() {
			return domain.WriteWhole.For(domain.InvalidArgument.Errorf("%q is binary; name a charset as encoding to edit it as text", path))
		}
		if e.held += entry.Size; e.held > maxInMemory {
			return domain.FileTooLarge.Errorf("one call edits at most %s of files", domain.FormatSize(maxInMemory))
		}
		// Edits may shrink a file to the limit, but one far past it is not worth loading.
		if err := e.policy.CheckSize(path, entry.Size); err != nil && entry.Size > 2*e.policy.Rules().MaxFileSize {
			return err
		}
		if d.document, err = file.Load(); err == nil {
			d.Encoding, d.before = d.document.Encoding(), d.document.Text()
		}
		return err
	})
	e.texts, e.byPath[path], e.byPath[entry.Path] = append(e.texts, d), d, d
	return d, err
}

func (e *editor) apply(d *editedText, number int, edit Edit) error {
	// Decoded text may be three times the size of its file; the write applies the limit exactly.
	limit := min(maxInMemory, 3*min(maxInMemory, cmp.Or(e.policy.Rules().MaxFileSize, maxInMemory)))
	outcome, err := d.document.Replace(text.Edit{Old: edit.OldText, New: edit.NewText, All: edit.ReplaceAll}, int(limit))
	if err != nil {
		return domain.Rephrase(err, "nothing was changed, because of edit %d in %q: %s", number, d.given, domain.Explain(err).Message)
	}
	if outcome.Tolerated != "" && len(e.result.Inexact) < maxInexact {
		e.result.Inexact = append(e.result.Inexact, InexactMatch{number, d.given, outcome.Line, outcome.Tolerated})
	}
	return nil
}

// report works out the diff, which needs no lock.
func (e *editor) report(budget text.Budget) Edited {
	var diff strings.Builder
	written := map[domain.RelativePath]domain.Digest{}
	for _, step := range e.result.Change.Steps {
		written[step.Path] = step.After.Digest
	}
	for _, d := range e.texts {
		if d.SHA256 = written[d.Path]; d.SHA256.IsZero() {
			d.SHA256 = sha256.Sum256(bytesOf(d.document.Bytes()))
		}
		e.result.Files = append(e.result.Files, d.EditedFile)
		if name := d.Path.String(); diff.Len() <= budget.Bytes {
			diff.WriteString(strings.ToValidUTF8(text.Diff("a/"+name, "b/"+name, d.before, d.document.Text()), "\uFFFD"))
		}
	}
	e.result.Diff, e.result.Tolerated = diff.String(), legacyTolerated(e.result.Inexact)
	if e.result.DiffCut = !budget.Holds(e.result.Diff); e.result.DiffCut {
		e.result.Diff = e.result.Diff[:strings.LastIndexByte(budget.Head(e.result.Diff), '\n')+1]
	}
	return e.result
}
