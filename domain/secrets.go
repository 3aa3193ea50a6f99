package domain

import (
	"bytes"
	"slices"
	"strings"
)

// IsDotenv reports whether path has the name of a file from which programs load their variables.
func IsDotenv(path RelativePath) bool {
	name := fold(path.Name())
	return name == ".env" || strings.HasPrefix(name, ".env.")
}

// OpensToCommands reports whether path is a secret that the owner lets commands read, or a directory on the way to one.
// It stays a secret for every other door, and for writing.
func (p *Policy) OpensToCommands(path RelativePath, kind Kind) bool {
	if p.commandSecrets == nil || p.denyByName(path, kind) != SecretRule || !p.isListedReadable(path, kind) && p.Enforces(ReadDirsRule) {
		return false
	}
	folded := fold(path.clean)
	return matchesDescent(folded, kind, p.commandSecrets, func(RelativePath, Kind) bool { return false }) ||
		kind == Directory && p.leadsToCommandSecret(folded)
}

func (p *Policy) leadsToCommandSecret(folded string) bool {
	for _, pattern := range p.rules.CommandSecrets {
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(fold(pattern), "/"), folded+"/"); ok && rest != "" {
			return true
		}
	}
	return false
}

// IsSecret reports whether a file is classed as a secret, whatever else keeps it from being read.
func (p *Policy) IsSecret(path RelativePath) bool { return p.isSecret(path, fold(path.clean), File) }

// StandInTitle is the first line of what commands read in place of a dotenv file.
const StandInTitle = "# This is a stand-in. The real file holds secrets, and mcp-sandbox keeps it from commands."

// IsMadeFromStandIn reports whether content still has either end of the first line of a stand-in.
func IsMadeFromStandIn(content []byte) bool {
	return slices.ContainsFunc([]string{"# This is a stand-in.", "keeps it from commands."}, func(part string) bool {
		return bytes.Contains(content, []byte(part))
	})
}
