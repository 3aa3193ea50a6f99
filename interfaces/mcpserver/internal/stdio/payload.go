package stdio

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

// minLifted is the size from which carrying a result's payload past the SDK is quicker than letting it encode that.
const minLifted = 256

// placeholder takes a payload's place in a result. No client ever sees it, so none can put it elsewhere.
var (
	placeholder     = []byte(rand.Text()[:24])
	placeholderText = base64.StdEncoding.EncodeToString(placeholder)
	placeholderJSON = rawjson.Quote(placeholderText)
)

// liftArguments takes a tool call's params apart into its arguments and the rest.
func liftArguments(params rawjson.Value) (_, arguments rawjson.Value) {
	rest := append(make([]byte, 0, 256), '{')
	for key, value := range params.Members() {
		if key == "arguments" {
			arguments = value
		} else {
			rest = append(append(append(rawjson.AppendQuote(rest, key), ':'), value.Source()...), ',')
		}
	}
	return rawjson.Of(append(bytes.TrimSuffix(rest, []byte(",")), '}')), arguments
}

// Arguments returns those of the tool call with this context. If it came by this transport, their long strings are decoded already.
func Arguments(ctx context.Context, call *mcp.CallToolRequest) rawjson.Value {
	if e, ok := ctx.Value(exchangeKey{}).(*exchange); ok && bytes.Equal(e.arguments.Source(), call.Params.Arguments) {
		return e.arguments
	}
	return rawjson.Of(call.Params.Arguments)
}

// payload is the text or the bytes of a result's first block. Text must be UTF-8.
type payload struct {
	text  string
	bytes []byte
}

// liftPayload takes a large first block's content out of a result.
func liftPayload(result *mcp.CallToolResult) (p payload) {
	if len(result.Content) == 0 {
		return p
	}
	switch block := result.Content[0].(type) {
	case *mcp.TextContent:
		if len(block.Text) >= minLifted {
			p.text, block.Text = block.Text, placeholderText
		}
	case *mcp.ImageContent:
		p.bytes, block.Data = block.Data, placeholder
	case *mcp.AudioContent:
		p.bytes, block.Data = block.Data, placeholder
	}
	return p
}

// splice appends the encoded result with the payload back in its place.
func (p payload) splice(to, result []byte) []byte {
	before, after, found := bytes.Cut(result, placeholderJSON)
	to = append(to, before...)
	if !found {
		return to
	}
	if p.text != "" {
		return append(rawjson.AppendQuote(to, p.text), after...)
	}
	return append(append(base64.StdEncoding.AppendEncode(append(to, '"'), p.bytes), '"'), after...)
}
