// Package obstacles finds what keeps this program from making namespaces, and what would lift that. It names only
// what it has seen, since advice that cannot help costs the user a weaker system for nothing.
package obstacles

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/kernel"
)

const (
	appArmorSetting = "kernel.apparmor_restrict_unprivileged_userns"
	debianSetting   = "kernel.unprivileged_userns_clone"
	countSetting    = "user.max_user_namespaces"
)

// Found is why namespaces are denied. It is zero if nothing is known to deny them.
type Found struct {
	Cause   string // sentences, with no host path
	Command string // a line for the user's shell that lifts it, if one can
}

// system is what is looked at.
type system struct {
	read     func(name string) (content string, exists bool)
	filtered bool // a seccomp filter refuses user namespaces
	program  string
}

// Find looks at this system.
func Find() Found {
	program, _ := os.Executable() // without it, there is no command for AppArmor
	return system{readFile, isFiltered(), program}.find()
}

func readFile(name string) (string, bool) {
	content, err := os.ReadFile(name)
	return strings.TrimSpace(string(content)), err == nil
}

// isFiltered asks for flags that contradict each other. The kernel says so before it looks at any right, and a filter speaks before that.
func isFiltered() bool {
	_, _, errno := unix.RawSyscall6(unix.SYS_CLONE, unix.CLONE_NEWUSER|unix.CLONE_FS, 0, 0, 0, 0, 0)
	return errno != unix.EINVAL
}

func (s system) has(name string) bool {
	_, exists := s.read(name)
	return exists
}

func (s system) setting(name string) string {
	value, _ := s.read("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return value
}

// isAdministrator reports whether the process has CAP_SYS_ADMIN, which AppArmor's and Debian's restrictions spare.
func (s system) isAdministrator() bool {
	status, _ := s.read("/proc/self/status")
	_, rest, _ := strings.Cut(status, "CapEff:\t")
	line, _, _ := strings.Cut(rest, "\n")
	capabilities, _ := strconv.ParseUint(line, 16, 64)
	return capabilities&(1<<unix.CAP_SYS_ADMIN) != 0
}

func (s system) find() Found {
	release := s.setting("kernel.osrelease")
	switch {
	case strings.HasSuffix(release, "-Microsoft"):
		return Found{"This is WSL 1, which has no namespaces; WSL 2 has.", command.Quote([]string{"wsl.exe", "--set-version", os.Getenv("WSL_DISTRO_NAME"), "2"})}
	case release != "" && !kernel.ReleaseIsAtLeast(release, 5, 13):
		return Found{Cause: "It needs Linux 5.13 or later."}
	case s.has("/proc/self/status") && !s.has("/proc/self/uid_map"):
		return Found{Cause: "This kernel is built without user namespaces."}
	case s.has("/.dockerenv") || s.has("/run/.containerenv") || os.Getenv("KUBERNETES_SERVICE_HOST") != "":
		return s.inContainer()
	case s.filtered:
		return Found{Cause: "A seccomp filter that this program has inherited denies them, as another sandbox or systemd's RestrictNamespaces does. No setting lifts that: start it from outside."}
	}
	return s.inSettings()
}

// inContainer gives no command, since nothing that is run inside can help.
func (s system) inContainer() Found {
	var causes []string
	if s.filtered || s.hasCoveredProc() {
		switch {
		case s.has("/.dockerenv"):
			causes = append(causes, "The container denies them: start it with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined, or run the server outside it.")
		case s.has("/run/.containerenv"):
			causes = append(causes, "The container denies them: start it with --security-opt unmask=ALL --security-opt seccomp=unconfined, or run the server outside it.")
		default:
			causes = append(causes, "The pod denies them: it needs hostUsers: false, procMount: Unmasked, and unconfined seccomp and AppArmor profiles.")
		}
	}
	wanted := s.wantedSettings()
	if s.isRestrictedByAppArmor() {
		wanted = append(wanted, appArmorSetting+"=0") // no profile can name a program in a container
	}
	if len(wanted) > 0 {
		causes = append(causes, "The container's host denies them; there, run: sudo sysctl -w "+strings.Join(wanted, " "))
	}
	return Found{Cause: strings.Join(causes, " ")}
}

// hasCoveredProc reports whether parts of /proc are mounted over, in which case the kernel refuses a new one.
func (s system) hasCoveredProc() bool {
	mounts, _ := s.read("/proc/self/mountinfo")
	return strings.Contains(mounts, " /proc/kcore ") || strings.Contains(mounts, " /proc/keys ")
}

func (s system) isRestrictedByAppArmor() bool {
	return s.setting(appArmorSetting) == "1" && !s.isAdministrator()
}

// wantedSettings returns the settings of the kernel that have to change, with their new values.
func (s system) wantedSettings() (wanted []string) {
	if s.setting(countSetting) == "0" {
		wanted = append(wanted, countSetting+"=16384")
	}
	if s.setting(debianSetting) == "0" && !s.isAdministrator() {
		wanted = append(wanted, debianSetting+"=1")
	}
	return wanted
}

func (s system) inSettings() Found {
	var causes, commands []string
	if wanted := s.wantedSettings(); len(wanted) > 0 {
		causes = append(causes, "The kernel's settings turn user namespaces off; turning them on does so for all programs.")
		commands = append(commands, install("/etc/sysctl.d/99-mcp-sandbox.conf", "sysctl -p", wanted...))
	}
	if s.isRestrictedByAppArmor() {
		causes = append(causes, "AppArmor allows user namespaces only to programs with a profile, as on Ubuntu 24.04.")
		if s.program != "" {
			commands = append(commands, appArmorCommand(s.program))
		}
	}
	return Found{strings.Join(causes, " "), strings.Join(commands, " && ")}
}

// appArmorCommand names the profile after the path, so that a second copy of the program does not take the first one's.
func appArmorCommand(program string) string {
	name := fmt.Sprintf("mcp-sandbox-%.4x", sha256.Sum256([]byte(program)))
	var path strings.Builder
	for _, c := range []byte(program) {
		if c < ' ' || strings.IndexByte(`\"*?[]{}^@`, c) >= 0 {
			fmt.Fprintf(&path, `\%03o`, c)
		} else {
			path.WriteByte(c)
		}
	}
	return install("/etc/apparmor.d/"+name, "apparmor_parser -r", "abi <abi/4.0>,", "profile "+name+` "`+path.String()+`" flags=(unconfined) { userns, }`)
}

// install returns the command that writes a file of settings and loads it.
func install(file, load string, lines ...string) string {
	return command.Quote(append([]string{"printf", `%s\n`}, lines...)) + " | sudo tee " + file + " && sudo " + load + " " + file
}
