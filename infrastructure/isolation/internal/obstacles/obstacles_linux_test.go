package obstacles

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWhatCanHelpIsAdvised(t *testing.T) {
	const appArmor, debian, count = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "/proc/sys/kernel/unprivileged_userns_clone", "/proc/sys/user/max_user_namespaces"
	type files = map[string]string
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("WSL_DISTRO_NAME", "Ubuntu")
	for name, c := range map[string]struct {
		files          files
		filtered       bool
		cause, command string // parts of them; empty is none
	}{
		"nothing":                {files: files{appArmor: "0", debian: "1"}},
		"a generous container":   {files: files{"/.dockerenv": ""}},
		"Ubuntu":                 {files{appArmor: "1"}, false, "AppArmor", `"/opt/a b/\133x\135" flags=(unconfined) { userns, }`},
		"Ubuntu's administrator": {files: files{appArmor: "1", debian: "0", "/proc/self/status": "CapEff:\t000001ffffffffff\n"}},
		"Debian":                 {files{debian: "0"}, false, "settings", "kernel.unprivileged_userns_clone=1 | sudo tee"},
		"two at once":            {files{count: "0", appArmor: "1"}, false, "AppArmor", "sysctl -p /etc/sysctl.d/99-mcp-sandbox.conf && printf"},
		"another sandbox":        {files{appArmor: "1"}, true, "seccomp filter", ""},
		"Docker":                 {files{"/.dockerenv": ""}, true, "systempaths=unconfined", ""},
		"Docker on Ubuntu":       {files{"/.dockerenv": "", appArmor: "1"}, true, "there, run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0", ""},
		"Podman":                 {files{"/run/.containerenv": "", "/proc/self/mountinfo": "9 8 0:5 /null /proc/kcore rw"}, false, "unmask=ALL", ""},
		"an old kernel":          {files{"/proc/sys/kernel/osrelease": "5.4.0-1", debian: "0"}, false, "Linux 5.13", ""},
		"WSL 1":                  {files{"/proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft"}, false, "WSL 1", "wsl.exe --set-version Ubuntu 2"},
	} {
		all := files{"/proc/sys/kernel/osrelease": "6.8.0-31-generic", "/proc/self/status": "CapEff:\t0000000000000000\n", "/proc/self/uid_map": ""}
		maps.Copy(all, c.files)
		found := system{filtered: c.filtered, program: "/opt/a b/[x]", read: func(name string) (string, bool) {
			content, exists := all[name]
			return content, exists
		}}.find()
		assert.True(t, strings.Contains(found.Cause, c.cause) && (c.cause == "") == (found.Cause == ""), "%s: %q", name, found.Cause)
		assert.True(t, strings.Contains(found.Command, c.command) && (c.command == "") == (found.Command == ""), "%s: %q", name, found.Command)
	}
}
