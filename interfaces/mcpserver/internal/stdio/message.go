package stdio

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

const (
	maxBatch   = 100
	maxBatched = 64 << 20 // bytes of answers that all batches may hold
	briefSize  = 2 << 10  // an answer of this size is hardly larger than the error that would replace it
)

var errBatchFull = &jsonrpc.Error{
	Code: jsonrpc.CodeInternalError, Message: fmt.Sprintf("the request was carried out, but its answer is dropped, since batches hold %d MB of answers at most", maxBatched>>20),
}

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
		id = rawjson.Of(bytes.Clone(match[1]))
	}
	c.refuse(&exchange{id: id, reply: c.replyAlone, claim: protocolClaim}, &jsonrpc.Error{Code: code, Message: why})
}

// splitBatch returns the messages of a batch, which protocol 2025-03-26 allows. Their answers go out as one array.
func (c *conn) splitBatch(batch rawjson.Value) []incoming {
	var (
		mu       sync.Mutex
		answers  []byte
		messages []incoming
		left     int
	)
	collect := func(body rawjson.Value, answer []byte) {
		mu.Lock()
		defer mu.Unlock()
		if len(answer) > briefSize && c.batched.Load()+int64(len(answer)) > maxBatched {
			r, _ := parseRequest(body) // only its id matters
			answer = c.failure(r.id, errBatchFull)
		}
		if answer != nil {
			answers = append(append(answers, ','), answer...)
			c.batched.Add(int64(1 + len(answer)))
		}
		if left--; left == 0 && answers != nil {
			answers[0] = '['
			c.write(append(answers, ']'))
			c.batched.Add(-int64(len(answers)))
		}
	}
	for body := range batch.Elements() {
		if left++; left > maxBatch {
			break
		}
		messages = append(messages, incoming{body, func(answer []byte) { collect(body, answer) }})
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
	case !r.id.IsAbsent() && !isToken(r.id):
		return request{}, errors.New("an id is a short string or a number")
	case version != "2.0" || r.method == "":
		return r, errors.New(`a message is an object with "jsonrpc":"2.0" and a method`)
	}
	return r, nil
}

// isToken reports whether a value can be an id or a progress token, which are sent back as they came.
func isToken(value rawjson.Value) bool {
	return (value.Kind() == rawjson.String || value.Kind() == rawjson.Number) && len(value.Source()) <= 1024 && utf8.Valid(value.Source())
}

// sdkID is the same for all spellings of one id. A number that the SDK would round goes to it as a string.
func sdkID(id rawjson.Value) jsonrpc.ID {
	var known any = id.Name()
	if number, err := strconv.ParseInt(string(id.Source()), 10, 53); err == nil {
		known = float64(number)
	} else if id.Kind() != rawjson.String {
		known = "\xff" + string(id.Source()) // no id that is a string can hold this byte
	}
	made, _ := jsonrpc.MakeID(known)
	return made
}

// appendAnswer starts an answer, up to where the value of its "result" or "error" goes.
func (c *conn) appendAnswer(to []byte, id rawjson.Value, member string) []byte {
	to = append(to, `{"jsonrpc":"2.0"`...)
	if !id.IsAbsent() {
		to = append(append(to, `,"id":`...), id.Source()...)
	} else if !c.omitsID.Load() {
		to = append(to, `,"id":null`...)
	}
	return append(append(append(to, `,"`...), member...), `":`...)
}

// failure encodes an error. One without a code, as the SDK gives for a request out of turn, is an invalid request.
func (c *conn) failure(id rawjson.Value, err error) []byte {
	const longest = 500 // the SDK quotes whole requests in its messages
	fault, _ := errors.AsType[*jsonrpc.Error](err)
	fault = cmp.Or(fault, &jsonrpc.Error{})
	encoded, _ := json.Marshal(jsonrpc.Error{Code: cmp.Or(fault.Code, jsonrpc.CodeInvalidRequest), Message: fmt.Sprintf("%.*s", longest, err), Data: fault.Data})
	return append(append(c.appendAnswer(nil, id, "error"), encoded...), '}')
}

const maxLine = 64 << 20

var errLongLine = fmt.Errorf("the line is longer than %d MB; send large content in parts, with append_file", maxLine>>20)

// readLine returns the next line, less a BOM and its ending, in memory of its own. The last line needs no
// ending. A line over the limit is read to its end, and then only its beginning is returned, with errLongLine.
func readLine(in *bufio.Reader) ([]byte, error) {
	var parts [][]byte
	for length := 0; ; {
		part, err := in.ReadSlice('\n')
		length += len(part)
		tooLong := length > maxLine+len("\r\n")
		if errors.Is(err, bufio.ErrBufferFull) {
			if tooLong {
				clear(parts[1:])
			} else {
				parts = append(parts, bytes.Clone(part))
			}
			continue
		}
		switch {
		case tooLong:
			return parts[0], errLongLine
		case length == 0:
			return nil, err
		}
		line := bytes.Join(append(parts, part), nil)
		return bytes.TrimPrefix(bytes.TrimRight(line, " \t\r\n"), []byte("\ufeff")), nil
	}
}
