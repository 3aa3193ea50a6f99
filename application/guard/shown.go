package guard

import (
	"bytes"
	"crypto/sha256"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// A question shows all that a yes would do, so what a person could not read in one is not offered.
const (
	maxShownFile  = 1 << 20
	maxShownDiffs = 16 << 10
	maxShownFiles = 20
)

// ShownFile is a change to one path, as the owner is shown it. An approval binds every field.
type ShownFile struct {
	Path          domain.RelativePath // with links resolved
	Before, After domain.State
	Diff          string
}

// showing collects the files of a question.
type showing struct {
	files []ShownFile
	bytes int
}

// add takes a change if it can be shown whole. The diff is of the bytes themselves, since text in another encoding could hide a script.
func (s *showing) add(path domain.RelativePath, before, after domain.State, older, newer []byte) (file ShownFile, ok bool) {
	if len(s.files) == maxShownFiles || !isShowable(older) || !isShowable(newer) {
		return file, false
	}
	before.Digest, after.Digest = sha256.Sum256(older), sha256.Sum256(newer)
	file = ShownFile{path, before, after, text.Diff("a/"+path.String(), "b/"+path.String(), string(older), string(newer))}
	if s.bytes+len(file.Diff) > maxShownDiffs {
		return file, false
	}
	s.files, s.bytes = append(s.files, file), s.bytes+len(file.Diff)
	return file, true
}

func isShowable(content []byte) bool {
	return len(content) <= maxShownFile && utf8.Valid(content) && bytes.IndexByte(content, 0) < 0
}
