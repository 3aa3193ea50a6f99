package text_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

func TestABudgetCountsBytesLinesAndEscapes(t *testing.T) {
	for _, c := range []struct {
		budget            text.Budget
		whole, head, tail string
	}{
		{text.Budget{Bytes: 9}, "a\nb\nc", "a\nb\nc", "a\nb\nc"},
		{text.Budget{Bytes: 4}, "é€é", "é", "é"},
		{text.Budget{Bytes: 9, Lines: 2}, "a\nb\nc\nd", "a\nb\n", "\nc\nd"},
		{text.Budget{Bytes: 5}, "a\xff\xffb", "a\xff\xffb", "a\xff\xffb"},
		{text.Budget{Bytes: 5, Escapes: true}, "a\xff\xffb", "a\xff", "\xffb"},
	} {
		assert.Equal(t, c.head, c.budget.Head(c.whole))
		assert.Equal(t, c.tail, c.budget.Tail(c.whole))
		assert.Equal(t, c.head == c.whole, c.budget.Holds(c.whole))
	}
	assert.Equal(t, 10, text.Budget{Escapes: true}.Cost("a\xff\xffb"))
	assert.Equal(t, text.Budget{Bytes: 0, Lines: 1}, text.Budget{Bytes: 5, Lines: 5}.Less(9, 9), "a spent limit is not lifted")
}
