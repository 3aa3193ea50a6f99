package mcpserver

import (
	"math"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

var exists = tool{
	name: "exists", title: "Check a path",
	description: "Check whether a path exists and whether it is a file or a directory. A missing path is no error.",
	params:      args.Params{requiredPath},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		kind, err := c.app.Files.Exists(c.ctx, path)
		if err != nil {
			return err
		}
		answer := struct {
			Exists bool    `json:"exists"`
			Path   string  `json:"path"`
			Type   *string `json:"type"`
		}{Exists: kind != domain.Missing, Path: jsonPath(path)}
		if answer.Exists {
			answer.Type = new(kind.String())
		}
		return c.sayJSON(answer)
	},
}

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

var getQuotaStatus = tool{
	name: "get_quota_status", title: "Quota status",
	description: "Get the bytes used and free, the size limits and the largest files. Use before a large write, or after quota_exceeded.",
	run: func(c *call) error {
		status, err := c.app.Files.Quota(c.ctx)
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
			if err := c.sayJSON(answer); err != nil || len(c.result.Text) <= c.app.Limits().MaxOutput || len(answer.Largest) == 0 {
				return err
			}
			answer.Largest = answer.Largest[:len(answer.Largest)-1]
		}
	},
}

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
