package guard

import (
	"iter"
	"slices"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/summary"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// stretchPause is the pause that ends a stretch of work.
const stretchPause = 30 * time.Minute

// NetRequest chooses the changes to add up. With neither Since nor SinceTime, that is the latest stretch of work.
type NetRequest struct {
	Since     domain.ChangeID       // this change and all after it
	SinceTime time.Time             // all changes from this time on
	Paths     []domain.RelativePath // only these files and directories
}

// Net is what some changes did, taken together. It is of use only while its View is.
type Net struct {
	Changes  []Recorded // oldest first; none if history is empty
	Outline  domain.Outline
	Mixed    []domain.RelativePath // someone else changed these between two of the changes
	Withheld int                   // steps left out because their paths may not be read

	view  *View
	fold  *summary.Fold
	paths []domain.RelativePath
	nets  []summary.Net
}

// Sides is one of the files in a Net, with what it held. A link holds its target.
type Sides struct {
	domain.Difference
	Old, New []byte
	Same     bool // only its name or mode differs, and nothing was read
	Whole    bool // neither side was too large, or no longer kept
}

// Net adds changes up. It fails with FileNotFound on a change, time or path of which history has nothing.
func (v *View) Net(request NetRequest) (_ *Net, err error) {
	if err := v.checkOpen(); err != nil {
		return nil, err
	}
	net := &Net{view: v, fold: summary.NewFold(), paths: slices.Clone(request.Paths)}
	if request.Since == 0 && request.SinceTime.IsZero() {
		net.Changes, err = v.latestStretch()
	} else {
		net.Changes, err = v.changesSince(request.Since, request.SinceTime)
	}
	if err != nil {
		return nil, err
	}
	slices.Reverse(net.Changes)
	for i, path := range net.paths {
		if net.paths[i], err = v.recordedPath(path); err != nil {
			return nil, err
		}
		touches := func(step domain.Step) bool { return step.Touches(net.paths[i]) }
		if !path.IsRoot() && !slices.ContainsFunc(net.Changes, func(change Recorded) bool { return slices.ContainsFunc(change.Steps, touches) }) {
			return nil, domain.FileNotFound.Errorf("none of the chosen changes touched %q", path)
		}
	}
	for _, change := range net.Changes {
		net.fold.Add(change.Change)
		net.Withheld += change.Withheld
	}
	net.outline()
	return net, nil
}

func (v *View) latestStretch() (changes []Recorded, err error) {
	for change, err := range v.Changes(0) {
		if err != nil || len(changes) > 0 && changes[len(changes)-1].Time.Sub(change.Time) >= stretchPause {
			return changes, err
		}
		if !change.Revert {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (n *Net) outline() {
	outliner := summary.NewOutliner(n.view.guard.contents(gitrules.MaxRecord), n.view.guard.judge.Ignores(), n.paths...)
	for _, net := range n.fold.Nets() {
		if !n.view.guard.judge.MayName(net.Step) && !isOwner(n.view.call.Ctx) { // a directory's move may have brought it to a hidden path
			n.Withheld++
		} else if net.Touches(n.paths...) && outliner.Add(net.Step, net.ByTool) {
			if n.nets = append(n.nets, net); net.Mixed {
				n.Mixed = append(n.Mixed, net.Path)
			}
		}
	}
	n.Outline = outliner.Outline()
}

// Files yields the files of the Outline, reading up to limit bytes of each side.
// Last come the files that moved directories hold now, so that what stood in their place is removed before.
func (n *Net) Files(limit int64) iter.Seq[Sides] {
	return func(yield func(Sides) bool) {
		for _, net := range n.nets {
			if n.view.checkOpen() != nil || n.view.call.Ctx.Err() != nil {
				return
			}
			sides := Sides{Difference: net.Difference, Same: net.KeepsContent()}
			if !sides.Same && n.view.guard.isReadable(net.Step) {
				sides.Old, sides.New, sides.Whole = n.view.guard.contents(limit).Sides(net)
			}
			if !yield(sides) {
				return
			}
		}
		for _, net := range n.nets {
			if net.Action == domain.Move && net.After.Kind == domain.Directory && !n.yieldCarried(net.Step, net.Path, yield) {
				return
			}
		}
	}
}

func (n *Net) yieldCarried(move domain.Step, dir domain.RelativePath, yield func(Sides) bool) bool {
	listing, _ := n.view.filter(n.view.guard.ports.Files.List(dir)) // if someone has moved it again, the directory's own line must do
	for _, entry := range listing.Entries {
		state := domain.State{Kind: entry.Kind, Mode: entry.Mode, Size: entry.Size}
		step := domain.Step{Action: domain.Move, From: entry.Path.Rebase(move.Path, move.From), Path: entry.Path, Before: state, After: state}
		switch {
		case !step.Touches(n.paths...) || n.fold.IsTouched(entry.Path) || entry.Created.After(n.Changes[len(n.Changes)-1].Time):
		case entry.Kind == domain.Directory:
			if !n.yieldCarried(move, entry.Path, yield) {
				return false
			}
		case !yield(Sides{Difference: domain.Difference{Step: step}, Same: true}):
			return false
		}
	}
	return true
}
