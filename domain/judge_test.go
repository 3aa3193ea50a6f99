package domain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestJudge(t *testing.T) {
	const file, dir, link = domain.File, domain.Directory, domain.Link
	policy, err := domain.NewPolicy(domain.Rules{AllowHidden: true, MaxFileSize: 10, BlockDangerous: true, WriteDirs: []domain.RelativePath{p("w/x")}, Strict: true})
	require.NoError(t, err)
	a := p("w/x/a")
	for name, c := range map[string]struct {
		act      domain.Act
		decision domain.Decision
		rule     domain.Rule
	}{
		"a plain write":                     {domain.Act{Path: a, Kind: file, Size: 10}, domain.Allow, domain.NoRule},
		"a read outside the writable":       {domain.Act{Verb: domain.Reading, Path: p("b"), Kind: file}, domain.Allow, domain.NoRule},
		"a write there":                     {domain.Act{Path: p("b"), Kind: file}, domain.Deny, domain.WriteDirsRule},
		"a secret behind a link":            {domain.Act{Verb: domain.Reading, Given: a, Path: p(".env"), Kind: file}, domain.Deny, domain.SecretRule},
		"a secret name for a plain file":    {domain.Act{Verb: domain.Reading, Given: p(".env"), Path: a, Kind: file}, domain.Deny, domain.SecretRule},
		"a tool writes a protected path":    {domain.Act{Path: p("w/x/.envrc"), Kind: file}, domain.Deny, domain.ProtectedRule},
		"a command does":                    {domain.Act{By: domain.ByCommand, Path: p("w/x/.envrc"), Kind: file}, domain.Hold, domain.ProtectedRule},
		"a command writes a secret":         {domain.Act{By: domain.ByCommand, Path: p("w/x/.env"), Kind: file}, domain.Hold, domain.SecretRule},
		"a command sets harmless keys":      {domain.Act{By: domain.ByCommand, Path: p("w/x/.git/config"), Kind: file, HarmlessGit: true}, domain.Allow, domain.NoRule},
		"a link with a blocked extension":   {domain.Act{Path: p("w/x/a.sh"), Kind: link}, domain.Deny, domain.ExtensionRule},
		"one that leads to a directory":     {domain.Act{Path: p("w/x/a.sh"), Kind: link, LinksToDirectory: true}, domain.Allow, domain.NoRule},
		"one that would redirect git":       {domain.Act{Path: p("w/x/.git"), Kind: link, LinksToDirectory: true}, domain.Deny, domain.ProtectedRule},
		"a deletion":                        {domain.Act{Verb: domain.Deleting, Path: a, Kind: file}, domain.Deny, domain.DeleteRule},
		"a rename":                          {domain.Act{Verb: domain.Moving, Path: a, Kind: file}, domain.Allow, domain.NoRule},
		"an undo deletes":                   {domain.Act{By: domain.ByUndo, Verb: domain.Deleting, Path: a, Kind: file}, domain.Allow, domain.NoRule},
		"a redo deletes":                    {domain.Act{By: domain.ByRedo, Verb: domain.Deleting, Path: a, Kind: file}, domain.Deny, domain.DeleteRule},
		"a large file":                      {domain.Act{Path: a, Kind: file, Size: 11}, domain.Deny, domain.SizeRule},
		"an undo restores one":              {domain.Act{By: domain.ByUndo, Path: a, Kind: file, Size: 11}, domain.Allow, domain.NoRule},
		"the undo of a revert does":         {domain.Act{By: domain.ByReinstatement, Path: a, Kind: file, Size: 11}, domain.Deny, domain.SizeRule},
		"binary content":                    {domain.Act{Verb: domain.Reading, Path: a, Kind: file, Binary: true}, domain.Deny, domain.BinaryRule},
		"a new directory":                   {domain.Act{Verb: domain.Creating, Path: a, Kind: dir}, domain.Deny, domain.DirectoryOpsRule},
		"a directory's mode":                {domain.Act{Path: a, Kind: dir}, domain.Allow, domain.NoRule},
		"a directory above a writable one":  {domain.Act{Path: p("w"), Kind: dir}, domain.Deny, domain.WriteDirsRule},
		"the same, as a write's parent":     {domain.Act{Path: p("w"), Kind: dir, Parent: true}, domain.Allow, domain.NoRule},
		"the same, in that write's undoing": {domain.Act{By: domain.ByUndo, Path: p("w"), Kind: dir}, domain.Allow, domain.NoRule},
	} {
		verdict := policy.Judge(c.act)
		assert.Equal(t, []any{c.decision, c.rule}, []any{verdict.Decision, verdict.Rule}, name)
		if c.decision == domain.Allow {
			assert.NoError(t, verdict.Err(), name)
		} else {
			assert.Equal(t, c.rule, domain.Explain(verdict.Err()).Rule, name)
		}
	}
}

func TestAnAdvisoryRuleWarnsButHidesNoOther(t *testing.T) {
	policy, err := domain.NewPolicy(domain.Rules{WriteDirs: []domain.RelativePath{p("out")}})
	require.NoError(t, err)
	verdict := policy.Judge(domain.Act{Path: p("a"), Kind: domain.File})
	assert.Equal(t, domain.Warn, verdict.Decision)
	assert.NoError(t, verdict.Err())
	assert.Equal(t, domain.DeleteRule, policy.Judge(domain.Act{Verb: domain.Deleting, Path: p("a"), Kind: domain.File}).Rule)
}

func TestARefusalNamesThePathAsItWasGiven(t *testing.T) {
	policy, err := domain.NewPolicy(domain.Rules{})
	require.NoError(t, err)
	assert.EqualError(t, policy.Judge(domain.Act{Verb: domain.Reading, Given: p("note"), Path: p(".env")}).Err(), `forbidden: "note" is classed as a secret`)
}

func TestActsOfAStep(t *testing.T) {
	file, dir, link := domain.State{Kind: domain.File, Size: 1}, domain.State{Kind: domain.Directory}, domain.State{Kind: domain.Link}
	for _, c := range []struct {
		step domain.Step
		want []domain.Act
	}{
		{domain.Step{After: file}, []domain.Act{{Verb: domain.Creating, Kind: domain.File, Size: 1}}},
		{domain.Step{Before: dir}, []domain.Act{{Verb: domain.Deleting, Kind: domain.Directory}}},
		{domain.Step{Before: file, After: file}, []domain.Act{{Verb: domain.Changing, Kind: domain.File}}},
		{domain.Step{Before: file, After: link}, []domain.Act{{Verb: domain.Changing, Kind: domain.Link}, {Verb: domain.Changing, Kind: domain.File}}},
		{domain.Step{Before: file, After: dir}, []domain.Act{{Verb: domain.Creating, Kind: domain.Directory}, {Verb: domain.Deleting, Kind: domain.File}}},
		{domain.Step{Action: domain.Move, From: p("a"), After: file}, []domain.Act{{Verb: domain.Moving, Path: p("a"), Kind: domain.File}, {Verb: domain.Moving, Kind: domain.File}}},
	} {
		assert.Equal(t, c.want, c.step.Acts(domain.ByTool))
	}
}
