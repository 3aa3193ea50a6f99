package host

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

var systemDirs = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store",
	"/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size",
}

// What programs need of /etc. It is a list of what is shown, because the rest may hold credentials, and
// root could read them.
var (
	publicSettings = []string{
		"alternatives", "ca-certificates", "crypto-policies", "debian_version", "fonts", "gitconfig", "inputrc",
		"ld.so.cache", "ld.so.conf", "locale.alias", "localtime", "lsb-release", "magic", "maven", "mime.types",
		"os-release", "perl", "pki", "protocols", "R", "services", "shells", "ssl", "terminfo", "timezone",
		"chromium", "chromium.d", "clang", "dotnet", "ghostscript", "groff", "ld.so.conf.d", "libreoffice", "matplotlibrc", "mono",
		"ocamlfind.conf", "papersize", "php", "php.d", "php.ini", "texmf", "xml",
	}
	settingPrefixes = []string{"ImageMagick", "java", "ld-musl", "python"}
	publicParts     = map[string][]string{
		"ssl": {"cert.pem", "certs", "openssl.cnf"},
		"pki": {"ca-trust", "java", "tls/cert.pem", "tls/certs", "tls/openssl.cnf"},

		"chromium": {"initial_preferences", "master_preferences"},      // its policies can hold a token
		"php":      {"*/cli", "*/mods-available", "conf.d", "php.ini"}, // a web server's pools hold passwords
	}
)

func (l *Layout) grantSettings(etc string) {
	found, _ := os.ReadDir(etc)
	for _, entry := range found {
		name := entry.Name()
		isPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if !slices.Contains(publicSettings, name) && !slices.ContainsFunc(settingPrefixes, isPrefix) {
			continue
		}
		parts, ok := publicParts[name]
		if !ok {
			parts = []string{""}
		}
		for _, setting := range matching(path.Join(etc, name), parts) {
			if info, err := os.Stat(setting); err == nil && info.Mode()&0o004 != 0 {
				l.Grant(setting)
				if info.IsDir() && name != "alternatives" && os.Geteuid() == 0 {
					l.hidePrivate(setting)
				}
			}
		}
	}
}

func matching(dir string, patterns []string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(path.Join(EscapeGlob(dir), pattern))
		paths = append(paths, matches...)
	}
	return paths
}

// hidePrivate hides what others may not read below dir, since root could.
func (l *Layout) hidePrivate(dir string) {
	found, _ := os.ReadDir(dir)
	for _, entry := range found {
		if entry.Type() == os.ModeSymlink {
			continue
		}
		name := path.Join(dir, entry.Name())
		if info, err := entry.Info(); err != nil || info.Mode()&0o004 == 0 {
			if resolved, ok := l.reach(name); ok {
				l.hidden = append(l.hidden, resolved)
			}
		} else if entry.IsDir() {
			l.hidePrivate(name)
		}
	}
}

// userName returns the name under which a process knows its own account.
func userName() string {
	if os.Geteuid() == 0 {
		return "root"
	}
	if name := os.Getenv("USER"); name != "" && name != "root" && !strings.ContainsAny(name, ":\n") {
		return name
	}
	return "sandbox"
}

// Accounts returns the files of /etc that are made up: one account, and no host but this one.
func Accounts(home, shell string) []message.File {
	user, uid, gid := userName(), strconv.Itoa(os.Geteuid()), strconv.Itoa(os.Getegid())
	hostname, _ := os.Hostname()
	file := func(name, content string) message.File {
		return message.File{Path: "/etc/" + name, Mode: message.ModeFile, Content: content + "\n"}
	}
	return []message.File{
		file("passwd", strings.Join([]string{user, "x", uid, gid, "", home, shell}, ":")),
		file("group", user+":x:"+gid+":"),
		file("hosts", "127.0.0.1 localhost "+hostname+"\n::1 localhost"),
		file("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files"),
	}
}
