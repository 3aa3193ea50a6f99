//go:build unix

package srt

import "github.com/mcpsandbox/mcp-sandbox/application/port"

// describe returns what the tier upholds on a system.
func describe(system string, chosen bool) port.Tier {
	tier := port.Tier{Name: TierName, Chosen: chosen, Masks: true, BlankMasks: true, NoBroker: "the " + TierName + " tier has none", Gaps: []string{
		"A masked file cannot be opened: a program that insists on its .env needs MCP_SANDBOX_COMMAND_SECRETS, and git sees a tracked one as changed or unreadable.",
		"Memory and the number of processes are only measured, so a burst can pass a limit before it is stopped.",
		"Restricted Python that gets past its guard rails can start programs, which are confined as it is.",
		"Unix sockets cannot be made, and a command has no controlling terminal.",
		"While a command runs with a network, other programs on this machine can use its proxy to reach the listed hosts.",
	}}
	if system == "darwin" {
		tier.Gaps = append(tier.Gaps,
			"This tier has not been run on a Mac by its authors; only the canaries before the first command have tested it here.",
			"A process that leaves its group can outlive the command or the server. It stays confined, but its later writes count as yours.",
			"There is no private loopback or /tmp: a test server cannot listen, and programs must use TMPDIR.",
			"The system's service for certificates is out of reach, so programs that check TLS with it, as those in Go do, fail.",
			"Commands can list your processes, learn which directories exist, read preferences, and ask the keychain, which answers by its own rules.")
		return tier
	}
	tier.Gaps = append(tier.Gaps,
		"What a command writes to /tmp, or to a directory that it may not see, is kept in memory that no limit counts, and then dropped.",
		"A protected link can be replaced, which is only reverted afterwards.")
	tier.Advice = "On Linux the namespaces tier is stronger and quicker, and has the write broker; MCP_SANDBOX_ISOLATION=auto takes it."
	return tier
}
