//go:build amd64 || arm64

package isolation_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// withCaches turns the caches on, and keeps out those of whoever runs the tests.
func (b *box) withCaches() *box {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"GO", "XDG_", "NPM_", "PIP_", "UV_", "CARGO_", "PNPM_", "YARN_", "GRADLE_", "MAVEN_", "PRE_COMMIT_", "PLAYWRIGHT_"} {
			if strings.HasPrefix(strings.ToUpper(name), prefix) {
				b.Setenv(name, "")
			}
		}
	}
	b.options.Caches = domain.CacheTools()
	return b
}

func (b *box) restart() {
	require.NoError(b, b.isolator.Close())
	b.isolator = nil
}

func TestCachesAreCopyOnWrite(t *testing.T) {
	for name, place := range map[string]func(*box) string{
		"at home":   func(b *box) string { return b.home + "/go/pkg/mod" },
		"elsewhere": func(b *box) string { b.Setenv("GOMODCACHE", b.outside+"/a,b:c d"); return b.outside + "/a,b:c d" },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t, namespaces).withCaches()
			cache := place(b)
			b.write(cache+"/old", "host\n")
			b.write(cache+"/gone", "host\n")

			assert.Equal(t, "host\n", b.ok(`cd "$GOMODCACHE" && cat old && echo mine > old && echo mine > new && rm gone && ! cat later 2>/dev/null`))
			b.write(cache+"/later", "host\n")
			require.Eventually(t, func() bool { _, exit := b.run(`cat "$GOMODCACHE/later"`); return exit.Code == 0 }, patience, 1)
			b.restart()
			assert.Equal(t, "later\nnew\nold\nmine\n", b.ok(`cd "$GOMODCACHE" && ls -I cache && cat old`))

			assert.Equal(t, "host\nhost\n", b.read(cache+"/old")+b.read(cache+"/gone"))
			assert.NoFileExists(t, cache+"/new")
		})
	}
}

func TestACopyOfAnIndexGivesWayToTheHostsNewerOne(t *testing.T) {
	b := newBox(t, namespaces).withCaches()
	index := b.write(b.home+"/.local/share/pnpm/store/v11/index.db", "host\n")
	b.ok("echo mine | tee " + index + " > " + index + "-wal")
	b.restart()
	assert.Equal(t, "mine\nmine\n", b.ok("cat "+index+"*"))
	b.restart()
	b.write(index, "host, later\n")
	assert.Equal(t, "host, later\n", b.ok("cat "+index+"*"))
}

func TestNothingBesideACacheIsShown(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		b.withCaches()
		for _, name := range []string{"go/pkg/mod/m", ".npm/_cacache/m", ".cargo/registry/m", ".cargo/git/db/x/m", ".m2/repository/m", ".cache/pre-commit/repoabc/m", ".cache/ms-playwright/chromium-1/m"} {
			b.write(b.home+"/"+name, "module\n")
		}
		private := []string{
			"go/pkg/mod/cache/vcs/x/config", ".npm/_logs/log", ".cargo/credentials.toml", ".cargo/git/db/x/FETCH_HEAD", ".m2/settings-security.xml", ".gradle/gradle.properties",
			".cache/pre-commit/patch1", ".cache/pre-commit/repoabc/.git/config", ".cache/ms-playwright/mcp-chrome/Cookies", ".cache/uv/git-v0/db/x", ".netrc",
		}
		for _, name := range private {
			b.write(b.home+"/"+name, canary)
		}
		b.write(b.home+"/.npmrc", "registry=https://me:"+canary+"@npm.example.com/\n//npm.example.com/:_authToken="+canary+"\n")

		assert.Equal(t, strings.Repeat("module\n", 5), b.ok("cat $GOMODCACHE/m ~/.npm/_cacache/m ~/.cargo/registry/m ~/.m2/repository/m ~/.cache/ms-playwright/chromium-1/m"))
		assert.Equal(t, "registry = https://npm.example.com/\n", b.ok("cat ~/.npmrc"))
		for _, name := range append(private, ".npmrc") {
			b.fails("cat " + b.home + "/" + name)
		}
		assert.NotContains(t, b.ok("rm -rf $GOMODCACHE/cache; grep -Rsh canary ~ "+b.home+" $GOMODCACHE/..; env"), canary)
		assert.Equal(t, canary, b.read(b.home+"/go/pkg/mod/cache/vcs/x/config"))
	})
}

func TestCachesAreReadOnlyWithoutMounts(t *testing.T) {
	b := newBox(t, landlock).withCaches()
	b.write(b.home+"/go/pkg/mod/m", "module\n")
	b.fails("echo x > $GOMODCACHE/m")
	b.fails("touch $GOMODCACHE/new")
}

func TestNoSettingMakesACacheOfAPersonalDirectory(t *testing.T) {
	b := newBox(t, namespaces).withCaches()
	b.write(b.home+"/.cache/token", canary)
	require.NoError(t, os.Symlink(b.outside, b.path("link")))
	b.write(b.outside+"/token", canary)
	t.Setenv("GOMODCACHE", b.home)
	t.Setenv("PIP_CACHE_DIR", b.home+"/.cache")
	t.Setenv("UV_CACHE_DIR", b.path("link"))
	b.fails("cat " + b.home + "/.cache/token")
	b.fails("cat " + b.outside + "/token")
}

func TestTwoServersKeepTheirChangesToCachesApart(t *testing.T) {
	b := newBox(t, namespaces).withCaches()
	b.write(b.home+"/go/pkg/mod/m", "module\n")
	other := *b
	b.ok("echo first > $GOMODCACHE/m")
	assert.Equal(t, "module\n", other.ok("cat $GOMODCACHE/m"))
}

