package stdio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

// standIn is the one tool that the SDK knows. It does nothing: calling it asks the SDK whether a call may be made.
const standIn = "stand_in"

// sdk is the mcp.Connection behind which the SDK's server sits. It is asked one thing at a time.
type sdk struct {
	requests  chan jsonrpc.Message
	responses chan *jsonrpc.Response
	notices   func(message []byte)
	closed    chan struct{}
	closing   sync.Once
}

func connectSDK(server *mcp.Server, notices func([]byte), log zerolog.Logger) (*sdk, error) {
	server.AddTool(&mcp.Tool{Name: standIn, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
			var fault *jsonrpc.Error
			defer func() {
				if fault != nil {
					err = fault
				}
			}()
			defer recoverAs(&fault, log)
			return next(ctx, method, request)
		}
	})
	s := &sdk{requests: make(chan jsonrpc.Message), responses: make(chan *jsonrpc.Response, 1), notices: notices, closed: make(chan struct{})}
	_, err := server.Connect(context.Background(), s, nil)
	return s, err
}

func (s *sdk) Connect(context.Context) (mcp.Connection, error) { return s, nil }

func (s *sdk) SessionID() string { return "" }

func (s *sdk) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case request := <-s.requests:
		return request, nil
	case <-s.closed:
		return nil, io.EOF
	}
}

func (s *sdk) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		s.responses <- response
		return nil
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err == nil {
		s.notices(line)
	}
	return err
}

func (s *sdk) Close() error {
	s.closing.Do(func() { close(s.closed) })
	return nil
}

func (s *sdk) send(request *jsonrpc.Request) {
	select {
	case s.requests <- request:
	case <-s.closed:
	}
}

func (s *sdk) notify(r request) {
	s.send(&jsonrpc.Request{Method: r.method, Params: json.RawMessage(r.params)})
}

// ask waits for the SDK's answer. No request keeps it long: the server offers nothing to subscribe to.
func (s *sdk) ask(r request) (rawjson.Value, *jsonrpc.Error) {
	id, _ := jsonrpc.MakeID(r.id.Name())
	if number, err := strconv.ParseFloat(string(r.id), 64); err == nil {
		id, _ = jsonrpc.MakeID(number)
	}
	s.send(&jsonrpc.Request{ID: id, Method: r.method, Params: json.RawMessage(r.params)})
	select {
	case <-s.closed:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the server is shutting down"}
	case response := <-s.responses:
		if response.Error == nil {
			return rawjson.Value(response.Result), nil
		}
		fault := jsonrpc.Error{}
		if coded, ok := errors.AsType[*jsonrpc.Error](response.Error); ok {
			fault = *coded
		}
		// The SDK gives no code to a request that comes out of turn.
		fault.Code, fault.Message = cmp.Or(fault.Code, jsonrpc.CodeInvalidRequest), response.Error.Error()
		return nil, &fault
	}
}

// answer returns the SDK's answer, under the id exactly as the client wrote it.
func (s *sdk) answer(r request) []byte {
	result, fault := s.ask(r)
	if fault != nil {
		return failure(r.id, fault)
	}
	return append(append(appendAnswer(nil, r.id, "result"), result...), '}')
}

// envelope is the SDK's leave to call tools under one protocol, and what that protocol adds to each result.
type envelope struct {
	question string
	members  []Fact
	meta     []Fact
}

// vet asks the SDK whether a tool call with this _meta may be made. A client's calls all ask the same,
// and a yes stays a yes, so the last envelope is used again where it fits.
func (s *sdk) vet(meta rawjson.Value, last envelope) (envelope, *jsonrpc.Error) {
	question := append(make([]byte, 0, 512), `{"name":"`+standIn+`","_meta":{"":0`...)
	for key, value := range meta.Members() {
		if key == mcp.MetaKeyProtocolVersion || key == mcp.MetaKeyClientInfo || key == mcp.MetaKeyClientCapabilities {
			question = appendFacts(question, []Fact{{key, value}})
		}
	}
	if question = append(question, "}}"...); string(question) == last.question {
		return last, nil
	}
	result, fault := s.ask(request{method: "tools/call", params: question})
	if fault != nil {
		return last, fault
	}
	fresh := envelope{question: string(question)}
	for key, value := range result.Members() {
		if key != "content" && key != "_meta" {
			fresh.members = append(fresh.members, Fact{key, value})
		}
	}
	for key, value := range result.Get("_meta").Members() {
		fresh.meta = append(fresh.meta, Fact{key, value})
	}
	return fresh, nil
}
