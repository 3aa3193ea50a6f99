package caches

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
)

func TestAddressesLoseTheirCredentials(t *testing.T) {
	for given, want := range map[string]string{
		"https://me:secret@a.example/x":                      "https://a.example/x",
		"https://me:se/c@r?et@a.example/x":                   "https://a.example/x",
		"https://secret@a.example/@scope/":                   "https://a.example/@scope/",
		"https://me:secret@a.example,https://b.example|off":  "https://a.example,https://b.example|off",
		`["https://a.example/?t=secret", "https://u:p@b.x"]`: `["https://a.example/", "https://b.x"]`,
		"sparse+https://secret@a.example/":                   "sparse+https://a.example/",
		"https://me:secret/@a.example/x y":                   "https://a.example/x y",
		"https://me:secret x@a.example/\nnext":               "https://a.example/\nnext",
		"http://[::1]:4873/@a,http://a:80|off":               "http://[::1]:4873/@a,http://a:80|off",
		"direct":                                             "direct",
	} {
		assert.Equal(t, want, withoutCredentials(given))
	}
	assert.Equal(t, "a https://xxxxxxxxx@h/r ssh://git@h/r", blankCredentials("a https://me:secret@h/r ssh://git@h/r"))
}

func TestOnlyAddressesCarryOver(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("commands do not run on Windows")
	}
	for _, c := range []struct{ tool, file, given, want string }{
		{"npm", ".npmrc", "\ufeff@a:registry = https://a.example/ ; secret\r\n  //a.example/:_authToken=secret\r\n_auth=secret\r\n//a.example/:_authToken=secret\r\n@b:registry=https://b.example/${TOKEN}/\r\n", "@a:registry = https://a.example/\n"},
		{"yarn", ".yarnrc.yml", "npmAuthToken: secret\nnpmRegistryServer: \"https://u:secret@a.example\" # secret\n", "npmRegistryServer: \"https://a.example\"\n"},
		{
			"pip", ".config/pip/pip.conf", "[global]\nproxy = http://u:secret@p\n  http://u:secret@q\nindex-url: https://u:secret@a.example/simple\nextra-index-url =\n  https://b.example/?t=secret\n  https://c.example\n",
			"[global]\nindex-url = https://a.example/simple\nextra-index-url = \n    https://b.example/\n    https://c.example\n",
		},
		{
			"cargo", ".cargo/config.toml", "[source.crates-io]\n  replace-with = \"m\"\n[registries.m]\n  index = \"sparse+https://a.example/\"\n  token = \"secret\"\n[env]\nindex = \"secret\"\n",
			"[source.crates-io]\nreplace-with = \"m\"\n[registries.m]\nindex = \"sparse+https://a.example/\"\n",
		},
		{
			"uv", ".config/uv/uv.toml", "extra-index-url = [\n\"https://u:secret@c.example\",\n]\n[[index]]\nurl = \"https://a.example\"\n[[index]]\nurl = \"https://b.example\"\ndefault = true\n",
			"extra-index-url = [\n    \"https://c.example\",\n    ]\n[[index]]\nurl = \"https://a.example\"\n[[index]]\nurl = \"https://b.example\"\ndefault = true\n",
		},
		{
			"maven", ".m2/settings.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><servers><server><password>secret</password></server></servers>` +
				"<mirrors><mirror><id>m</id><url>\nhttps://u:secret@a.example</url><mirrorOf>*</mirrorOf></mirror></mirrors></settings>",
			"<mirror>\n      <id>m</id>\n      <url>https://a.example</url>\n      <mirrorOf>*</mirrorOf>",
		},
	} {
		home, err := filepath.EvalSymlinks(t.TempDir())
		require.NoError(t, err)
		for _, name := range []string{"XDG_CONFIG_HOME", "CARGO_HOME", "PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig"} {
			t.Setenv(name, "")
		}
		t.Setenv("HOME", home)
		require.NoError(t, os.MkdirAll(filepath.Dir(home+"/"+c.file), 0o700))
		require.NoError(t, os.WriteFile(home+"/"+c.file, []byte(c.given), 0o600))
		layout := host.NewLayout(host.Dirs{Root: home + "/root", State: home + "/state", Home: home})
		_, files := Find([]string{c.tool}, layout, host.NewCertificates(layout)).Settings()
		var carried string
		for _, file := range files {
			if file.Path == c.file {
				carried = file.Content
			}
		}
		assert.Contains(t, carried, c.want, c.tool)
		assert.NotContains(t, carried, "secret", c.tool)
	}
}

func TestPipsCacheIsTheOneThatPipChooses(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("commands do not run on Windows")
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "PIP_CACHE_DIR"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	for file, setting := range map[string]string{".pip/pip.conf": "cache-dir = ~/old", ".config/pip/pip.conf": "cache_dir = ~/new", "named": "cache-dir = ~/own", "silent": ""} {
		require.NoError(t, os.MkdirAll(filepath.Dir(home+"/"+file), 0o700))
		require.NoError(t, os.WriteFile(home+"/"+file, []byte("[global]\n"+setting+"\n"), 0o600))
	}
	for _, dir := range []string{"old", "new", "own", ".cache/pip"} {
		require.NoError(t, os.MkdirAll(home+"/"+dir, 0o700))
	}
	for named, want := range map[string]string{"": "new", home + "/missing": "new", home + "/named": "own", home + "/silent": ".cache/pip"} {
		t.Setenv("PIP_CONFIG_FILE", named)
		layout := host.NewLayout(host.Dirs{Root: home + "/root", State: home + "/state", Home: home})
		assert.Equal(t, []string{home + "/" + want}, Find([]string{"pip"}, layout, host.NewCertificates(layout)).Shown(true).Dirs, named)
	}
}

func FuzzNoPasswordCarriesOver(f *testing.F) {
	f.Add("index-url = ", "p/a?s@s", "\n[x]\n")
	f.Fuzz(func(t *testing.T, before, password, after string) {
		if strings.ContainsAny(password, " \t\n") || strings.Contains(password, "://") || strings.Contains(before+password+after, "canary") {
			return
		}
		for _, l := range parse(before + "https://me:" + password + "canary@a.example/" + after) {
			if strings.Contains(l.value, "https://me:") {
				assert.NotContains(t, withoutCredentials(l.value), "canary")
			}
		}
	})
}
