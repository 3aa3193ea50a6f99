package config

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAcceptedValues(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"QUOTA", "1048576", "1MB"},
		{"QUOTA", "10MB", "10MB"},
		{"QUOTA", " 1.5 GiB ", "1536MB"},
		{"QUOTA", "2k", "2KB"},
		{"QUOTA", "1025 B", "1025"},
		{"QUOTA", "OFF", "off"},
		{"READ_ONLY", "YES", "true"},
		{"READ_ONLY", "On", "true"},
		{"READ_ONLY", "1", "true"},
		{"ALLOW_DELETE", "no", "false"},
		{"ALLOW_DELETE", "0", "false"},
		{"TIMEOUT", "45", "45s"},
		{"TIMEOUT", "0.5", "500ms"},
		{"TIMEOUT", "10 min", "10m"},
		{"TIMEOUT", "1h30m", "90m"},
		{"RATE_LIMIT", "off", "off"},
		{"ISOLATION", "Landlock", "landlock"},
		{"ALLOWED_EXTENSIONS", ".TXT, tar.gz,none,", ".TXT,tar.gz,none"},
		{"SECRETS", `*.pem, "a,b"`, `*.pem,"a,b"`},
		{"PYTHON", "python3.12", "python3.12"},
	} {
		var config Config
		require.NoError(t, named(c.name).apply(&config, value{text: c.text}))
		assert.Equal(t, c.want, named(c.name).get(&config).text, "%s=%s", c.name, c.text)
	}
}

func TestARefusalNamesTheSettingTheValueAndWhatIsAccepted(t *testing.T) {
	for name, texts := range map[string][]string{
		"QUOTA":              {"lots", "-1", "0", "1e3", "NaN", "1,5GB", "10 mbit", "99999999999999999999", "9999999TB", "1..2"},
		"MAX_OUTPUT":         {"5MB", "off", "1"},
		"READ_ONLY":          {"maybe", "2"},
		"TIMEOUT":            {"0", "-1s", "soon", "off", "99999999999h"},
		"RATE_LIMIT":         {"0", "1.5"},
		"ISOLATION":          {"none", "off"},
		"ALLOWED_EXTENSIONS": {"a/b", "txt;md"},
		"READ_DIRS":          {"../up"},
		"SECRETS":            {"[a", `a"b`},
		"ALLOWED_DOMAINS":    {"https://example.com/x"},
		"ALLOWED_IMPORTS":    {"os path", "a..b"},
		"PASS_ENV":           {"A=b"},
		"REBUILDABLE":        {"a/b"},
		"READ_PATHS":         {"a /"},
		"ROOT":               {"a\nb"},
	} {
		if name == "READ_PATHS" && runtime.GOOS == "windows" {
			continue // there a name's trailing space is dropped, so this path is fine
		}
		for _, text := range texts {
			refused(t, Sources{Environ: []string{prefix + name + "=" + text}}, prefix+name, quote(text), named(name).accepts)
		}
	}
}

func FuzzValue(f *testing.F) {
	for _, seed := range []string{"1.5 GiB", "off", "10 min", `a, "b,c"`, "~/x", "yes", "*.example.com"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range table() {
			var first, second Config
			if s.apply(&first, value{text: text}) != nil {
				continue
			}
			require.NoError(t, s.apply(&second, s.get(&first)))
			require.Equal(t, first, second, s.name)
		}
	})
}
