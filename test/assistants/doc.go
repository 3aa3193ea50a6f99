// Package assistants tests the built binary with the real Claude Code, Codex, Gemini CLI and OpenCode. Each runs with an
// empty home and environment, in a network namespace that has only loopback, against a scripted model there.
//
//	test/assistants/install /var/tmp/assistants
//	MCP_TEST_ASSISTANTS=/var/tmp/assistants go test ./test/assistants
package assistants
