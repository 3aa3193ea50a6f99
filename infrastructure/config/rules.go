package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
)

// Limits returns the bounds on one call.
func (c Config) Limits() domain.Limits {
	return domain.Limits{MaxOutput: int(c.MaxOutput), Timeout: c.Timeout, MaxTimeout: c.MaxTimeout, RunsPerMinute: c.RateLimit}
}

// PythonRules returns what Python code may do.
func (c Config) PythonRules() domain.PythonRules {
	return domain.PythonRules{
		AllowedImports: slices.Clone(c.AllowedImports),
		Strict:         c.StrictImports,
		Timeout:        cmp.Or(c.PythonTimeout, c.Timeout),
		MaxTimeout:     cmp.Or(c.PythonTimeout, c.MaxTimeout),
		Resolvers:      c.AllowResolvers,
		LogExecutions:  c.LogResolvers,
	}
}

// Rules returns the policy's rules for a root that exists, in which the audit log's files are private.
// It fails with InvalidConfig.
func (c Config) Rules(root string, auditFiles ...string) (domain.Rules, error) {
	rules := domain.Rules{
		Hosts:             slices.Clone(c.AllowedDomains),
		HostPorts:         slices.Clone(c.HostPorts),
		PublishPorts:      slices.Clone(c.PublishPorts),
		CommandSecrets:    patternsIn(root, c.CommandSecrets),
		ReadOnly:          c.ReadOnly,
		AllowDelete:       c.AllowDelete,
		AllowDirectoryOps: c.AllowDirectoryOps,
		AllowBinary:       c.AllowBinary,
		AllowHidden:       c.AllowHidden,
		AllowCommands:     c.AllowCommands,
		AllowPython:       c.AllowPython,
		ReadDocuments:     c.ReadDocuments,
		Quota:             domain.NewQuota(c.Quota),
		MaxFileSize:       c.MaxFileSize,
		BlockDangerous:    c.BlockDangerous,
		Strict:            c.StrictDirs,
		Secrets:           patternsIn(root, c.Secrets),
		Protected:         patternsIn(root, c.Protected),
		Rebuildable:       slices.Clone(c.Rebuildable),
		ConfigFiles:       within(root, c.trustedFiles()...),
	}
	inRoot := func(dir string) (domain.RelativePath, error) { return directoryIn(root, dir) }
	var err error
	if rules.AllowedExtensions, err = parseAll("ALLOWED_EXTENSIONS", c.AllowedExtensions, domain.NewExtension); err != nil {
		return rules, err
	}
	if rules.BlockedExtensions, err = parseAll("BLOCKED_EXTENSIONS", c.BlockedExtensions, domain.NewExtension); err != nil {
		return rules, err
	}
	if rules.ReadDirs, err = parseAll("READ_DIRS", c.ReadDirs, inRoot); err != nil {
		return rules, err
	}
	if rules.WriteDirs, err = parseAll("WRITE_DIRS", c.WriteDirs, inRoot); err != nil {
		return rules, err
	}
	rules.Private, err = c.private(root, auditFiles)
	return rules, err
}

// trustedFiles are those that decide the policy at the next start: the settings, and this program itself.
func (c Config) trustedFiles() []string {
	if program, err := os.Executable(); err == nil {
		return append(slices.Clone(c.files), program)
	}
	return c.files
}

func parseAll[T any](name string, items []string, parse func(string) (T, error)) ([]T, error) {
	var all []T
	for _, item := range items {
		parsed, err := parse(item)
		if err != nil {
			return nil, invalid("%s%s holds %s; it accepts %s", prefix, name, quote(item), named(name).accepts)
		}
		all = append(all, parsed)
	}
	return all, nil
}

// directoryIn reads an item of a directory list, which may also be an absolute path into the root.
func directoryIn(root, dir string) (domain.RelativePath, error) {
	dir = filepath.ToSlash(dir)
	if !filepath.IsAbs(dir) && dir != "~" && !strings.HasPrefix(dir, "~/") {
		return domain.NewRelativePath(dir)
	}
	if full, err := absolute(dir, ""); err == nil {
		if rest, ok := beneath(root, full); ok {
			return domain.NewRelativePath(rest)
		}
	}
	return domain.RelativePath{}, errMalformed
}

// patternsIn adds, after each pattern that is written as a path, the gitignore-style one that means the same.
func patternsIn(root string, patterns []string) (all []string) {
	for _, pattern := range patterns {
		all = append(all, pattern)
		bare := strings.TrimPrefix(pattern, "!")
		path := filepath.ToSlash(bare)
		for strings.HasPrefix(path, "./") {
			path = path[1:]
		}
		if full, err := absolute(bare, ""); err == nil && (filepath.IsAbs(bare) || strings.HasPrefix(path, "~/")) {
			if rest, ok := beneath(root, full); ok {
				path = "/" + cmp.Or(strings.TrimSuffix("/"+rest, "/."), "/*")[1:]
			}
		}
		if len(path) > 1 && path[0] == '\'' && strings.HasSuffix(path, "'") { // a client's form passes on the quotes that a shell would remove
			path = path[1 : len(path)-1]
		}
		if path != bare && ignore.Check(path) == nil {
			all = append(all, strings.TrimSuffix(pattern, bare)+path)
		}
	}
	return all
}

// private returns the sandbox's own state where it lies in the root. That is the whole of a state
// directory, which holds the history of other roots too.
func (c Config) private(root string, auditFiles []string) ([]domain.RelativePath, error) {
	base, err := c.stateBase()
	if err != nil {
		return nil, err
	}
	paths := []string{base}
	if usual, err := userStateBase(); err == nil {
		paths = append(paths, usual)
	}
	private := within(root, append(paths, auditFiles...)...)
	if slices.ContainsFunc(private, domain.RelativePath.IsRoot) {
		return nil, invalid("the root %s is also where history or the audit log is kept; choose another root, %sSTATE_DIR or %[2]sAUDIT_LOG", root, prefix)
	}
	return private, nil
}

// within returns the places in the root that decide what the host paths hold: each as it is spelled,
// which may be a link, and where it ends.
func within(root string, paths ...string) []domain.RelativePath {
	var found []domain.RelativePath
	for _, path := range paths {
		for _, spelling := range []string{path, filepath.Join(canonical(filepath.Dir(path)), filepath.Base(path)), canonical(path)} {
			if rest, ok := beneath(root, spelling); ok {
				if p, err := domain.NewRelativePath(rest); err == nil && !slices.Contains(found, p) {
					found = append(found, p)
				}
			}
		}
	}
	return found
}
