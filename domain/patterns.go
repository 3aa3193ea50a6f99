package domain

import (
	"slices"
	"strings"
)

// Some kernels deny by pattern, and so bind a file that does not exist yet. They know no exceptions, so they get only
// the patterns whose every match the policy denies. The rest of it is upheld path by path, as everywhere.

// SecretNames returns gitignore patterns of names that no command may read, wherever they lie or, after a slash, at the top.
func (p *Policy) SecretNames() []string {
	if len(p.rules.CommandSecrets) > 0 {
		return nil
	}
	return certainNames(p.rules.Secrets, credentialNames, []string{".env", ".env.local", ".env.*.local"})
}

// ProtectedNames is SecretNames for what no command may write. git's files are not among them, since git init makes those.
func (p *Policy) ProtectedNames() []string {
	return certainNames(p.rules.Protected, shellNames, toolNames)
}

// certainNames joins the owner's patterns and the built-in ones. Installed packages may hold those that are given as atTop.
func certainNames(owners, anywhere, atTop []string) []string {
	if slices.ContainsFunc(owners, func(pattern string) bool { return strings.HasPrefix(pattern, "!") }) {
		return nil
	}
	names := slices.Clone(anywhere)
	for _, name := range atTop {
		names = append(names, "/"+name)
	}
	for _, pattern := range owners {
		name := strings.TrimSuffix(strings.TrimPrefix(pattern, "/"), "/")
		// Classes, escapes, comments and ** mean other things in other dialects.
		if name != "" && !strings.ContainsAny(name, `/[]\#`) && !strings.Contains(name, "**") {
			names = append(names, pattern)
		}
	}
	return names
}
