package application

import (
	"context"
	"errors"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// FileDiff is the net difference of one entry.
type FileDiff struct {
	domain.Difference
	Content        ContentDiff
	Unified        string // for the names a/FROM and b/PATH
	Added, Removed int    // lines
}

// ContentDiff says what a FileDiff knows of the content.
type ContentDiff uint8

// The kinds of ContentDiff.
const (
	SameContent    ContentDiff = iota // or there is none, as in a directory
	TextContent                       // Unified has it, byte for byte
	DecodedContent                    // Unified has it in UTF-8, which the file is not
	BinaryContent
	UnreadContent // it is too large, or history no longer has it
)

// Net gives use the net effect of some changes, and their files' diffs, each of which is made when it is asked for.
func (h *History) Net(ctx context.Context, request guard.NetRequest, use func(*guard.Net, iter.Seq[FileDiff]) error) error {
	return runRead(ctx, h.guard, "History.Net", func(view *guard.View) error {
		net, err := view.Net(request)
		if err != nil {
			return err
		}
		err = use(net, func(yield func(FileDiff) bool) {
			for sides := range net.Files(maxDiffedFile) {
				for _, part := range splitKinds(sides) {
					if !yield(fileDiffOf(part)) {
						return
					}
				}
			}
		})
		return errors.Join(err, ctx.Err())
	})
}

// splitKinds makes a removal and a creation of a link that became a file, or the reverse, as git does.
func splitKinds(sides guard.Sides) []guard.Sides {
	if sides.Before.Kind == sides.After.Kind || sides.Before.Kind == domain.Missing || sides.After.Kind == domain.Missing {
		return []guard.Sides{sides}
	}
	removal, creation := sides, sides
	removal.Step, removal.New = domain.Step{Action: domain.Set, Path: sides.Origin(), Before: sides.Before}, nil
	creation.Step, creation.Old = domain.Step{Action: domain.Set, Path: sides.Path, After: sides.After}, nil
	return []guard.Sides{removal, creation}
}

func fileDiffOf(sides guard.Sides) FileDiff {
	diff := FileDiff{Difference: sides.Difference, Content: TextContent}
	before, isText := text.Decode(sides.Old)
	after, isStillText := text.Decode(sides.New)
	switch {
	case sides.Same || sides.Before.Kind == domain.Directory || sides.After.Kind == domain.Directory:
		return FileDiff{Difference: sides.Difference}
	case !sides.Whole:
		return FileDiff{Difference: sides.Difference, Content: UnreadContent}
	case !isText || !isStillText:
		return FileDiff{Difference: sides.Difference, Content: BinaryContent}
	case isPlain(sides.Old) && isPlain(sides.New):
		before, after = string(sides.Old), string(sides.New) // with the byte order mark that decoding drops
	default:
		diff.Content = DecodedContent
	}
	diff.Unified = text.Diff(diffName("a/", sides.Origin(), sides.Before.Kind), diffName("b/", sides.Path, sides.After.Kind), before, after)
	if _, hunks, ok := strings.Cut(diff.Unified, "\n@@"); ok {
		diff.Added, diff.Removed = strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
	}
	return diff
}

func isPlain(content []byte) bool {
	return utf8.Valid(content) && !strings.Contains(string(content), "\x00")
}
