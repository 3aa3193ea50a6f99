package mcpserver

import (
	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

// noteOmitted says how to get the bytes that a result leaves out.
func (c *Call) noteOmitted(id int, at, bytes int64) {
	if bytes == 0 {
		return
	}
	c.result.Meta["omitted_bytes"], c.result.Meta["output_id"] = bytes, id
	if c.request == nil { // with no client, the process may end with this call
		c.Note("The output is cut: %s left out. To see it all, send it to a file and read that.", domain.FormatSize(bytes))
		return
	}
	c.Note(`The output is cut: %s left out. To read that, call manage_job with {"action":"output","id":%d,"offset":%d}; to search it, add "pattern".`,
		domain.FormatSize(bytes), id, at)
}

// readOutput gives a page of what a job or a cut command printed, or of its lines that match.
func readOutput(c *Call, id int, offset int64, pattern *string) (err error) {
	var page application.OutputPage
	if pattern == nil {
		page, err = c.App.Outputs.Read(c.Ctx, id, offset)
	} else {
		page, err = c.App.Outputs.Search(c.Ctx, id, *pattern, offset)
	}
	if err != nil {
		return err
	}
	c.result.Text, c.result.Meta["output_id"], c.result.Meta["size"] = page.Text, id, page.Size
	switch {
	case pattern == nil:
		c.Note("Bytes %d to %d of %d.", offset+page.Lost, page.Next, page.Size)
	case page.Text == "":
		c.Note("No line matches in bytes %d to %d.", offset, page.Next)
	default:
		c.Note("Each line follows its offset in bytes, of %d.", page.Size)
	}
	if page.Clipped > 0 {
		c.Note("Long lines are shown in part: %d.", page.Clipped)
	}
	if page.Lost > 0 {
		c.result.Meta["omitted_bytes"] = page.Lost
		c.Note("Bytes %d to %d are not kept, only the start and the end of so long an output. To see it all, send it to a file.", page.LostAt, page.LostAt+page.Lost)
	}
	if job, isJob := findJob(c.App, id); isJob {
		c.noteJob(job)
	}
	if page.More {
		c.continueWith(args.With(c.args, "offset", page.Next))
	}
	return nil
}
