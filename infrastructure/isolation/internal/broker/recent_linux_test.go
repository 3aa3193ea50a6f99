//go:build amd64 || arm64

package broker

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheOldestNotesAreForgotten(t *testing.T) {
	const last = 5*remembered + 7
	var notes recent[int, bool]
	for key := 1; key <= last; key++ {
		notes.put(key, true)
	}
	assert.LessOrEqual(t, len(notes.newer)+len(notes.older), 2*remembered)
	for key := last; key > last-remembered; key-- {
		assert.True(t, notes.get(key), key)
		notes.forget(key)
		assert.False(t, notes.get(key), key)
	}
}
