package mcpserver

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

const maxParkedCalls = 64

// parkedCalls are the calls of one connection that have answered input_required, and that the client may make again
// with the answers, or never. All that the client gets of one is a random name, so it has nothing to forge.
type parkedCalls struct {
	mu    sync.Mutex
	calls []parkedCall // oldest first
}

// parkedCall has the result so far, so that a command is not run a second time.
type parkedCall struct {
	name        string
	fingerprint [sha256.Size]byte
	call        *Call
	questions   []*guard.Question
	err         error
}

// add parks a call and returns its name. It forgets the oldest if there are too many.
func (p *parkedCalls) add(c *Call, questions []*guard.Question, err error) string {
	parked := parkedCall{rand.Text(), fingerprint(c.request), c, questions, err}
	c.Ctx, c.request, c.raw, c.args = nil, nil, rawjson.Value{}, nil // they may be large, and come again with the answers
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(slices.Delete(p.calls, 0, max(0, len(p.calls)+1-maxParkedCalls)), parked)
	return parked.name
}

// take gives up the call that a request names, if it has the same tool and the same arguments.
func (p *parkedCalls) take(request *mcp.CallToolRequest) (parkedCall, bool) {
	wanted := fingerprint(request)
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.calls, func(parked parkedCall) bool {
		return parked.name == request.Params.RequestState && parked.fingerprint == wanted
	})
	if i < 0 {
		return parkedCall{}, false
	}
	parked := p.calls[i]
	p.calls = slices.Delete(p.calls, i, i+1)
	return parked, true
}

// fingerprint is the same however a client spaces and orders the arguments.
func fingerprint(request *mcp.CallToolRequest) [sha256.Size]byte {
	arguments := []byte(request.Params.Arguments)
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) == nil {
		arguments, _ = json.Marshal(decoded) // it was decoded a moment ago
	}
	return sha256.Sum256(slices.Concat([]byte(request.Params.Name), []byte{0}, arguments))
}