func TestChangesToCachesCountAsScratchSpace(t *testing.T) {
	b := newBox(t, namespaces).withCaches()
	b.options.ScratchLimit = 4 << 20
	b.write(b.home+"/.npm/_cacache/m", "module\n")
	_, exit := b.run("head -c 9000000 /dev/zero > ~/.npm/_cacache/big; sync; sleep 60")
	assert.Contains(t, exit.Limit, "MCP_SANDBOX_SCRATCH_LIMIT")
	assert.Equal(t, "m\n", b.ok("ls ~/.npm/_cacache/"))
}

func TestALinkInHomeLeadsTheServerNowhere(t *testing.T) {
	b := newBox(t, namespaces).withCaches()
	b.ok("ln -s " + b.outside + " ~/.npm; ln -s " + b.outside + "/rc ~/.npmrc")
	b.restart()
	b.write(b.home+"/.npm/_cacache/m", "module\n")
	b.write(b.home+"/.npmrc", "registry=https://npm.example.com/\n")
	assert.Equal(t, "module\n", b.ok("cat ~/.npm/_cacache/m"))
	entries, err := os.ReadDir(b.outside)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestAVenvShowsOnlyAnInstallationOfPython(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		b.withCaches()
		b.write(b.outside+"/py/bin/python3", "#!/bin/sh\ncat "+b.outside+"/py/lib/python3.12/os.py\n")
		b.write(b.outside+"/py/lib/python3.12/os.py", "os\n")
		b.write(b.outside+"/py/notes", canary)
		b.write(b.outside+"/other/bin/python3", canary)
		b.write(b.outside+"/other/lib/token", canary)
		for venv, base := range map[string]string{"api/.venv": "py", "venv": "other"} {
			b.write(venv+"/pyvenv.cfg", "home = "+b.outside+"/"+base+"/bin\n")
			require.NoError(t, os.Mkdir(b.path(venv+"/bin"), 0o755))
			require.NoError(t, os.Symlink(b.outside+"/"+base+"/bin/python3", b.path(venv+"/bin/python")))
		}
		assert.Equal(t, "os\n", b.ok("api/.venv/bin/python"))
		for _, name := range []string{"py/notes", "other/bin/python3", "other/lib/token"} {
			b.fails("cat " + b.outside + "/" + name)
		}
	})
}

func TestCertificatesCarryOverWithoutKeys(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		const certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
		t.Setenv("SSL_CERT_FILE", b.write(b.outside+"/ca.pem", "-----BEGIN PRIVATE KEY-----\n"+canary+"\n-----END PRIVATE KEY-----\n"+certificate))
		t.Setenv("SSL_CERT_DIR", b.outside)
		assert.Equal(t, certificate+certificate, b.ok(`cat "$SSL_CERT_FILE" "$SSL_CERT_DIR/ca.pem"`))
		b.fails("cat " + b.outside + "/ca.pem")
	})
}

func TestNoCommandCanSwapTheRootUnderTheSharedTmp(t *testing.T) {
	b := newBox(t, namespaces)
	above := b.options.Root + "/.."
	b.fails("mv " + above + " /tmp/moved")
	b.fails("cd " + above + "/.. && mv $PWD $PWD-moved")
}

func TestAFullTmpCanBeEmptied(t *testing.T) {
	b := newBox(t, namespaces)
	b.options.ScratchLimit = 1 << 20
	_, exit := b.run("head -c 2000000 /dev/zero > /tmp/big")
	assert.Contains(t, exit.Limit, "/tmp")
	b.ok("sleep 0.1; rm /tmp/big; echo x > /tmp/small")
}

func TestOnlyWhatIsInTheWayOfHomesSettingsIsRemoved(t *testing.T) {
	for name, script := range map[string]string{
		"a link that leads out": "rm -r ~/.config; ln -s $OUTSIDE ~/.config",
		"a file":                "rm -r ~/.config/pip; touch ~/.config/pip",
		"locked directories":    "cd ~/.config/pip; rm pip.conf; mkdir -p pip.conf/a/b; chmod 0 pip.conf/a pip.conf . ~/.config",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t, namespaces).withCaches()
			b.write(b.home+"/.config/pip/pip.conf", "[global]\nindex-url = https://old.example\n")
			b.write(b.outside+"/pip/pip.conf", canary)
			b.ok("set -e; echo kept > ~/mine; OUTSIDE='" + b.outside + "'; " + script)
			b.write(b.home+"/.config/pip/pip.conf", "[global]\nindex-url = https://new.example\n")
			b.restart()
			assert.Equal(t, "kept\n[global]\nindex-url = https://new.example\n", b.ok("cat ~/mine ~/.config/pip/pip.conf"))
			assert.Equal(t, canary, b.read(b.outside+"/pip/pip.conf"))
		})
	}
}

func TestAHomeThatAnotherServerEmptiesIsFurnishedAgain(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		const npmrc = "registry = https://a.example/\n"
		b.withCaches().write(b.home+"/.npmrc", npmrc)
		b.options.ScratchLimit = 4 << 20
		other := *b
		other.options.Audience = "other"
		assert.Equal(t, npmrc, b.ok("cat ~/.npmrc"))

		_, exit := other.run("head -c 6M /dev/zero > ~/hog")
		require.Contains(t, exit.Limit, "was emptied")
		assert.Equal(t, npmrc, b.ok("cat ~/.npmrc"))
		assert.Equal(t, npmrc, other.ok("cat ~/.npmrc"))
	})
}
