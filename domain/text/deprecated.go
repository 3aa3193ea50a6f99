package text

import (
	"errors"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Apply is Replace, with the setting named in the error for a file that would grow too large.
//
// Deprecated: Use Replace, whose error carries its Rule.
func (d *Document) Apply(edit Edit, maxLength int) (Outcome, error) {
	outcome, err := d.Replace(edit, maxLength)
	if errors.Is(err, domain.FileTooLarge) {
		err = domain.FileTooLarge.Wrapf(err, "%s; raise MCP_SANDBOX_MAX_FILE_SIZE", domain.Explain(err).Message)
	}
	return outcome, err
}
