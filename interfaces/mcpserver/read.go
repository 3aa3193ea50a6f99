package mcpserver

import (
	"fmt"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

var readFile = tool{
	name: "read_file", title: "Read file",
	description: "Read a file, whole or in part. Text in any common encoding comes as text, images and audio as media, other binary as base64. " +
		"A long file is cut, and a notice gives the arguments that continue it.",
	params: args.Params{
		requiredPath,
		{Name: "encoding", Help: "A charset, or base64; detected if absent"},
		{Name: "head", Type: args.Count, Help: "First N lines"},
		{Name: "tail", Type: args.Count, Help: "Last N lines"},
		{Name: "offset", Type: args.Count, Help: "First line, from 1"},
		{Name: "limit", Type: args.Count, Help: "Number of lines"},
		{Name: "line_numbers", Type: args.Boolean},
		{Name: "byte_offset", Type: args.Count},
		{Name: "byte_length", Type: args.Count},
	},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		content, err := c.app.Files.Read(c.ctx, application.ReadRequest{Path: path, Encoding: c.encoding(), Window: text.Window{
			Head: c.args.Int64("head"), Tail: c.args.Int64("tail"), Offset: c.args.Int64("offset"), Limit: c.args.Int64("limit"),
			ByteOffset: c.args.Int64("byte_offset"), ByteLength: c.args.Int64("byte_length"), LineNumbers: c.args.Bool("line_numbers"),
		}})
		if err == nil {
			c.sayContent(content)
		}
		return err
	},
}

// encoding returns the argument of that name. Calls written for Utaba's server say binary for base64.
func (c *call) encoding() string {
	if name := c.args.String("encoding"); !strings.EqualFold(name, "binary") {
		return name
	}
	return "base64"
}

func (c *call) sayContent(content application.Content) {
	c.fact("size", content.Size)
	if content.Media != nil {
		c.result.Media, c.result.MediaType = content.Media, content.MediaType
		return
	}
	c.result.Text = content.Text
	if content.Base64 {
		c.fact("encoding", "base64")
	} else {
		c.fact("encoding", content.Encoding.String())
	}
	c.noteAll(remarks(content))
	if content.Next != nil {
		c.note("This is %s.", extent(content))
		c.continueWith(withWindow(c.args, *content.Next))
	}
}

// remarks says what a reader should know about content, other than that it was cut.
func remarks(content application.Content) (sentences []string) {
	switch {
	case content.Size == 0:
		sentences = append(sentences, "The file is empty.")
	case content.PastEnd && content.LastLine > 0:
		sentences = append(sentences, "That is past the end: the file has "+count(content.LastLine, "line", "lines")+".")
	case content.PastEnd:
		sentences = append(sentences, "That is past the end: the file has "+count(content.Size, "byte", "bytes")+".")
	case content.Base64:
		sentences = append(sentences, "The content is given as base64.")
	case !content.Encoding.IsPlain():
		sentences = append(sentences, describeEncoding(content.Encoding))
	}
	if content.CRAsLF {
		sentences = append(sentences, "The file's lines end in CR alone, shown here as LF; edit_file keeps them.")
	}
	if content.Undecodable {
		sentences = append(sentences, "U+FFFD stands for bytes that do not decode; name the right encoding, or base64, to see them.")
	}
	return sentences
}

func describeEncoding(encoding text.Encoding) string {
	if encoding.Guessed() {
		return "The file's encoding is " + encoding.String() + ", which is a guess; pass encoding if it is wrong."
	}
	return "The file's encoding is " + encoding.String() + "."
}

func extent(content application.Content) string {
	bytes := fmt.Sprintf("bytes %d to %d of %d", content.Start, content.End, content.Size)
	if content.FirstLine == 0 || content.LastLine == 0 {
		return bytes
	}
	return fmt.Sprintf("lines %d to %d, %s", content.FirstLine, content.LastLine, bytes)
}

// withWindow replaces the arguments that choose a part of the file.
func withWindow(values args.Values, window text.Window) args.Values {
	for _, part := range []struct {
		name  string
		value int64
	}{
		{"head", window.Head}, {"tail", window.Tail}, {"offset", window.Offset}, {"limit", window.Limit},
		{"byte_offset", window.ByteOffset}, {"byte_length", window.ByteLength},
	} {
		if values = values.Without(part.name); part.value != 0 {
			values = args.With(values, part.name, part.value)
		}
	}
	if !window.LineNumbers {
		return values.Without("line_numbers")
	}
	return values
}

