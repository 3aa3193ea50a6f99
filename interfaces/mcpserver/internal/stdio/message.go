package stdio

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

const maxBatch = 100

// incoming is one message and the way to answer it. reply is called exactly once, with nil for no answer.
type incoming struct {
	body  rawjson.Value
	reply func(answer []byte)
}

// nextMessage returns the next message, having answered any lines that hold none.
func (c *conn) nextMessage() (incoming, error) {
	for len(c.unread) == 0 {
		line, err := readLine(c.in)
		switch {
		case errors.Is(err, errLongLine):
			c.refuseLine(line, jsonrpc.CodeInvalidRequest, err.Error())
			continue
		case err != nil:
			return incoming{}, err
		case len(line) == 0:
			continue
		}
		body, err := rawjson.Parse(line)
		switch {
		case errors.Is(err, rawjson.ErrTooDeep):
			c.refuseLine(line, jsonrpc.CodeParseError, "the line "+err.Error())
		case err != nil:
			c.refuseLine(nil, jsonrpc.CodeParseError, "the line "+err.Error())
		case body.Kind() == rawjson.Array:
			c.unread = c.splitBatch(body)
		default:
			return incoming{body, c.replyAlone}, nil
		}
	}
	message := c.unread[0]
	c.unread = slices.Delete(c.unread, 0, 1)
	return message, nil
}

func (c *conn) replyAlone(answer []byte) {
	if answer != nil {
		c.write(answer)
	}
}

// leadingID finds an id that comes before any nested value, and so is surely the message's own.
var leadingID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\{(?:\s*"\w+"\s*:\s*"[\w./]*"\s*,)*\s*"id"\s*:\s*(0|-?[1-9]\d*|"[\w.:-]*")\s*,`)
})

// refuseLine answers a line that cannot be taken in. If its beginning shows an id, the sender need not wait for a timeout.
func (c *conn) refuseLine(beginning []byte, code int64, why string) {
	c.log.Warn().Msg(why)
	var id rawjson.Value
	if match := leadingID().FindSubmatch(beginning[:min(len(beginning), 1024)]); match != nil {
		id = match[1]
	}
	c.write(failure(id, &jsonrpc.Error{Code: code, Message: why}))
}

// splitBatch returns the messages of a batch, which protocol 2025-03-26 allows. Their answers go out as one array.
func (c *conn) splitBatch(batch rawjson.Value) []incoming {
	var (
		mu       sync.Mutex
		answers  [][]byte
		messages []incoming
		left     int
	)
	collect := func(answer []byte) {
		mu.Lock()
		defer mu.Unlock()
		if answer != nil {
			answers = append(answers, bytes.Clone(answer))
		}
		if left--; left == 0 && answers != nil {
			c.write(slices.Concat([]byte("["), bytes.Join(answers, []byte(",")), []byte("]")))
		}
	}
	for body := range batch.Elements() {
		if left++; left > maxBatch {
			break
		}
		messages = append(messages, incoming{body, collect})
	}
	if left == 0 || left > maxBatch {
		c.refuseLine(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a batch holds 1 to %d messages", maxBatch))
		return nil
	}
	return messages
}

// request is a JSON-RPC request, or with no id a notification, or with no method a response.
type request struct {
	id     rawjson.Value
	method string
	params rawjson.Value
}

// parseRequest fails for what is no JSON-RPC message, and then still returns the id if there is a usable one.
func parseRequest(body rawjson.Value) (request, error) {
	var r request
	var version string
	var isResponse bool
	for key, value := range body.Members() {
		switch key {
		case "jsonrpc":
			version = value.Name()
		case "id":
			r.id = value
		case "method":
			r.method = value.Name()
		case "params":
			r.params = value
		case "result", "error":
			isResponse = true
		}
	}
	switch {
	case isResponse && r.method == "":
		return request{}, nil
	case r.id != nil && !isToken(r.id):
		return request{}, errors.New("an id is a short string or a number")
	case version != "2.0" || r.method == "":
		return r, errors.New(`a message is an object with "jsonrpc":"2.0" and a method`)
	}
	return r, nil
}

// isToken reports whether a value can be an id or a progress token, which are sent back as they came.
func isToken(value rawjson.Value) bool {
	return (value.Kind() == rawjson.String || value.Kind() == rawjson.Number) && len(value) <= 1024 && utf8.Valid(value)
}

// idKey is the same for all spellings of one id.
func idKey(id rawjson.Value) string {
	if id.Kind() == rawjson.String {
		return `"` + id.Name()
	}
	return string(id)
}

// appendAnswer starts an answer, up to where the value of its "result" or "error" goes.
func appendAnswer(to []byte, id rawjson.Value, member string) []byte {
	if id == nil {
		id = rawjson.Value("null")
	}
	to = append(append(to, `{"jsonrpc":"2.0","id":`...), id...)
	return append(append(append(to, `,"`...), member...), `":`...)
}

func failure(id rawjson.Value, fault *jsonrpc.Error) []byte {
	const longest = 500 // the SDK quotes whole requests in its messages
	answer := fmt.Appendf(appendAnswer(nil, id, "error"), `{"code":%d,"message":`, fault.Code)
	answer = rawjson.AppendQuote(answer, strings.ToValidUTF8(fmt.Sprintf("%.*s", longest, fault.Message), "?"))
	if fault.Data != nil {
		answer = append(append(answer, `,"data":`...), fault.Data...)
	}
	return append(answer, "}}"...)
}
