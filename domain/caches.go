package domain

import "slices"

// cacheTools are the tools whose downloads on the host can be shown to commands, and the files by which a project shows that it uses each.
var cacheTools = [...]struct {
	name  string
	signs []string
}{
	{"go", []string{"go.mod", "go.work"}},
	{"npm", []string{"package-lock.json"}},
	{"pnpm", []string{"pnpm-lock.yaml"}},
	{"yarn", []string{"yarn.lock"}},
	{"cargo", []string{"Cargo.toml"}},
	{"maven", []string{"pom.xml"}},
	{"gradle", []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}},
	{"pip", []string{"requirements.txt", "pyproject.toml", "setup.py"}},
	{"uv", []string{"uv.lock"}},
	{"pre-commit", []string{".pre-commit-config.yaml"}},
	{"browsers", []string{"playwright.config.ts", "playwright.config.js", "cypress.config.ts", "cypress.config.js"}},
}

// CacheTools returns the tools whose downloads on the host can be shown to commands.
func CacheTools() []string { return CacheToolsOf(func(string) bool { return true }) }

// CacheToolsOf returns those that a project uses, by the names that it has at its top.
func CacheToolsOf(has func(name string) bool) (tools []string) {
	for _, tool := range cacheTools {
		if slices.ContainsFunc(tool.signs, has) {
			tools = append(tools, tool.name)
		}
	}
	return tools
}
