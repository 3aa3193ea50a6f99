package wording

import (
	"fmt"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Alteration says what an approval would do to a path, apart from its content.
func Alteration(before, after domain.State) string {
	text, isNew := "change it", before.Kind != after.Kind
	switch {
	case after.Kind == domain.Missing:
		return "remove it"
	case before.Kind == domain.Missing:
		text = "create this " + after.Kind.String()
	case isNew:
		text = fmt.Sprintf("replace the %s by a %s", before.Kind, after.Kind)
	}
	return text + NewMode(before, after)
}

// NewMode names the mode that a path would get, if that is worth a thought.
func NewMode(before, after domain.State) string {
	const anyExecute = 0o111
	if isNew := before.Kind != after.Kind; after.Kind != domain.Link && (isNew && after.Mode&anyExecute != 0 || !isNew && after.Mode != before.Mode) {
		return fmt.Sprintf(", with the mode %o", after.Mode.Perm())
	}
	return ""
}

// Applied says that the person has approved held changes.
func Applied(paths []domain.RelativePath, id domain.ChangeID) string {
	sentence := "The user approved what the command wrote to " + somePaths(paths)
	if id == 0 {
		return sentence + ", and it is applied."
	}
	return fmt.Sprintf("%s. It is applied as change %d, which only they can undo.", sentence, id)
}
