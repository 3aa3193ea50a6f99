package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualShowsTheseExamples(t *testing.T) {
	manual, err := os.ReadFile("../../docs/extending.md")
	require.NoError(t, err)
	source, err := os.ReadFile("example_test.go")
	require.NoError(t, err)
	program, err := os.ReadFile("main.go")
	require.NoError(t, err)
	source = append(source, program...)
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(manual, -1)
	require.Len(t, blocks, 2)
	for _, block := range blocks {
		assert.Contains(t, string(source), string(block[1]))
	}
}
