package application

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

const (
	defaultHistoryLimit = 20
	maxHistoryLimit     = 1000
	maxDiffedFile       = 16 << 20
)

// History is the use cases that show changes and take them back.
type History struct {
	guard *guard.Guard
}

// HistoryQuery chooses changes to list. Its zero value is the 20 newest.
type HistoryQuery struct {
	Path   domain.RelativePath // only changes to this path or beneath it
	Limit  int
	Before domain.ChangeID // only older ones
}

// HistoryPage is changes, newest first.
type HistoryPage struct {
	Changes []guard.Recorded
	Next    domain.ChangeID // if not zero, the Before that continues the list
}

// ChangeDiff is one change, shown as a unified diff.
type ChangeDiff struct {
	guard.Recorded
	Diff string
	Cut  bool
}

// Enabled reports whether changes are recorded.
func (h *History) Enabled() bool { return h.guard.KeepsHistory() }

// List returns the changes that the policy lets be seen.
func (h *History) List(ctx context.Context, query HistoryQuery) (page HistoryPage, err error) {
	if query.Limit < 0 || query.Limit > maxHistoryLimit || query.Before < 0 {
		return page, domain.InvalidArgument.Errorf("limit must be from 1 to %d, and changes are numbered from 1", maxHistoryLimit)
	}
	if query.Limit == 0 {
		query.Limit = defaultHistoryLimit
	}
	err = h.guard.Read(ctx, "history", func(view *guard.View) error {
		resolved, err := view.Lstat(query.Path)
		if err != nil {
			return err
		}
		for change, err := range view.Changes(query.Before) {
			switch {
			case err != nil:
				return err
			case !touches(change.Steps, resolved.Path):
			case len(page.Changes) == query.Limit:
				page.Next = page.Changes[query.Limit-1].ID
				return nil
			default:
				page.Changes = append(page.Changes, change)
			}
		}
		return nil
	})
	return page, err
}

func touches(steps []domain.Step, path domain.RelativePath) bool {
	return slices.ContainsFunc(steps, func(step domain.Step) bool {
		if step.Action != domain.Move {
			return step.Path.Within(path)
		}
		return step.Path.Within(path) || step.From.Within(path) || path.Within(step.Path) || path.Within(step.From)
	})
}

// Show returns a change with its diff, cut at a line before maxBytes unless that is zero.
func (h *History) Show(ctx context.Context, id domain.ChangeID, maxBytes int) (ChangeDiff, error) {
	var shown ChangeDiff
	err := h.guard.Read(ctx, "history", func(view *guard.View) (err error) {
		if shown.Recorded, err = view.Change(id); err != nil {
			return err
		}
		var diff strings.Builder
		for _, step := range shown.Steps {
			if err := ctx.Err(); err != nil {
				return err
			}
			diff.WriteString(diffOf(view, step))
			if shown.Cut = maxBytes > 0 && diff.Len() > maxBytes; shown.Cut {
				shown.Diff = diff.String()[:strings.LastIndexByte(diff.String()[:maxBytes], '\n')+1]
				return nil
			}
		}
		shown.Diff = diff.String()
		return nil
	})
	return shown, err
}

// Undo takes back the changes that the request names, as one new change.
func (h *History) Undo(ctx context.Context, request guard.UndoRequest) (domain.Change, error) {
	return h.guard.Update(ctx, "undo", func(tx *guard.Tx) error {
		return tx.Undo(request)
	})
}

// diffOf shows a step as a diff of text where it can, and otherwise as a line that starts with "#".
func diffOf(view *guard.View, step domain.Step) string {
	before, after := step.Before, step.After
	switch {
	case step.Action == domain.Move:
		return fmt.Sprintf("# moved %s %q to %q\n", after.Kind, step.From, step.Path)
	case step.Action == domain.Append:
		return fmt.Sprintf("# appended %d bytes to %q\n", after.Size-before.Size, step.Path) + diffOfText(view, step.Path, domain.State{}, after)
	case step.Action == domain.Truncate:
		return fmt.Sprintf("# cut the last %d bytes from %q\n", before.Size-after.Size, step.Path) + diffOfText(view, step.Path, before, domain.State{})
	case before == after:
		return fmt.Sprintf("# left %q as it was\n", step.Path)
	}
	diff := diffOfText(view, step.Path, before, after)
	plainText := diff != "" && before.Kind != domain.Link && after.Kind != domain.Link
	if plainText && (before.Kind != after.Kind || before.Mode == after.Mode) {
		return diff
	}
	return fmt.Sprintf("# %s %q: %s to %s\n", step.Verb(), step.Path, summaryOf(before), summaryOf(after)) + diff
}

func summaryOf(state domain.State) string {
	switch state.Kind {
	case domain.File:
		return fmt.Sprintf("file (%s, mode %04o)", domain.FormatSize(state.Size), uint32(state.Mode.Perm()))
	case domain.Directory:
		return fmt.Sprintf("directory (mode %04o)", uint32(state.Mode.Perm()))
	case domain.Link:
		return fmt.Sprintf("link (%q)", state.Target)
	default:
		return "nothing"
	}
}

// diffOfText is empty if either side is binary, too large or no longer kept.
func diffOfText(view *guard.View, path domain.RelativePath, before, after domain.State) string {
	names, texts := [2]string{"/dev/null", "/dev/null"}, [2]string{}
	for i, state := range []domain.State{before, after} {
		if state.Kind != domain.File {
			continue
		}
		content, ok := view.Content(path, state.Digest, maxDiffedFile)
		if ok {
			texts[i], ok = text.Decode(content)
		}
		if !ok {
			return ""
		}
		names[i] = [2]string{"a/", "b/"}[i] + path.String()
	}
	return text.Diff(names[0], names[1], texts[0], texts[1])
}
