// Package srt confines processes with sandbox-runtime, a program from npm that drives Seatbelt on macOS and
// bubblewrap on Linux. Its library stays loaded in a Node process, which turns the settings of each launch into a
// command line. The server runs that line itself, so the streams and the life of a command never depend on Node.
package srt

import "github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation"

// TierName is what the settings call this tier.
const TierName = "sandbox-runtime"

// Options are an Isolator's settings.
type Options struct {
	isolation.Options

	Program string // the name or path of sandbox-runtime's command; empty looks for srt on PATH

	// Patterns in gitignore's syntax, without a directory, for what the root may hold later. Only macOS can apply them.
	SecretNames, ProtectedNames []string
}
