package mcpserver

import (
	"fmt"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/args"
)

// ReadFile is the tool read_file.
var ReadFile = NewTool(Reads, Spec{
	Name: "read_file", Title: "Read file",
	Description: "Read a file, whole or in part. Text in any common encoding comes as text, images and audio as media, other binary as base64. " +
		"A long file is cut, and a notice gives the arguments that continue it.",
}, func(c *Call, in readArgs) error { return c.readFile(in, true) })

// readMediaFile is the reference server's tool, whose callers expect a file's exact bytes. It is not listed.
var readMediaFile = NewTool(Reads, Spec{Name: "read_media_file", Description: "A file's exact bytes, with no scaling of an image."}, func(c *Call, in readArgs) error { return c.readFile(in, false) })

type readArgs struct {
	Path        domain.RelativePath `arg:"path,required"`
	Encoding    string              `arg:"encoding" help:"A charset, or base64; detected if absent"`
	Head        int64               `arg:"head" help:"First N lines"`
	Tail        int64               `arg:"tail" help:"Last N lines"`
	Offset      int64               `arg:"offset" help:"First line, from 1"`
	Limit       int64               `arg:"limit" help:"Number of lines"`
	LineNumbers bool                `arg:"line_numbers"`
	ByteOffset  int64               `arg:"byte_offset"`
	ByteLength  int64               `arg:"byte_length"`
}

func (c *Call) readFile(in readArgs, forModel bool) error {
	request := application.ReadRequest{Path: in.Path, Encoding: encodingOf(in.Encoding), ForModel: forModel, Window: text.Window{
		Head: in.Head, Tail: in.Tail, Offset: in.Offset, Limit: in.Limit, ByteOffset: in.ByteOffset, ByteLength: in.ByteLength, LineNumbers: in.LineNumbers,
	}}
	// Some clients fill in every argument. A caller who chose just two that conflict has made a mistake, and is told.
	filled := c.args.Has("head") && c.args.Has("tail") && c.args.Has("offset") && c.args.Has("limit")
	if settled := request.Window.Settled(); filled && settled != request.Window {
		used, _ := withWindow(nil, settled).MarshalJSON() // numbers always encode
		c.Note("The arguments choose different parts of the file, so only these were used: %s. Send 0 for those that you do not mean.", used)
		request.Window = settled
	}
	content, err := c.App.Files.Read(c.Ctx, request)
	if content.Media != nil && isAudio(content.MediaType) && !c.takesAudio() {
		request.Encoding = "base64"
		content, err = c.App.Files.Read(c.Ctx, request)
	}
	if err == nil {
		c.sayContent(content)
	}
	return err
}

// encodingOf reads an encoding argument. Calls written for Utaba's server say binary for base64.
func encodingOf(name string) string {
	if strings.EqualFold(name, "binary") {
		return "base64"
	}
	return name
}

func (c *Call) sayContent(content application.Content) {
	c.result.Meta["size"] = content.Size
	if content.Media != nil {
		c.result.Media, c.result.MediaType = content.Media, content.MediaType
		if content.Picture != nil && content.Picture.Changed {
			c.Note("%s", describePicture(content.Picture))
		}
		return
	}
	c.result.Text = content.Text
	if content.Base64 {
		c.result.Meta["encoding"] = "base64"
	} else {
		c.result.Meta["encoding"] = content.Encoding.String()
	}
	if content.Document != nil {
		c.result.Meta["format"] = content.Document.Format
		c.Note("This is the %s file as Markdown, not its bytes, which encoding %s gives. read_document takes pages and sheet.", content.Document.Format, rawEncoding(content.Document.Format))
	}
	c.noteAll(remarks(content))
	if content.Next != nil {
		c.Note("This is %s.", extent(content))
		c.continueWith(withWindow(c.args, *content.Next))
	}
}

func rawEncoding(format document.Format) string {
	if format == document.Notebook {
		return "utf-8"
	}
	return "base64"
}

