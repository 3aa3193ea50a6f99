package domain

import (
	"slices"
	"strings"
)

// The built-in classes of path. Each function judges one folded path alone, not the directories above it.

const dangerousExtensions = "exe com bat cmd ps1 vbs js jar app dmg pkg deb rpm sh bash dll so dylib"

var credentialNames = []string{
	".ssh", ".aws", ".gnupg", ".docker", ".netrc", "_netrc",
	"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk",
}

func isSecret(path RelativePath) bool {
	switch name := path.Name(); name {
	case ".env.example", ".env.sample", ".env.template":
		return false
	default:
		return name == ".env" || strings.HasPrefix(name, ".env.") || slices.Contains(credentialNames, name)
	}
}

// maybeSecret is a quick test that is true of every path with a built-in secret anywhere in it.
func maybeSecret(folded string) bool {
	return strings.HasPrefix(folded, ".") || strings.Contains(folded, "/.") || strings.Contains(folded, "id_") || strings.Contains(folded, "_netrc")
}

var shellNames = []string{
	".gitconfig", ".envrc",
	".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases",
	".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".kshrc", ".cshrc", ".tcshrc", ".login",
}

// isRunByShell matches what a shell or git reads from a home directory, or on entering any directory.
func isRunByShell(path RelativePath) bool {
	name := path.Name()
	return slices.Contains(shellNames, name) || (name == "fish" || name == "git") && path.Parent().Name() == ".config"
}

var toolNames = []string{
	".vscode", ".idea", ".cursor", ".zed", ".windsurf", ".trae", ".devcontainer", ".devcontainer.json",
	".mcp.json", ".claude", ".codex", ".gemini", ".qwen", ".opencode", "opencode.json", "opencode.jsonc",
	".cline", ".roo", ".kilo", ".kilocode", "kilo.json", "kilo.jsonc", ".amazonq", ".continue", ".amp", ".factory", ".augment",
	".aider.conf.yml", "crush.json", ".crush.json", "crushrc", ".crushrc",
	".husky", ".lefthook", ".lefthook-local", ".pre-commit-config.yaml",
}

// isRunByTool matches the project settings in which an editor, an assistant or a manager of git hooks finds commands to run.
func isRunByTool(path RelativePath) bool {
	name := path.Name()
	if slices.Contains(toolNames, name) {
		return true
	}
	if inner, mixed := toolsInMixedFolders[path.Parent().Name()]; mixed {
		return slices.Contains(inner, name)
	}
	stem, format, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	isLefthook := (stem == "lefthook" || stem == "lefthook-local") && slices.Contains([]string{"yml", "yaml", "toml", "json", "jsonc"}, format)
	return isLefthook || strings.HasSuffix(name, ".code-workspace")
}

// toolsInMixedFolders lists what is run in folders that otherwise hold ordinary work.
var toolsInMixedFolders = map[string][]string{
	".github":     {"hooks", "extensions", "copilot", "mcp.json", "lsp.json"},
	".agents":     {"plugins", "hooks.json", "mcp_config.json"},
	".clinerules": {"hooks"},
	".junie":      {"mcp"},
	".kiro":       {"settings", "hooks", "agents"},
	".vs":         {"mcp.json"},
}

// LinkWouldRedirect reports whether a link at path would make the host find protected files somewhere unprotected.
func LinkWouldRedirect(path RelativePath) bool {
	folded := path.Folded()
	_, mixed := toolsInMixedFolders[folded.Name()]
	return mixed || folded.Name() == ".config" || strings.Contains("/"+folded.clean+"/", "/.git/")
}

// IsLitter matches the files that macOS and Windows leave in folders unasked.
func IsLitter(path RelativePath, kind Kind) bool {
	name := strings.ToLower(path.Name())
	return kind == File && (name == ".ds_store" || name == ".localized" || name == "thumbs.db" || strings.HasPrefix(name, "._"))
}

const temporaryPrefix = ".mcp-tmp-"

// Temporary returns a name beside path for the length of one transaction. No door reaches such a name.
func Temporary(path RelativePath, unique string) RelativePath {
	return path.Parent().Child(temporaryPrefix + unique)
}

// IsBookkeeping reports whether path is the quota file or a temporary name, which listings leave out uncounted.
func IsBookkeeping(path RelativePath) bool {
	return IsQuotaFile(path) || strings.HasPrefix(path.Name(), temporaryPrefix)
}
