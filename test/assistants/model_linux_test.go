package assistants

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

// step is a call that the scripted model makes.
type step struct {
	tool  string
	input object
	then  func(result string) // checks what the assistant told the model, before the next step
}

// dialect is one vendor's model API.
type dialect struct {
	path    string                           // what the address of a request for a turn holds
	results func(request object) []string    // the results of the calls so far
	call    func(id string, s step) []object // the events of a turn that makes a call
	end     func() []object                  // those of a turn that only says "done"
}

// model answers each turn with the next step.
type model struct {
	*httptest.Server
	api   dialect
	steps []step

	mu       sync.Mutex
	answered int
	heard    strings.Builder // every request
}

func newModel(t *testing.T, api dialect, steps []step) *model {
	m := &model{api: api, steps: steps}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request object
	if !strings.HasSuffix(r.URL.Path, m.api.path) || json.Unmarshal(body, &request) != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range m.turn(request, body) {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", marshal(event))
	}
}

func (m *model) turn(request object, body []byte) []object {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.heard.Write(body)
	if len(list(request["tools"])) == 0 { // a request on the side, as for a title
		return m.api.end()
	}
	results := m.api.results(request)
	for ; m.answered < min(len(results), len(m.steps)); m.answered++ {
		m.steps[m.answered].then(results[m.answered])
	}
	if len(results) >= len(m.steps) {
		return m.api.end()
	}
	return m.api.call(fmt.Sprintf("call_%d", len(results)), m.steps[len(results)])
}

func marshal(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// list returns the objects in a JSON array.
func list(value any) (objects []object) {
	items, _ := value.([]any)
	for _, item := range items {
		if one, ok := item.(object); ok {
			objects = append(objects, one)
		}
	}
	return objects
}

// textOf returns a content that is a string, or a list of blocks.
func textOf(content any) string {
	text, _ := content.(string)
	for _, block := range list(content) {
		text += fmt.Sprintln(block["text"])
	}
	return text
}
