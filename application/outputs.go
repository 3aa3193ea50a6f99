package application

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/output"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	maxKeptOutputs = 8
	keptEnd        = 4 << 20 // of a command's output, so many first and so many last bytes are kept
	maxLinePattern = 4 << 10
)

// Outputs is the use cases that look again at what was printed: by a job, or by one of the latest commands whose result was cut.
// They leave a job's unread output unread.
type Outputs struct {
	guard *guard.Guard
	jobs  *Jobs

	mu   sync.Mutex
	kept []keptOutput // oldest first
}

type keptOutput struct {
	id  int
	log *output.Log
}

// OutputPage is a part of what a command or job printed. Offsets count bytes from its start.
type OutputPage struct {
	Text    string
	Size    int64 // of all that was printed so far
	Lost    int64 // bytes that the page passes over, because they are not kept
	LostAt  int64 // the offset of the first of them
	Next    int64 // the offset at which to go on
	More    bool  // something from Next on did not fit
	Clipped int   // lines of a search that are shown in part
}

// Has reports whether an id names a job or a kept output.
func (o *Outputs) Has(id int) bool {
	_, err := o.find(id, 0)
	return err == nil
}

// Read returns the output from an offset on, as much as fits in one result.
func (o *Outputs) Read(ctx context.Context, id int, offset int64) (OutputPage, error) {
	log, err := o.find(id, offset)
	if err != nil {
		return OutputPage{}, err
	}
	return outputPage(log, log.Page(offset, o.guard.Budget(ctx))), ctx.Err()
}

// Search returns the lines from an offset on that an RE2 pattern matches, each after its own offset and a colon.
func (o *Outputs) Search(ctx context.Context, id int, pattern string, offset int64) (OutputPage, error) {
	compiled, err := compileLinePattern("pattern", pattern)
	if err != nil {
		return OutputPage{}, err
	}
	log, err := o.find(id, offset)
	if err != nil {
		return OutputPage{}, err
	}
	budget := o.guard.Budget(ctx)
	var lines []byte
	var count, clipped, used int
	piece, err := log.Search(ctx, offset, compiled, func(match output.Match) bool {
		line := strconv.FormatInt(match.Offset, 10) + ":" + match.Text
		shown := budget.Less(used+1, 0).Head(line)
		if count > 0 && (shown != line || count == budget.Lines) { // the first line is taken in any case, so that a page makes progress
			return false
		}
		if match.Clipped || shown != line {
			clipped++
		}
		lines, count, used = append(append(lines, shown...), '\n'), count+1, used+budget.Cost(shown)+1
		return true
	})
	page := outputPage(log, piece)
	page.Text, page.Clipped = string(lines), clipped
	return page, err
}

func outputPage(log *output.Log, piece output.Piece) OutputPage {
	return OutputPage{Text: piece.Text, Size: log.Size(), Lost: piece.Omitted, LostAt: piece.OmittedAt, Next: piece.Next, More: piece.More}
}

// keep gives a command's output an id, and forgets the oldest if there are too many.
func (o *Outputs) keep(log *output.Log) (id int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	id = o.jobs.nextID()
	o.kept = append(slices.Delete(o.kept, 0, max(0, len(o.kept)+1-maxKeptOutputs)), keptOutput{id, log})
	return id
}

// find returns the log that an id names, if the offset lies in it.
func (o *Outputs) find(id int, offset int64) (*output.Log, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var log *output.Log
	if i := slices.IndexFunc(o.kept, func(kept keptOutput) bool { return kept.id == id }); i >= 0 {
		log = o.kept[i].log
	} else if j, err := o.jobs.find(id); err == nil {
		log = j.printed
	} else {
		return nil, domain.InvalidArgument.Errorf("there is no job %d, and no output with that id: only that of the last %d cut commands is kept", id, maxKeptOutputs)
	}
	if size := log.Size(); offset < 0 || offset > size {
		return nil, domain.InvalidArgument.Errorf("offset %d is outside the output, which has %d bytes", offset, size)
	}
	return log, nil
}

func compileLinePattern(name, pattern string) (*regexp.Regexp, error) {
	if pattern == "" || len(pattern) > maxLinePattern {
		return nil, domain.InvalidArgument.Errorf("%s must have 1 to %d bytes, and has %d", name, maxLinePattern, len(pattern))
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, domain.InvalidArgument.Errorf("%s is no RE2 regex: %.200s", name, err)
	}
	return compiled, nil
}
