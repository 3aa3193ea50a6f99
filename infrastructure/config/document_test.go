package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpsandbox/mcp-sandbox/domain/command"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
)

const sample = `file_system:    {allowed_read_dirs: [données/raw, config], allowed_write_dirs: [data/outputs], max_file_size_mb: 500, strict_mode: true}
code_execution: {max_execution_time_sec: 30, allowed_imports: [re, json, csv], strict_mode: false}
resolver:       {enabled: false, log_executions: true}
fast_path:      {enabled: true, allowlist: [ls, cat], blocked_flags: [--force], blocked_paths: [~/.ssh], project_only: true, fallback_to_sandbox: true}
profiles:       {nightly: {code_execution: {max_execution_time_sec: 300}}}
`

func TestAFileLoadsHoweverItWasSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(sample, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"clean":            sample,
		"BOM":              "\ufeff" + sample,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"markers":          "---\n" + sample + "---\n",
		"UTF-16LE":         utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":         utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16LE, no BOM": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
	} {
		t.Run(name, func(t *testing.T) {
			file := save(t, text)
			want := Default()
			want.ReadDirs, want.WriteDirs = []string{"données/raw", "config"}, []string{"data/outputs"}
			want.MaxFileSize, want.PythonTimeout = 500*megabyte, 300*time.Second
			want.AllowedImports, want.StrictImports = []string{"re", "json", "csv"}, false
			want.AllowResolvers, want.LogResolvers = false, true
			want.FastPath = command.FastPath{
				Enabled: true, ProjectOnly: true, FallbackToSandbox: true,
				Allowlist: []string{"ls", "cat"}, BlockedFlags: []string{"--force"}, BlockedPaths: []string{"~/.ssh"},
			}
			want.profile, want.files = "nightly", []string{file}
			assert.Equal(t, want, load(t, Sources{File: file, Flags: flags{"profile": "nightly"}}).Config)
		})
	}
}

func TestEverySettingHasAllThreeSpellings(t *testing.T) {
	samples := map[string]string{"bool": "true", "size": "3MB", "duration": "7s", "number": "7", "list": "abc", "word": "default"}
	for _, s := range table() {
		text := samples[s.kind]
		switch {
		case s.choices != nil:
			text = s.choices[1]
		case s.kind == "path":
			text = save(t, "{}")
		case strings.Contains(s.name, "MEMORY"):
			text = "1GB"
		case strings.HasSuffix(s.name, "_PORTS"):
			text = "3000"
		case s.name == "HOST_CACHES":
			text = "npm"
		}
		yaml := fmt.Sprintf("%s: '%s'", strings.Replace(s.key, ".", ":\n  ", 1), text)
		for _, sources := range []Sources{{Flags: flags{s.flag(): text}}, {Environ: []string{s.variable() + "=" + text}}, {File: save(t, yaml)}} {
			loaded := load(t, sources)
			assert.NotEmpty(t, loaded.origins[s], s.name)
			assert.Contains(t, s.get(&loaded.Config).text, text, s.name)
		}
	}
}

func TestProfilesShareSettingsThroughAnchors(t *testing.T) {
	file := save(t, "profiles:\n  a: &a {max_output: 1KB, log_level: warn}\n  b: {log_level: error, <<: *a}\nfile_system:\n")
	c := load(t, Sources{File: file, Flags: flags{"profile": "b"}}).Config
	assert.EqualValues(t, kilobyte, c.MaxOutput)
	assert.Equal(t, "error", c.LogLevel)
}

func TestAnEmptyFileIsWarnedOf(t *testing.T) {
	assert.Len(t, load(t, Sources{File: save(t, "# later\n")}).Warnings, 1)
}

func TestBadFiles(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for _, c := range [][2]string{
		{"file_sysstem: {}", "did you mean file_system?"},
		{"\nquota: 1GB", `:2: "quota" is not a setting; did you mean file_system.quota?`},
		{"resolver: {enable: true}", "did you mean resolver.enabled?"},
		{"profiles: {unused: {file_system: {quota: lots}}}", `"lots"`},
		{"profiles: {a: {profile: project}}", "a profile cannot hold profile"},
		{"root: a\nroot: b", "already given on line 1"},
		{"file_system: {max_file_size: 1, max_file_size_mb: 1}", "give either"},
		{"file_system:\n  secrets:\n    - !.env\n", "put quotes around"},
		{"file_system: {allowed_write_dirs: ['']}", "accepts a list of directories"},
		{"file_system: {quota: [1]}", "accepts bytes"},
		{"file_system: true", "expected keys with values"},
		{"- root", "expected keys with values"},
		{"root: a\n---\nroot: b", "second document"},
		{"root: [", "line 1"},
		{"resolver:\n\tenabled: true", "line 2 holds a tab"},
		{"root: a\nprofile:\u00a0b\nstrict: no", "line 2 holds a no-break space"},
		{"```yaml\nroot: a\n```", "line 1 holds a Markdown fence"},
		{"\nroot: caf\xe9", "line 2 is neither UTF-8 nor UTF-16"},
		{"root: " + strings.Repeat("[", 99) + strings.Repeat("]", 99), "nested more than 32 deep"},
		{"a: &a [*a]", "nested more than 32 deep"},
		{bomb, "counting those that aliases repeat"},
		{strings.Repeat("#", maxFileBytes+1), "larger than 1MB"},
	} {
		refused(t, Sources{File: save(t, c[0])}, c[1])
	}
	refused(t, Sources{File: t.TempDir()}, "not a regular file")
	refused(t, Sources{File: filepath.Join(t.TempDir(), "absent.yaml")}, "absent.yaml")
}

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{sample, "", "a: &a {<<: *a}", "\xff\xfer\x00:\x00", "profiles: {a: {<<: [{strict: no}]}}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := toUTF8(data)
		if err != nil {
			return
		}
		d, err := parseDocument("settings.yaml", "", text, parseYAML)
		if err != nil {
			require.ErrorIs(t, err, infrastructure.InvalidConfig)
			return
		}
		delete(d.top, named(fastPathConfigName)) // it would name a file of this machine
		delete(d.top, named(profileName))
		clear(d.profiles)
		if loaded, err := combine(d, nil, nil, nil); err == nil {
			_, err = loaded.Config.Checked()
			require.NoError(t, err)
		}
	})
}