var readMultipleFiles = tool{
	name: "read_multiple_files", title: "Read several files",
	description: "Read several text files in one call, each under a header line. One failure does not stop the rest.",
	params:      args.Params{{Name: "paths", Type: args.Strings, Required: true}},
	run:         readSeveral,
}

func readSeveral(c *call) error {
	raws := c.args.Strings("paths")
	if len(raws) == 0 {
		return domain.InvalidArgument.Errorf("paths is empty; name at least one file")
	}
	var paths []domain.RelativePath
	refusals := map[int]error{}
	for i, raw := range raws {
		if path, err := c.locate(raw); err != nil {
			refusals[i] = err
		} else {
			paths = append(paths, path)
		}
	}
	var files []application.FileContent
	if len(paths) > 0 {
		var err error
		if files, err = c.app.Files.ReadMany(c.ctx, paths); err != nil {
			return err
		}
	}
	var payload strings.Builder
	for i := range raws {
		var file application.FileContent
		name := fmt.Sprintf("paths[%d]", i) // a refused path may be one of the host's
		if file.Err = refusals[i]; file.Err == nil && len(files) > 0 {
			file, files, name, paths = files[0], files[1:], show(paths[0]), paths[1:]
		} else if file.Err == nil {
			name = ""
		}
		section := section(name, file)
		if name == "" || i > 0 && payload.Len()+len(section) > c.app.Limits().MaxOutput {
			c.note("The last %s did not fit.", count(len(raws)-i, "file", "files"))
			c.continueWith(args.With(c.args, "paths", raws[i:]))
			break
		}
		payload.WriteString(section)
		c.noteFile(name, file)
	}
	c.result.Text = payload.String()
	return nil
}

func section(name string, file application.FileContent) string {
	body := strings.TrimSuffix(file.Text, "\n")
	switch {
	case file.Err != nil:
		body = domain.Explain(file.Err).Error()
	case file.Next != nil:
		name += " (cut)"
	}
	return "==> " + name + " <==\n" + body + "\n"
}

func (c *call) noteFile(name string, file application.FileContent) {
	if file.Err != nil {
		c.logCause(file.Err)
		return
	}
	for _, remark := range remarks(file.Content) {
		c.note("%s: %s", name, remark)
	}
	if file.Next != nil {
		next, _ := withWindow(args.With(nil, "path", file.Path.String()), *file.Next).MarshalJSON()
		c.note("%s: This is %s. For the rest, call read_file with %s", name, extent(file.Content), next)
	}
}

type fileInfo struct {
	Name        string `json:"name"`
	Path        string `json:"path"`
	Type        string `json:"type"`
	Size        int64  `json:"size"`
	IsDirectory bool   `json:"isDirectory"`
	CreatedAt   string `json:"createdAt,omitempty"`
	ModifiedAt  string `json:"modifiedAt"`
	Permissions string `json:"permissions"`
	Target      string `json:"target,omitempty"`
	SHA256      string `json:"sha256,omitempty"`
	MediaType   string `json:"mimeType,omitempty"`
	Encoding    string `json:"encoding,omitempty"`
	LineEnding  string `json:"lineEnding,omitempty"`
	Lines       *int64 `json:"lines,omitempty"`
}

var getFileInfo = tool{
	name: "get_file_info", title: "File details",
	description: "Get a path's type, size, times and permissions, a file's sha256, and a text's encoding, line ending and line count, without its content.",
	params:      args.Params{requiredPath},
	run: func(c *call) error {
		path, err := c.path("path")
		if err != nil {
			return err
		}
		info, err := c.app.Files.Info(c.ctx, path)
		if err != nil {
			return err
		}
		answer := fileInfo{
			Path: jsonPath(path), Type: info.Kind.String(), Size: info.Size, IsDirectory: info.Kind == domain.Directory,
			CreatedAt: timestamp(info.Created), ModifiedAt: timestamp(info.Modified),
			Permissions: fmt.Sprintf("%03o", info.Mode.Perm()), MediaType: info.MediaType,
		}
		answer.Name = answer.Path[strings.LastIndexByte(answer.Path, '/')+1:]
		if info.Target != nil {
			answer.Target = jsonPath(*info.Target)
		}
		if !info.SHA256.IsZero() {
			answer.SHA256 = info.SHA256.String()
		}
		if info.Text != nil {
			answer.Encoding, answer.LineEnding, answer.Lines = info.Text.Encoding.String(), info.Text.LineEnding, &info.Text.Lines
		}
		return c.sayJSON(answer)
	},
}
