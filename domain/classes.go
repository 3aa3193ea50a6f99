package domain

import "strings"

// The built-in classes of path. Each function judges one folded path alone, not the directories above it.

const dangerousExtensions = "exe com bat cmd ps1 vbs js jar app dmg pkg deb rpm sh bash dll so dylib"

func isSecret(path RelativePath, _ Kind) bool {
	switch name := path.Name(); name {
	case ".env", ".ssh", ".aws", ".gnupg", ".docker", ".netrc", "_netrc",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk":
		return true
	case ".env.example", ".env.sample", ".env.template":
		return false
	default:
		return strings.HasPrefix(name, ".env.")
	}
}

// maybeSecret is a quick test that is true of every path with a built-in secret anywhere in it.
func maybeSecret(folded string) bool {
	return strings.HasPrefix(folded, ".") || strings.Contains(folded, "/.") || strings.Contains(folded, "id_") || strings.Contains(folded, "_netrc")
}

func isExecutedByHost(path RelativePath, kind Kind) bool {
	if kind == Link && LinkWouldRedirect(path) {
		return true
	}
	switch path.Name() {
	case ".gitconfig", ".envrc", ".mcp.json", ".claude", ".cursor", ".vscode", ".idea",
		".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".kshrc", ".cshrc", ".tcshrc", ".login":
		return true
	case "fish", "git":
		return path.Parent().Name() == ".config"
	case ".git":
		return kind == File // it points git at another directory's hooks
	case "head":
		return kind != Directory && path.Parent().IsRoot() // it makes git take the root for a bare repository, and obey its "config"
	case "hooks", "config", "config.worktree", "commondir":
		return isGitDir(path.Parent())
	}
	return false
}

// LinkWouldRedirect reports whether a link at path would make the host find protected files somewhere unprotected.
func LinkWouldRedirect(path RelativePath) bool {
	folded := "/" + fold(path.clean) + "/"
	return strings.Contains(folded, "/.git/") || strings.HasSuffix(folded, "/.config/")
}

// isGitDir reports whether git keeps a repository's settings in dir: .git, or the directory of a
// submodule or work tree inside it.
func isGitDir(dir RelativePath) bool {
	if dir.Name() == ".git" {
		return true
	}
	path := "/" + dir.clean + "/"
	if !strings.Contains(path, "/.git/modules/") && !strings.Contains(path, "/.git/worktrees/") {
		return false
	}
	// A branch or tag may be called "config".
	return !strings.Contains(path, "/refs/heads/") && !strings.Contains(path, "/refs/remotes/") && !strings.Contains(path, "/refs/tags/")
}

// IsGitConfig reports whether path is a repository's settings file, whose harmless keys a command may set.
func IsGitConfig(path RelativePath) bool {
	folded := RelativePath{fold(path.clean)}
	return folded.Name() == "config" && isGitDir(folded.Parent())
}

// IsGitHook reports whether path is a repository's hooks directory or lies in one.
func IsGitHook(path RelativePath) bool {
	for step := range (RelativePath{fold(path.clean)}).Descent() {
		if step.Name() == "hooks" && isGitDir(step.Parent()) {
			return true
		}
	}
	return false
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
