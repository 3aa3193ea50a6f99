package quota

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strconv"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// record is one file, in the format of the Utaba sandbox server.
type record struct {
	Path      string `json:"path"`
	Size      int64  `json:"size"`
	Timestamp int64  `json:"timestamp"` // of the last operation, in milliseconds since 1970
}

// encode writes an array with one record on each line.
func encode(records []record) []byte {
	text := append(make([]byte, 0, 96*len(records)), '[')
	for i, r := range records {
		if i > 0 {
			text = append(text, ',')
		}
		text = fastjson.AppendEscape(append(text, "\n  {\"path\": "...), r.Path, 0)
		text = strconv.AppendInt(append(text, `, "size": `...), r.Size, 10)
		text = strconv.AppendInt(append(text, `, "timestamp": `...), r.Timestamp, 10)
		text = append(text, '}')
	}
	return append(text, "\n]\n"...)
}

// decode returns the records by path, and none for text that is corrupt.
// The faster parser would overflow the stack on deep nesting.
func decode(text []byte) map[string]record {
	var records []record
	if json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &records) != nil {
		return nil
	}
	byPath := make(map[string]record, len(records))
	for _, r := range records {
		byPath[filepath.ToSlash(r.Path)] = r
	}
	return byPath
}

// storedReport is the quota file as it was found.
type storedReport struct {
	text    []byte
	stamp   domain.Stamp
	records map[string]record
}

// clockSlack allows for coarse file times, and for the order in which a tree was copied.
const clockSlack = time.Second

// lastOperation is the stored time, unless the file has evidently been written since: then it is the time of that write.
func (s storedReport) lastOperation(file domain.Entry, now time.Time) time.Time {
	r := s.records[file.Path.String()]
	stored, saved := time.UnixMilli(r.Timestamp), time.Unix(0, s.stamp.Modified)
	possible := r.Timestamp > 0 && stored.Before(now.Add(clockSlack))
	outdated := r.Size != file.Size || file.Modified.After(stored) && file.Modified.After(saved.Add(clockSlack))
	if possible && !outdated {
		return stored
	}
	return file.Modified
}