// remarks says what a reader should know about content, other than that it was cut.
func remarks(content application.Content) (sentences []string) {
	if content.Document != nil {
		return documentRemarks(content)
	}
	switch {
	case content.Size == 0:
		sentences = append(sentences, "The file is empty.")
	case content.PastEnd && content.LastLine > 0:
		sentences = append(sentences, "That is past the end: the file has "+wording.Count(content.LastLine, "line", "lines")+".")
	case content.PastEnd:
		sentences = append(sentences, "That is past the end: the file has "+wording.Count(content.Size, "byte", "bytes")+".")
	case content.Base64:
		sentences = append(sentences, "The content is given as base64.")
	case !content.Encoding.IsPlain():
		sentences = append(sentences, describeEncoding(content.Encoding))
	}
	if content.Format != "" && content.Size > 0 && content.Start == 0 && (content.Base64 || content.Next != nil) {
		sentences = append(sentences, "read_document gives this "+string(content.Format)+" file as Markdown.")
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
	if content.Document != nil {
		return documentExtent(content)
	}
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

// ReadMultipleFiles is the tool read_multiple_files.
var ReadMultipleFiles = NewTool(Reads, Spec{
	Name: "read_multiple_files", Title: "Read several files",
	Description: "Read several text files in one call, each under a header line. One failure does not stop the rest.",
}, func(c *Call, in struct {
	Paths []string `arg:"paths,required"`
}) error {
	return readSeveral(c, in.Paths)
})

func readSeveral(c *Call, raws []string) error {
	if len(raws) == 0 {
		return domain.InvalidArgument.Errorf("paths is empty; name at least one file")
	}
	files, err := c.readInEachRoot(raws)
	if err != nil {
		return err
	}
	var payload strings.Builder
	room := c.budget()
	for i, file := range files {
		name := wording.OneLine(file.path)
		if file.Err != nil && name == "" {
			name = fmt.Sprintf("paths[%d]", i) // a refused path may be one of the host's
		}
		section := c.section(name, file.FileContent)
		if name == "" || i > 0 && !room.Holds(section) {
			c.Note("The last %s did not fit.", wording.Count(len(raws)-i, "file", "files"))
			c.continueWith(args.With(c.args, "paths", raws[i:]))
			break
		}
		payload.WriteString(section)
		room = room.Less(len(section), strings.Count(section, "\n"))
		c.noteFile(name, file)
	}
	c.result.Text = payload.String()
	return nil
}

// namedFile is one of several files. Its path is empty if that was refused, or if there was no room to read it.
type namedFile struct {
	application.FileContent
	path string
}

func (c *Call) readInEachRoot(raws []string) ([]namedFile, error) {
	files := make([]namedFile, len(raws))
	places, paths := map[*application.App][]int{}, map[*application.App][]domain.RelativePath{}
	for i, raw := range raws {
		app, path, err := c.roots.Locate(c.Ctx, c.tool.Name(), raw)
		if files[i].Err = err; err == nil {
			places[app], paths[app] = append(places[app], i), append(paths[app], path)
		}
	}
	for app := range paths {
		read, err := app.Files.ReadMany(c.Ctx, paths[app])
		if err != nil {
			return nil, err
		}
		for i, file := range read {
			files[places[app][i]] = namedFile{file, c.spell(app, file.Path)}
		}
	}
	return files, nil
}

func (c *Call) section(name string, file application.FileContent) string {
	body := strings.TrimSuffix(file.Text, "\n")
	switch {
	case file.Err != nil:
		body = c.explain(file.Err)
	case file.Next != nil:
		name += " (cut)"
	}
	return "==> " + name + " <==\n" + body + "\n"
}

func (c *Call) noteFile(name string, file namedFile) {
	if file.Err != nil {
		return
	}
	for _, remark := range remarks(file.Content) {
		c.Note("%s: %s", name, remark)
	}
	if file.Next != nil {
		next, _ := withWindow(args.With(nil, "path", file.path), *file.Next).MarshalJSON()
		c.Note("%s: This is %s. For the rest, call read_file with %s", name, extent(file.Content), next)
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

// GetFileInfo is the tool get_file_info.
var GetFileInfo = NewTool(Reads, Spec{
	Name: "get_file_info", Title: "File details",
	Description: "Get a path's type, size, times and permissions, a file's sha256, and a text's encoding, line ending and line count, without its content.",
}, func(c *Call, in pathArgs) error {
	info, err := c.App.Files.Info(c.Ctx, in.Path)
	if err != nil {
		return err
	}
	answer := fileInfo{
		Path: jsonPath(in.Path), Type: info.Kind.String(), Size: info.Size, IsDirectory: info.Kind == domain.Directory,
		CreatedAt: wording.UTC(info.Created), ModifiedAt: wording.UTC(info.Modified),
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
	return c.SayJSON(answer)
})
