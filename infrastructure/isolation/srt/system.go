//go:build unix

package srt

import (
	"path/filepath"
	"slices"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
)

// systemPaths are what programs read beyond the directories that every tier shows. On macOS they are not all of
// /System, beneath which the users' volume is mounted, nor all of /Library or /dev.
var systemPaths = map[string][]string{
	"darwin": {
		"/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/System/iOSSupport",
		"/Library/Apple", "/Library/Developer/CommandLineTools", "/Library/Frameworks", "/Library/Java", "/Library/Perl", "/Library/Ruby",
		"/Library/Preferences/com.apple.dt.Xcode.plist", "/Applications/Xcode.app",
		"/opt/homebrew/Cellar", "/opt/homebrew/lib", "/opt/homebrew/opt",
		"/etc", "/tmp", "/var", // only the links
		"/private/etc/group", "/private/etc/hosts", "/private/etc/passwd",
		"/private/var/db/dyld", "/private/var/db/timezone", "/private/var/db/xcode_select_link", "/private/var/select",
		"/dev/autofs_nowait", "/dev/dtracehelper", "/dev/fd", "/dev/null", "/dev/random", "/dev/stderr", "/dev/stdin", "/dev/stdout", "/dev/urandom", "/dev/zero",
	},
	"linux": {"/etc/group", "/etc/hosts", "/etc/nsswitch.conf", "/etc/passwd"},
}

// shown returns the host paths that a process reads, which are those of its layout and more, and those within them that it does not.
func shown(system string, layout *host.Layout, more ...string) (reads, hidden []string) {
	granted := slices.Concat(layout.Grants(), more)
	reads = slices.Concat(systemPaths[system], granted)
	for _, link := range layout.Links() {
		// On Linux a link is shown by mounting its target, which may hold more than was granted.
		if target, _ := filepath.EvalSymlinks(link.Path); system == "darwin" || len(within(granted, target)) > 0 {
			reads = append(reads, link.Path)
		}
	}
	reads = slices.DeleteFunc(reads, func(name string) bool { return !isPlain(name) })
	slices.Sort(reads)
	return slices.Compact(reads), within(granted, layout.Hidden()...)
}

// within returns the names that lie in one of the directories.
func within(dirs []string, names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(dirs, func(dir string) bool { return hostpath.Within(name, dir) })
	})
}
