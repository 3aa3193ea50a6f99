package wording

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestEveryRuleRemedyAndNoticeHasWords(t *testing.T) {
	for rule := domain.PrivateRule; rule <= domain.QuotaRule; rule++ {
		assert.NotEmpty(t, ruleAdvice[rule], rule)
	}
	for remedy := domain.UseProjectProfile; remedy <= domain.RestartServer; remedy++ {
		assert.NotEmpty(t, remedyAdvice[remedy], remedy)
	}
	sentences := map[string]bool{"": true}
	for kind := domain.RevertedBreaches; kind <= domain.SetAsideAs; kind++ {
		sentence := notice(domain.Notice{Kind: kind, Warning: domain.Warning{Message: "a warning"}, Err: domain.Timeout.Errorf("too late")})
		assert.False(t, sentences[sentence], kind)
		sentences[sentence] = true
	}
}

func TestAdviceIsGivenOnceAndKeepsTheCause(t *testing.T) {
	refusal := domain.NewQuota(1).Check(0, 2)
	advised := Error(Error(domain.Rephrase(refusal, "no room")))
	assert.EqualError(t, advised, "quota_exceeded: no room; delete something, or raise MCP_SANDBOX_QUOTA")
	assert.Equal(t, domain.QuotaRule, domain.Explain(advised).Rule)
	_, hasFigures := errors.AsType[*domain.QuotaError](advised)
	assert.True(t, hasFigures)
	assert.NoError(t, Error(nil))
}

func TestALongListIsCut(t *testing.T) {
	hosts := domain.Notice{Kind: domain.HostsRefused, Names: []string{"a\n", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"}}
	assert.Regexp(t, `^The network refused "a\\n", .* "j" and 2 more; MCP_SANDBOX_ALLOWED_DOMAINS`, notice(hosts))
}

func TestAPageHoldsNothingBeforeItsStartOrAfterItsEnd(t *testing.T) {
	lines := strings.Repeat("123456789\n", 1000)
	page := page{skip: 1000*len(lines) + 3, maxBytes: 25}
	for page.add(lines) {
		assert.Empty(t, page.text)
	}
	assert.Equal(t, "456789\n123456789\n", string(page.text))
	assert.Less(t, cap(page.text), 100)
}
