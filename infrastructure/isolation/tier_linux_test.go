//go:build amd64 || arm64

package isolation

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAdviceFitsTheMachine(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"seccomp=unconfined":          {"/.dockerenv": "", "/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1"},
		"Ubuntu 24.04":                {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1"},
		"unprivileged_userns_clone=1": {"/proc/sys/kernel/unprivileged_userns_clone": "0"},
		"max_user_namespaces":         {"/proc/sys/user/max_user_namespaces": "0"},
		"Linux 5.13":                  {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "0"},
	} {
		assert.Contains(t, namespacesAdvice(func(name string) (string, bool) {
			value, ok := files[name]
			return value, ok
		}), want)
	}
}

func TestOlderKernelsHaveMoreGaps(t *testing.T) {
	for _, abis := range [][2]int{{1, 2}, {5, 6}, {8, 9}} {
		older, newer := landlockGaps(abis[0]), landlockGaps(abis[1])
		assert.Subset(t, older, newer)
		assert.Len(t, older, len(newer)+1)
	}
}
