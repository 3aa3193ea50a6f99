// Package test drives the built binary as its users do: over MCP and from the command line.
package test

import (
	"testing"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
