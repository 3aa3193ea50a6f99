package stdio

import (
	"bufio"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABadLineCostsOneReply(t *testing.T) {
	p := connect(t)
	for _, c := range []struct{ line, id, code string }{
		{`{bad`, "null", "-32700"},
		{ping(1) + ping(2), "null", "-32700"},
		{"\xff\xfe{\x00", "null", "-32700"},
		{strings.Repeat("[", 1<<20), "null", "-32700"},
		{call(7, "echo", strings.Repeat("[", 600)+strings.Repeat("]", 600)), "7", "-32700"},
		{call(`"big"`, "echo", `{"text":"`+strings.Repeat("x", maxLine)+`"}`), `"big"`, "-32600"},
		{`42`, "null", "-32600"},
		{`[]`, "null", "-32600"},
		{"[" + strings.Repeat("1,", maxBatch) + "1]", "null", "-32600"},
		{`{"id":1,"method":"ping"}`, "1", "-32600"},
		{`{"jsonrpc":"2.0","id":1,"method":5}`, "1", "-32600"},
		{ping("{}"), "null", "-32600"},
		{ping("null"), "null", "-32600"},
		{`{"jsonrpc":"2.0","id":1,"method":"nope"}`, "1", "-32601"},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`, "1", "-32602"},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":[1]}`, "1", "-32602"},
		{call(1, "no_such_tool", "{}"), "1", "-32602"},
		{initialize("2025-06-18"), "0", "-32600"},
		{call(1, "panic", "{}"), "1", "-32603"},
		{call(1, "panic_early", "{}"), "1", "-32603"},
	} {
		p.send(c.line)
		answer := p.receive()
		assert.Equal(t, []string{c.id, c.code}, []string{string(answer.Get("id").Source()), string(answer.Get("error").Get("code").Source())}, "%.80s", c.line)
		assert.NotContains(t, string(answer.Source()), "/host/path")
		p.send(call(99, "sleep", "{}"))
		assert.Equal(t, "99", string(p.receive().Get("id").Source()))
	}
	assert.Empty(t, p.rest())
}

func TestUntidyLinesAreServed(t *testing.T) {
	p := connect(t)
	p.send("\ufeff"+ping(1), ping(2)+"\r", "", "  \r", " "+ping(3)+" \t",
		`{"jsonrpc":"2.0","id":4,"result":{}}`, `{"jsonrpc":"2.0","method":"unheard/of"}`, cancellation(`{}`), ping("9007199254740993"))
	_, err := io.WriteString(p.input, call(`"no newline"`, "echo", "null"))
	require.NoError(t, err)
	assert.Equal(t, []string{"1", "2", "3", "9007199254740993", `"no newline"`}, p.rest())
}

func TestABatchIsAnsweredAsOne(t *testing.T) {
	p := connect(t)
	p.send("["+cancellation(5)+"]", "["+call(1, "sleep", "{}")+","+cancellation(5)+",7,"+ping(2)+"]")
	var ids []string
	for answer := range p.receive().Elements() {
		ids = append(ids, string(answer.Get("id").Source()))
	}
	assert.ElementsMatch(t, []string{"1", "null", "2"}, ids)
	assert.Empty(t, p.rest())
}

func TestVersionsWithAHandshake(t *testing.T) {
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		p := dial(t).listen()
		p.send(call(1, "echo", "{}"))
		assert.Equal(t, "-32600", string(p.receive().Get("error").Get("code").Source()), "a call before the handshake")
		p.send(initialize(version), call(2, "echo", `{"text":"a\n\"é"}`))
		assert.Equal(t, version, p.receive().Get("result").Get("protocolVersion").Name())
		assert.JSONEq(t, `{"content":[{"type":"text","text":"a\n\"é"},{"type":"text","text":"echoed"}],"_meta":{"n":1}}`, string(p.receive().Get("result").Source()))
	}
}

func TestTheVersionWithoutAHandshake(t *testing.T) {
	p := dial(t).listen()
	ask := func(method, params, version string) {
		p.send(`{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + params + `,"_meta":{"io.modelcontextprotocol/protocolVersion":"` +
			version + `","io.modelcontextprotocol/clientCapabilities":{}}}}`)
	}
	for range 2 {
		ask("tools/call", `"name":"echo"`, "2026-07-28")
		assert.JSONEq(t, `{"content":[{"type":"text","text":""},{"type":"text","text":"echoed"}],"resultType":"complete",
			"_meta":{"n":1,"io.modelcontextprotocol/serverInfo":{"name":"test","version":"1"}}}`, string(p.receive().Get("result").Source()))
	}
	ask("tools/call", `"name":"echo"`, "2099-01-01")
	assert.Contains(t, string(p.receive().Get("error").Get("data").Source()), "2026-07-28")
	ask("subscriptions/listen", `"notifications":{"toolsListChanged":true,"resourceSubscriptions":["file:///a"]}`, "2026-07-28")
	assert.Equal(t, "notifications/subscriptions/acknowledged", p.receive().Get("method").Name())
	assert.Equal(t, []string{"1"}, p.rest())
}

func TestConflictingCallsKeepTheirOrderAndOthersPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t)
		p.send(call(1, "sleep", `{"for":"50s"}`), call(2, "sleep", `{"for":"40s"}`), call(3, "sleep", "{}"), ping(4), call(1, "echo", "{}"), call(5, "echo", "{}"))
		assert.Equal(t, []string{"4", "1", "5", "1", "2", "3"}, p.rest(), "the first 1 refuses an id that is in use")
	})
}

func TestCancellationStopsTheWorkAndItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := connect(t), time.Now()
		p.send(call(`"a"`, "sleep", `{"for":"50s"}`), call(2, "sleep", `{"for":"50s"}`), call(3, "sleep", "{}"), cancellation(2), cancellation(`"\u0061"`))
		assert.Equal(t, []string{"3"}, p.rest())
		assert.Zero(t, time.Since(began))
	})
}

func TestLongWorkReportsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t)
		p.send(call(1, "sleep", `{"for":"1200ms"},"_meta":{"progressToken":"t"}`))
		assert.JSONEq(t, `{"progressToken":"t","progress":0.5,"message":"sleeping"}`, string(p.receive().Get("params").Source()))
		assert.JSONEq(t, `{"progressToken":"t","progress":1,"message":"sleeping"}`, string(p.receive().Get("params").Source()))
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"1"}, p.rest())
	})
}

func TestShutdownAnswersWhatItCancels(t *testing.T) {
	for name, end := range map[string]func(*peer){
		"a call that outlasts EOF": func(p *peer) { _ = p.input.Close() },
		"a signal":                 func(p *peer) { p.cancel() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := connect(t)
				p.send(call(1, "sleep", `{"for":"10h"}`))
				synctest.Wait()
				end(p)
				assert.Contains(t, string(p.receive().Source()), "cancelled")
				assert.NoError(t, <-p.served)
			})
		})
	}
}

func TestServingEndsWhenTheClientStopsReading(t *testing.T) {
	p := connect(t)
	p.send(call(1, "sleep", `{"for":"10h"}`))
	require.NoError(t, p.output.Close())
	p.send(ping(2))
	assert.NoError(t, <-p.served)
}

func TestAFloodIsHeldBackAndThenServedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t)
		var sent atomic.Int64
		want := make([]string, queueLimits.Calls+100)
		go func() {
			for i := range want {
				want[i] = strconv.Itoa(i)
				p.send(call(i, "sleep", `{"for":"1s"}`))
				sent.Add(1)
			}
		}()
		synctest.Wait()
		assert.EqualValues(t, queueLimits.Calls+1, sent.Load())
		time.Sleep(time.Hour)
		assert.Equal(t, want, p.rest())
	})
}

func TestMediaIsItsOwnKindOfBlock(t *testing.T) {
	p := connect(t)
	p.send(call(1, "sound", "{}"))
	encoded := p.receive().Get("result")
	assert.JSONEq(t, `{"content":[{"type":"audio","mimeType":"audio/wav","data":"YWJj"}]}`, string(encoded.Source()))
}

func FuzzAnyLineLeavesTheConnectionServing(f *testing.F) {
	for _, seed := range []string{"{bad", ping(1), call(1, "echo", `{"text":"\ud800"}`), "[" + ping(`"a"`) + ",[]]", cancellation(1), initialize("x")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		synctest.Test(t, func(t *testing.T) {
			p := connect(t)
			p.send(line, ping(`"still there"`))
			assert.True(t, slices.Contains(p.rest(), `"still there"`))
		})
	})
}

func BenchmarkEcho(b *testing.B) {
	for name, size := range map[string]int{"4KB": 4 << 10, "1MB": 1 << 20} {
		b.Run(name, func(b *testing.B) {
			p := dial(b)
			answers := bufio.NewReaderSize(p.output, 2<<20)
			line := []byte(call(1, "echo", `{"text":"`+strings.Repeat(`a line of \"source\" code, more or less, and so on and so forth;\n`, size/64)+`"}`) + "\n")
			p.send(initialize("2025-06-18"))
			_, _ = answers.ReadSlice('\n')
			b.ReportAllocs()
			for b.Loop() {
				_, _ = p.input.Write(line)
				_, _ = answers.ReadSlice('\n')
			}
		})
	}
}

func TestTheAnswersThatBatchesHoldAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t)
		var calls []string
		for id := range maxBatch {
			calls = append(calls, call(id, "large", "{}"))
		}
		p.send("[" + strings.Join(calls, ",") + "]")
		answers := p.receive()
		assert.Less(t, len(answers.Source()), maxBatched+1<<20)
		ids := map[string]bool{}
		for answer := range answers.Elements() {
			ids[string(answer.Get("id").Source())] = true
		}
		assert.Len(t, ids, maxBatch)

		synctest.Wait()
		p.send("[" + calls[0] + "]")
		assert.Greater(t, len(p.receive().Source()), 1<<20, "the room is given back")
	})
}
