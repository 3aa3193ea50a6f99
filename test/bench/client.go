//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

type object = map[string]any

type reply struct {
	ID     int
	Error  json.RawMessage
	Result struct {
		IsError bool
		Content []struct{ Text string }
		Meta    facts `json:"_meta"`
	}
}

type facts struct {
	ChangeID     int `json:"change_id"`
	ExitCode     int `json:"exit_code"`
	JobID        int `json:"job_id"`
	OmittedBytes int `json:"omitted_bytes"`
	Route        string
	Running      bool
	Next         json.RawMessage
}

// An answer is a successful result, and the time from the request's first byte to the reply's last.
type answer struct {
	facts
	text string
	took time.Duration
}

// handshake returns the moment at which the list of tools arrived.
func (s *server) handshake() time.Time {
	s.send([]byte(`{"jsonrpc":"2.0","id":-2,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}` + "\n"))
	s.receive()
	s.send([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":-1,"method":"tools/list"}` + "\n"))
	tools := s.receive()
	listed := time.Now()
	expect(bytes.Contains(tools, []byte(`"write_file"`)), "tools/list gave %.300s", tools)
	return listed
}

func (s *server) call(tool string, arguments object) answer {
	s.lastID++
	request := encodeCall(s.lastID, tool, arguments)
	began := time.Now()
	s.send(request)
	line := s.receive()
	took := time.Since(began)
	id, a := decodeReply(line)
	expect(id == s.lastID, "call %d got the reply to %d", s.lastID, id)
	a.took = took
	return a
}

// A step is one call, and the check of its answer.
type step struct {
	tool      string
	arguments object
	verify    func(answer)
}

// calling is the trial that makes a step's call and checks the answer.
func (s *server) calling(st step) trial {
	return func() time.Duration {
		a := s.call(st.tool, st.arguments)
		st.verify(a)
		return a.took
	}
}

// pipeline makes count calls, with width of them in flight.
func (s *server) pipeline(count, width int, stepAt func(i int) step) {
	// Requests are written apart from the reading, or full pipes could block both sides.
	requests := make(chan []byte, width)
	defer close(requests)
	go func() {
		for request := range requests {
			_, _ = s.in.Write(request) // a dead server fails the read
		}
	}()
	waiting := map[int]func(answer){}
	for sent := 0; sent < count || len(waiting) > 0; {
		for ; sent < count && len(waiting) < width; sent++ {
			next := stepAt(sent)
			s.lastID++
			waiting[s.lastID] = next.verify
			requests <- encodeCall(s.lastID, next.tool, next.arguments)
		}
		id, a := decodeReply(s.receive())
		expect(waiting[id] != nil, "no call waits for reply %d", id)
		waiting[id](a)
		delete(waiting, id)
	}
}

func (s *server) send(lines []byte) { must(s.in.Write(lines)) }

// receive returns the next line, which is valid until the one after.
func (s *server) receive() []byte {
	line, err := s.replies.ReadSlice('\n')
	if err != nil {
		log, _ := os.ReadFile(s.log)
		check(fmt.Errorf("no reply: %w; the server's log has: %.3000s", err, log))
	}
	return line
}

func encodeCall(id int, tool string, arguments object) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", id, tool, must(json.Marshal(arguments)))
}

func decodeReply(line []byte) (id int, a answer) {
	r := decode[reply](line)
	expect(r.Error == nil && !r.Result.IsError && len(r.Result.Content) > 0, "the call failed: %.1000s", line)
	return r.ID, answer{facts: r.Result.Meta, text: r.Result.Content[0].Text}
}

func decode[T any](data []byte) (value T) {
	check(json.Unmarshal(data, &value))
	return value
}
