package mcpserver

import (
	"math"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// Exists is the tool exists.
var Exists = NewTool(Reads, Spec{
	Name: "exists", Title: "Check a path",
	Description: "Check whether a path exists and whether it is a file or a directory. A missing path is no error.",
}, func(c *Call, in pathArgs) error {
	kind, err := c.App.Files.Exists(c.Ctx, in.Path)
	if err != nil {
		return err
	}
	answer := struct {
		Exists bool    `json:"exists"`
		Path   string  `json:"path"`
		Type   *string `json:"type"`
	}{Exists: kind != domain.Missing, Path: jsonPath(in.Path)}
	if answer.Exists {
		answer.Type = new(kind.String())
	}
	return c.SayJSON(answer)
})

// quotaStatus has null where there is no limit.
type quotaStatus struct {
	Used        int64       `json:"used_bytes"`
	Available   *int64      `json:"available_bytes"`
	Quota       *int64      `json:"quota_bytes"`
	PercentUsed *float64    `json:"percent_used"`
	MaxFile     *int64      `json:"max_file_bytes"`
	Files       int         `json:"file_count"`
	Largest     []largeFile `json:"largest"`
}

type largeFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// GetQuotaStatus is the tool get_quota_status.
var GetQuotaStatus = NewTool(Reads, Spec{
	Name: "get_quota_status", Title: "Quota status",
	Description: "Get the bytes used and free, the size limits and the largest files. Use before a large write, or after quota_exceeded.",
}, func(c *Call, _ struct{}) error {
	status, err := c.App.Files.Quota(c.Ctx)
	if err != nil {
		return err
	}
	used, limit := status.Usage.Bytes, status.Quota.Limit()
	answer := quotaStatus{Used: used, Quota: limitOrNull(limit), MaxFile: limitOrNull(status.MaxFileSize), Files: status.Usage.Files, Largest: []largeFile{}}
	if !status.Quota.IsOff() {
		answer.Available = new(max(0, limit-used))
		answer.PercentUsed = new(math.Round(10_000*float64(used)/float64(limit)) / 100)
	}
	for _, entry := range status.Largest {
		answer.Largest = append(answer.Largest, largeFile{jsonPath(entry.Path), entry.Size})
	}
	for { // cut text would no longer be JSON, so entries go instead
		if err := c.SayJSON(answer); err != nil || len(c.result.Text) <= c.budget().Bytes || len(answer.Largest) == 0 {
			return err
		}
		answer.Largest = answer.Largest[:len(answer.Largest)-1]
	}
})

func limitOrNull(limit int64) *int64 {
	if limit == 0 {
		return nil
	}
	return &limit
}

// jsonPath spells out the bytes of a name that the encoder would silently replace.
func jsonPath(path domain.RelativePath) string {
	text, _ := escapeInvalid(path.String())
	return text
}
