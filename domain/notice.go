package domain

import (
	"fmt"
	"strings"
)

// Warning is something that went amiss in a call without stopping it.
type Warning struct {
	Message string
	Rule    Rule // the advisory rule that was broken, if one was
	Remedy  Remedy
	Notices []Notice // of runs that have no caller left to tell
}

// Notice is one fact about a command or job, besides its output. Its Kind says which fields are set.
type Notice struct {
	Kind     NoticeKind
	Paths    []RelativePath
	Names    []string
	Breaches []Breach
	Masks    RuleCounts
	Change   ChangeID
	Partial  bool // some of what was to be reverted has no checkpoint
	Checkout bool // the root is a code checkout, and the policy hides its dot files
	Err      error
	Warning  Warning
}

// NoticeKind is what a Notice tells.
type NoticeKind uint8

// The kinds of notice.
const (
	RevertedBreaches     NoticeKind = iota + 1 // the Breaches were reverted
	RevertedForRemoval                         // everything was reverted, because the run also removed something
	RevertedOverQuota                          // everything was reverted, because the root passed its quota
	RevertKept                                 // history has what the revert removed, as Change
	NotReverted                                // the Paths have no checkpoint, so they stay
	GitKeysReverted                            // the Names were put back in the git settings at Paths[0]
	BreachesLeft                               // a job's Breaches stay, since they may be the owner's edits
	JobStopped                                 // and the job was stopped for them
	RebuildableLeftOut                         // history leaves out the directories with these Names
	NotUndoable                                // undo cannot restore the Paths
	MadeListable                               // the Paths got their owner's read permission back
	NotRecordedYet                             // Err keeps a job's changes from being recorded
	PathsMasked                                // the run failed, and complained of the Breaches, which are masked or frozen
	RootReadOnly                               // the run failed, and could write nothing
	WritesConfined                             // the run failed, and could write only in the listed directories
	HostsRefused                               // the network refused the Names
	RunFailed                                  // Err ended the run, or is what it broke
	JobWarned                                  // a Warning arose while no call was waiting for it
	WritesHeld                                 // what it wrote at the Breaches waits for the owner's approval
	GitKeysHeld                                // the Names in the git settings at Paths[0] wait for it
	HeldUnseen                                 // the run failed, and could not read back what was held
	StaleCommitRefused                         // git was kept from the index, since it could not see what was held
	WritesRefused                              // its calls at the Breaches were refused
	BreachesPending                            // a job's Breaches will be reverted if they are there when it ends
	ChangedMeanwhile                           // someone else wrote the Paths too, so undo needs force for them
	RecordedEarlier                            // part of what it did is the earlier Change
	SetIDDropped                               // the Paths did not get the setuid or setgid bit
	LeftToOthers                               // the revert left the Paths alone, since someone else has changed them
	SetAsideAs                                 // what could not be kept otherwise is in the state directory under the Names
	PathsOutside                               // the run failed for want of the host's paths in Names
	HostPortsClosed                            // the run failed for want of the host's ports in Names
	PortsUnpublished                           // a job listens on the ports in Names, which the host cannot reach
	CommitUnsigned                             // the host's git would have signed a commit that it made
	RepositoryHidden                           // the root is a linked work tree, and its repository is not shown
	RepositoryReadOnly                         // likewise, and that cannot be written
	RepositoryBeyondUndo                       // likewise, and what git writes there is not in history
	WorkTreeUnproven                           // the repository that the root names does not point back at it
	BelowRepository                            // the root is Names[1] in the repository at Names[0], which git cannot see
	CachesOff                                  // the host has downloads of the tools in Names, which are not shown
	CachesReadOnly                             // likewise, and they can only be shown read-only
	SecretsStoodIn                             // commands read a stand-in for the dotenv files at Paths
	StandInDropped                             // what it wrote at Paths was made from a stand-in, and is not held
)

// Breach is a path at which a run broke a rule.
type Breach struct {
	Path RelativePath
	Rule Rule
}

// RuleCount is how many paths one rule masks or freezes.
type RuleCount struct {
	Rule  Rule
	Paths int
}

// RuleCounts prints as "hidden: 12, secret: 1".
type RuleCounts []RuleCount

func (counts RuleCounts) String() string {
	parts := make([]string, len(counts))
	for i, count := range counts {
		parts[i] = fmt.Sprintf("%s: %d", count.Rule, count.Paths)
	}
	return strings.Join(parts, ", ")
}
