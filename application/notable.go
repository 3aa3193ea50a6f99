package application

import (
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/application/internal/gitrules"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// NotableSteps picks the steps that a summary with room for most should name. If not all fit, files come
// before directories, and both before git's own records, of which one commit writes dozens.
func NotableSteps(steps []domain.Step, most int) []domain.Step {
	if len(steps) <= most {
		return steps
	}
	var ranks [4][]domain.Step
	for _, step := range steps {
		rank := 0
		if step.Action != domain.Move && (step.Before.Kind == domain.Directory || step.After.Kind == domain.Directory) {
			rank++
		}
		if gitrules.IsInternal(step.Path) {
			rank += 2
		}
		if len(ranks[rank]) < most {
			ranks[rank] = append(ranks[rank], step)
		}
	}
	return slices.Concat(ranks[:]...)[:most]
}
