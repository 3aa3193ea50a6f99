package brokered

import (
	"errors"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/application/internal/runs"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// ownRecords returns what this run was the last to hold, parents first.
func (r *recording) ownRecords() []domain.Held {
	if len(r.named) == 0 {
		return nil
	}
	return slices.DeleteFunc(r.shelf.All(), func(record domain.Held) bool { return record.Run != r.log.ID() })
}

// finishHolding holds the run's new secrets, and leaves on the shelf only what the person has to decide.
func (r *recording) finishHolding() error {
	if err := errors.Join(r.shelf.Reload(), r.holdNewSecrets(), r.promoteAll(true)); err != nil {
		return err
	}
	for _, record := range slices.Backward(r.ownRecords()) {
		isStandIn := r.shelf.IsEditedStandIn(record)
		if isStandIn {
			r.tell(domain.Notice{Kind: domain.StandInDropped, Paths: []domain.RelativePath{record.Path}})
		}
		if isStandIn || r.shelf.ChangesNothing(record) || isNewBoilerplate(record) && len(r.shelf.Beneath(record.Path)) == 0 {
			if err := r.shelf.Update([]domain.RelativePath{record.Path}); err != nil {
				return err
			}
		}
	}
	return nil
}

func isNewBoilerplate(record domain.Held) bool {
	return record.Base == domain.Missing && gitrules.IsBoilerplate(record.Path, record.Kind)
}

// holdNewSecrets leaves what does not fit on the shelf to be reverted, which keeps it in history.
func (r *recording) holdNewSecrets() error {
	var secrets []domain.Entry
	for _, n := range r.ledger.all() {
		if !n.arrived() || r.judge.Verdict(domain.Reading, n.To, n.After.Kind).Rule != domain.SecretRule {
			continue
		}
		if entry, err := r.files.Stat(n.To); err == nil && n.isAsLeft(entry) {
			secrets = append(secrets, entry)
		}
	}
	slices.SortFunc(secrets, func(a, b domain.Entry) int { return a.Path.Compare(b.Path) })
	for _, entry := range slices.Backward(secrets) {
		arrival := target{actual: domain.Entry{Path: entry.Path}, verdict: domain.Verdict{Rule: domain.SecretRule}}
		if r.holdEntry(arrival, entry) != nil {
			continue
		}
		if err := r.removeOne(entry); err != nil && !errors.Is(err, domain.NotEmpty) {
			return err
		}
	}
	if len(secrets) == 0 {
		return nil
	}
	return r.shelf.Refresh() // they were held while they were still there
}

// tellHeld names what the run has held since it was last told.
func (r *recording) tellHeld() {
	records := r.ownRecords()
	var news []domain.Breach
	for i, record := range records {
		holdsMore := i+1 < len(records) && records[i+1].Path.Within(record.Path)
		if _, vetting := r.plumbing[record.Path]; r.named[record.Path] || isNewBoilerplate(record) || vetting && r.shelf.ChangesNothing(record) {
			continue
		}
		// A new directory says less than the files in it, and a removed one more.
		if r.named[record.Path] = true; !holdsMore || record.Kind == domain.Missing {
			news = append(news, domain.Breach{Path: record.Path, Rule: record.Rule})
		}
	}
	if names := r.shelf.TakeSetAside(); len(names) > 0 {
		r.tell(domain.Notice{Kind: domain.SetAsideAs, Names: names})
	}
	if len(news) > 0 {
		r.tell(domain.Notice{Kind: domain.WritesHeld, Breaches: runs.Topmost(news)})
	}
}
