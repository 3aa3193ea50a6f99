//go:build amd64 || arm64

package isolation_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (b *box) prependPath(dirs string) { b.Setenv("PATH", dirs+":"+os.Getenv("PATH")) }

func TestToolchainsUnderTheHomeDirectoryWork(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		t.Setenv("RUSTUP_HOME", "")
		t.Setenv("UV_PYTHON_INSTALL_DIR", "")
		for name, content := range map[string]string{
			".pyenv/shims/py":                      `cat "$PYENV_ROOT/versions/3/name"`,
			".pyenv/versions/3/name":               "python ",
			".nvm/versions/node/v20/bin/js":        `cat "${0%/*}/../share/name"`,
			".nvm/versions/node/v20/share/name":    "node ",
			".cargo/bin/rustup":                    `test -d "$RUSTUP_HOME/update-hashes" && cat "$RUSTUP_HOME/toolchains/stable/name"`,
			".rustup/update-hashes/stable":         "",
			".local/bin/uv":                        `cat "$UV_PYTHON_INSTALL_DIR/3/name"`,
			".local/share/uv/python/3/name":        "uv ",
			".rustup/toolchains/stable/name":       "rust ",
			"sdk/go/bin/golang":                    `cat "${0%/*}/../src/name"`,
			"sdk/go/src/name":                      "go ",
			"sdk/go/pkg/tool/compile":              "",
			".local/share/pipx/venvs/t/bin/tool":   `cat "$(dirname "$(readlink -f "$0")")/../lib/name"`,
			".local/share/pipx/venvs/t/lib/name":   "pipx ",
			".local/share/pipx/venvs/t/pyvenv.cfg": "",
			"bin/own":                              "echo own",
		} {
			b.write(b.home+"/"+name, content)
		}
		require.NoError(t, os.Symlink(b.home+"/.local/share/pipx/venvs/t/bin/tool", b.home+"/.local/bin/tool"))
		secrets := []string{".cargo/credentials.toml", ".local/share/keyrings/login", ".nvm/.npmrc", ".ssh/id", "lib/notes", "sdk/notes"}
		for _, name := range secrets {
			b.write(b.home+"/"+name, canary)
		}
		for _, dir := range []string{"", ".pyenv/shims", ".nvm/versions/node/v20/bin", ".cargo/bin", "sdk/go/bin", ".local/bin", "bin"} {
			b.prependPath(b.home + "/" + dir)
		}

		assert.Equal(t, "python node rust uv go pipx own\n", b.ok("py; js; rustup; uv; golang; tool; own"))
		for _, name := range secrets {
			b.fails("cat " + b.home + "/" + name)
		}
		b.fails("echo x > " + b.home + "/bin/own")
	})
}

func TestPathEntriesInTheRootWidenNothing(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		b.write(b.outside+"/bin/secret", canary)
		require.NoError(t, os.Symlink(b.outside+"/bin", b.path("linked")))
		require.NoError(t, os.Symlink(b.path("tools"), b.outside+"/alias"))
		for _, name := range []string{"ls", "tools/ls", "relative/ls"} {
			b.write(name, "echo planted in "+name)
		}
		b.prependPath(".::relative:../outside/bin:" + b.outside + "/alias:" + b.path("tools") + ":" + b.path("linked"))

		b.fails("cat ../outside/bin/secret")
		assert.Equal(t, "planted in tools/ls\n", b.ok("ls -d ."), "a project's own tools serve commands that may write")
		b.view.Writable = nil
		assert.Equal(t, ".\n", b.ok("ls -d ."))
		assert.Equal(t, ".\n", b.ok("ls -d . | cat"))
	})
}

func TestARootInsideAToolchainKeepsItsMasks(t *testing.T) {
	b := newBox(t, namespaces)
	b.write(b.home+"/.pyenv/shims/py", "")
	b.options.Root = b.home + "/.pyenv/project"
	b.write(".key", canary)
	b.mask(".key")
	b.prependPath(b.home + "/.pyenv/shims")
	b.options.ReadPaths = []string{b.path(".key")}

	b.ok("touch new")
	b.fails("cat ../project/.key")
}
