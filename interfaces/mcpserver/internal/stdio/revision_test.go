package stdio

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

func stateless(method, version string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"` +
		version + `","io.modelcontextprotocol/clientCapabilities":{}}}}`
}

func TestInitializeWorksAfterDiscovery(t *testing.T) {
	p := dial(t).listen()
	p.send(stateless("server/discover", "2026-07-28"), initialize("2025-06-18"), stateless("server/discover", "2026-07-28"), call(2, "sleep", "{}"))
	assert.Contains(t, string(p.receive().Get("result").Get("supportedVersions").Source()), "2026-07-28")
	assert.Equal(t, "2025-06-18", p.receive().Get("result").Get("protocolVersion").Name())
	p.receive()
	assert.JSONEq(t, `{"content":[{"type":"text","text":"awake"}]}`, string(p.receive().Get("result").Source()), "neither discovery changes the revision")
}

func TestRepliesFollowTheRevisionThatWasOfferedNotTheOneAskedFor(t *testing.T) {
	p := dial(t).listen()
	p.send(initialize("2099-01-01"), call(1, "ask", "{}"))
	assert.Equal(t, "2025-11-25", p.receive().Get("result").Get("protocolVersion").Name())
	assert.Equal(t, "elicitation/create", p.receive().Get("method").Name())
}

func TestAnUnreadableLineHasTheIDThatTheRevisionAllows(t *testing.T) {
	for first, id := range map[string]string{
		ping(1): "null", initialize("2024-11-05"): "null", initialize("2025-06-18"): "null",
		initialize("2025-11-25"): "", stateless("server/discover", "2026-07-28"): "",
	} {
		p := dial(t).listen()
		p.send(first, "{bad", ping("null"))
		p.receive()
		for range 2 {
			answer := p.receive()
			assert.Equal(t, id, string(answer.Get("id").Source()), first)
			assert.False(t, answer.Get("error").IsAbsent())
		}
	}
}

func TestAnUnknownRevisionGetsItsOwnCode(t *testing.T) {
	p := dial(t).listen()
	for _, version := range []string{"1999-01-01", "2026-01-01", "2099-01-01", "1.0", ""} {
		for _, method := range []string{"server/discover", "tools/list", "tools/call"} {
			p.send(stateless(method, version))
			fault := p.receive().Get("error")
			assert.Equal(t, "-32022", string(fault.Get("code").Source()), version)
			assert.Equal(t, version, fault.Get("data").Get("requested").Name())
			assert.Contains(t, string(fault.Get("data").Get("supported").Source()), "2026-07-28")
		}
	}
}

func answerTo(question rawjson.Value) string {
	return `{"jsonrpc":"2.0","id":` + string(question.Get("id").Source()) + `,"result":{"action":"decline"}}`
}

func TestACallThatAsksHoldsUpNoOtherAndThenWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t)
		p.send(call(1, "ask", "{}"), call(2, "sleep", "{}"), call(3, "sleep", `{"for":"1s"}`))
		var question rawjson.Value
		for range 2 {
			if line := p.receive(); !line.Get("method").IsAbsent() {
				question = line
			} else {
				assert.Equal(t, "2", string(line.Get("id").Source()))
			}
		}
		p.send(answerTo(question))
		assert.Equal(t, "3", string(p.receive().Get("id").Source()))
		assert.JSONEq(t, `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"decline"}]}}`, string(p.receive().Source()))
	})
}

func TestAnAnswerGetsThroughAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t)
		p.send(call(`"asks"`, "ask", "{}"))
		question := p.receive()
		for i := range queueLimits.Calls + 100 {
			p.send(call(i, "sleep", `{"for":"1ms"}`))
		}
		p.send(answerTo(question))
		assert.Contains(t, p.rest(), `"asks"`)
	})
}

func TestQuestionsAreBoundedAndEndWithTheInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := connect(t), time.Now()
		for i := range maxQuestions {
			p.send(call(strconv.Quote(strconv.Itoa(i)), "ask", "{}"))
			require.Equal(t, "elicitation/create", p.receive().Get("method").Name())
		}
		p.send(call(1, "ask", "{}"))
		assert.Contains(t, p.receive().Get("error").Get("message").Name(), "which is the limit")
		assert.Subset(t, p.rest(), []string{`"0"`, `"63"`})
		assert.Zero(t, time.Since(began))
	})
}

func TestAPingPassesWhenEveryPlaceIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t)
		for i := range queueLimits.Quick {
			p.send(call(i, "doze", `{"for":"1s"}`))
		}
		p.send(ping(99))
		assert.Equal(t, "99", p.rest()[0])
	})
}

func TestPayloadsAndIDsComeBackExactly(t *testing.T) {
	p := connect(t)
	for _, size := range []int{0, minLifted - 1, minLifted, 1 << 20} {
		for _, id := range []string{"1.5", "1e3", "-7", `"\u0061"`, "9007199254740993"} {
			sent := strings.Repeat("é\"\n<", size)[:size/5*5]
			p.send(call(id, "echo", `{"text":`+string(rawjson.Quote(sent))+`}`))
			answer := p.receive()
			assert.Equal(t, id, string(answer.Get("id").Source()))
			for block := range answer.Get("result").Get("content").Elements() {
				assert.True(t, block.Get("text").Name() == sent)
				break
			}
		}
	}
}

func TestAResponseThatLooksLikeARequestIsIgnored(t *testing.T) {
	p := connect(t)
	p.send(`{"jsonrpc":"2.0","id":1,"method":"","result":{}}`, ping(2))
	assert.Equal(t, []string{"2"}, p.rest())
}

func TestAProgressTokenComesBackExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t)
		p.send(call(1, "sleep", `{"for":"600ms"},"_meta":{"progressToken":9007199254740993}`), call(2, "sleep", `{"for":"600ms"},"_meta":{"progressToken":{}}`))
		assert.Equal(t, "9007199254740993", string(p.receive().Get("params").Get("progressToken").Source()))
		assert.Equal(t, []string{"1", "2"}, p.rest())
	})
}
