//go:build unix

package srt

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// sandbox-runtime lets every command write to these, unless they are denied.
var (
	sharedTmp  = []string{"/tmp/claude", "/private/tmp/claude"}
	logsInHome = []string{".npm/_logs", ".claude/debug"}
)

const anchorName = ".mcp-tmp-anchor" // no door reaches such a name

// settings is sandbox-runtime's settings file.
type settings struct {
	Network    networkSettings `json:"network"`
	Filesystem fileSettings    `json:"filesystem"`
	BwrapPath  string          `json:"bwrapPath,omitempty"`
	SocatPath  string          `json:"socatPath,omitempty"`
}

// networkSettings lists no host. Our own proxy decides them, as in the other tiers, and a command reaches nothing else.
type networkSettings struct {
	AllowedDomains [0]string `json:"allowedDomains"`
	DeniedDomains  [0]string `json:"deniedDomains"`
	HTTPProxyPort  int       `json:"httpProxyPort,omitempty"`
	SocksProxyPort int       `json:"socksProxyPort,omitempty"` // without one it would start a proxy of its own
}

type fileSettings struct {
	DenyRead   []string `json:"denyRead"`
	AllowRead  []string `json:"allowRead"`
	AllowWrite []string `json:"allowWrite"`
	DenyWrite  []string `json:"denyWrite"`
}

// access is all that one process may do with files.
type access struct {
	reads, writes []string // plain host paths
	hidden        []string // host paths that stay out of reach, though they lie in one of those

	root                        string   // empty if it gets none
	writable, frozen, masked    []string // relative to the root
	secretNames, protectedNames []string
}

// files returns the settings that uphold the access on a system, named as GOOS names it.
func (a access) files(system string) (fileSettings, error) {
	if err := a.check(); err != nil {
		return fileSettings{}, err
	}
	f := fileSettings{
		DenyRead:   []string{"/"},
		AllowRead:  slices.Concat(a.reads, a.writes),
		AllowWrite: append([]string{}, a.writes...),
		DenyWrite:  slices.Clone(sharedTmp),
	}
	for _, name := range a.hidden {
		f.DenyRead = append(f.DenyRead, asPattern(name))
	}
	spell := speller{a.root}
	if a.root != "" {
		f.AllowRead = append(f.AllowRead, spell.exact("."))
	}
	for _, dir := range a.writable {
		f.AllowWrite = append(f.AllowWrite, spell.exact(dir))
	}
	for _, name := range a.masked {
		f.DenyRead = append(f.DenyRead, spell.denied(name))
	}
	if system == "darwin" {
		a.denyBySeatbelt(&f)
	} else {
		a.denyByMounts(&f)
	}
	f.DenyRead, f.DenyWrite = withoutRepeats(f.DenyRead), withoutRepeats(f.DenyWrite)
	return f, nil
}

func (a access) check() error {
	for _, dir := range a.writable {
		if !isPlain(dir) {
			return domain.Unavailable.Errorf("the %s tier cannot confine writes to %q, which has a bracket, * or ? in its name; list a directory above it in MCP_SANDBOX_WRITE_DIRS", TierName, dir)
		}
	}
	for _, name := range slices.Concat(a.masked, a.frozen) {
		if !utf8.ValidString(name) {
			return domain.Unavailable.Errorf("the %s tier cannot restrict %q, whose name is not UTF-8; rename it", TierName, name)
		}
	}
	return nil
}

// denyBySeatbelt adds rules, which go by path: they bind files that are made later too, but not one that has been moved.
func (a access) denyBySeatbelt(f *fileSettings) {
	spell := speller{a.root}
	var unwritable []string
	for _, name := range slices.Concat(a.masked, a.frozen) {
		// Only the directories above a literal path are kept in place, so one that needs a pattern is frozen whole.
		if dir := firstOddDirectory(name); dir != "" {
			name = dir
		}
		unwritable = append(unwritable, spell.denied(name))
	}
	for _, pattern := range a.secretNames {
		f.DenyRead = append(f.DenyRead, spell.matching(pattern))
	}
	for _, pattern := range slices.Concat(a.secretNames, a.protectedNames) {
		unwritable = append(unwritable, spell.matching(pattern))
	}
	if len(a.writable) > 0 {
		f.DenyWrite = append(f.DenyWrite, unwritable...)
	}
	// A command could swap a writable directory for a link, which the server would follow. One above a denied path stays.
	for _, dir := range f.AllowWrite {
		f.DenyWrite = append(f.DenyWrite, dir+"/"+anchorName)
	}
	f.AllowWrite = append(f.AllowWrite, "/dev/fd")
	if spell.home() != "" {
		for _, name := range logsInHome {
			f.DenyWrite = append(f.DenyWrite, spell.exact(name))
		}
	}
}

// denyByMounts adds mounts, which need a path that is there: for any other, a placeholder would appear in the root.
func (a access) denyByMounts(f *fileSettings) {
	spell, frozen := speller{a.root}, a.frozen
	if spell.home() != "" {
		frozen = slices.Concat(frozen, logsInHome)
	}
	for _, name := range frozen {
		info, err := os.Lstat(path.Join(a.root, name))
		switch {
		case err != nil, info.Mode().Type() == fs.ModeSymlink: // its target would be frozen instead
		case !isPlain(name), looksLikePlaceholder(info): // it would drop the first from denyWrite, and delete the second
			f.DenyRead = append(f.DenyRead, spell.denied(name))
		default:
			f.DenyWrite = append(f.DenyWrite, spell.exact(name))
		}
	}
	// What is readable is mounted over what is writable within it. Denying the latter has it mounted once more, on top.
	f.DenyRead = slices.Concat(f.DenyRead, f.AllowWrite, []string{sharedTmp[0] + "/*"})
}

func looksLikePlaceholder(info fs.FileInfo) bool {
	return info.Mode().IsRegular() && info.Size() == 0 && info.Mode()&0o222 == 0
}

func withoutRepeats(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}
