package config

import (
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
)

func invalid(format string, args ...any) error {
	return infrastructure.InvalidConfig.Errorf(format, args...)
}

// quote makes a user's text safe to show, and short.
func quote(text string) string {
	const most = 200
	if len(text) > most {
		return strconv.Quote(text[:most]) + "..."
	}
	return strconv.Quote(text)
}

// suggest returns "; did you mean …?" or, if nothing is near, the fallback.
func suggest(word string, candidates []string, fallback string) string {
	if near := domain.Nearest(word, candidates); len(near) > 0 {
		return "; did you mean " + strings.Join(near, " or ") + "?"
	}
	return fallback
}
