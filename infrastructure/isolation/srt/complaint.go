//go:build unix

package srt

import (
	"errors"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const maxComplaint = 2 << 10

// firstBytes keeps the start of what a program says about its failure.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxComplaint-len(*b))]...)
	return len(p), nil
}

// notConfined passes on why sandbox-runtime failed. Host paths stay in the cause, which no client sees.
func notConfined(complaint string) error {
	words := strings.Fields(complaint[:min(len(complaint), maxComplaint)])
	for i, word := range words {
		if strings.Contains(word, "/") {
			words[i] = "…"
		}
	}
	return domain.Unavailable.Wrapf(errors.New(complaint), "the command was not run, because sandbox-runtime could not confine it (%s)", strings.Join(words, " "))
}
