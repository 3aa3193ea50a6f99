package stdio

import (
	"encoding/base64"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

// Result is a tool's answer. Its text must be UTF-8.
type Result struct {
	Text      string // the first block, unless there is Media
	Media     []byte
	MediaType string // image/… or audio/…
	Notice    string // the second block, if any
	Meta      []Fact
	IsError   bool
}

// Fact is one member of _meta.
type Fact struct {
	Key   string
	Value rawjson.Value
}

// appendTo encodes the result, with what the SDK would have added to it.
func (r Result) appendTo(to []byte, e envelope) []byte {
	to = append(to, `{"content":[`...)
	if r.MediaType == "" {
		to = appendText(to, r.Text)
	} else {
		to = appendMedia(to, r.MediaType, r.Media)
	}
	if r.Notice != "" {
		to = appendText(append(to, ','), r.Notice)
	}
	to = append(to, ']')
	if r.IsError {
		to = append(to, `,"isError":true`...)
	}
	if len(r.Meta)+len(e.meta) > 0 {
		to = append(to, `,"_meta":`...)
		opening := len(to)
		to = append(appendFacts(appendFacts(to, r.Meta), e.meta), '}')
		to[opening] = '{'
	}
	return append(appendFacts(to, e.members), '}')
}

func appendText(to []byte, text string) []byte {
	return append(rawjson.AppendQuote(append(to, `{"type":"text","text":`...), text), '}')
}

func appendMedia(to []byte, mediaType string, data []byte) []byte {
	kind, _, _ := strings.Cut(mediaType, "/")
	to = rawjson.AppendQuote(append(to, `{"type":`...), kind)
	to = rawjson.AppendQuote(append(to, `,"mimeType":`...), mediaType)
	return append(base64.StdEncoding.AppendEncode(append(to, `,"data":"`...), data), `"}`...)
}

// appendFacts writes each fact with a comma before it.
func appendFacts(to []byte, facts []Fact) []byte {
	for _, fact := range facts {
		to = append(append(rawjson.AppendQuote(append(to, ','), fact.Key), ':'), fact.Value...)
	}
	return to
}
