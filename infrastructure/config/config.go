// Package config reads the sandbox's settings. One table, in settings.go, gives each setting its flag,
// variable, YAML key, syntax and documentation.
package config

import (
	"cmp"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/command"
)

// Config holds every setting. Start from Default or Load: the zero Config is not valid.
// Sizes are bytes. docs/settings.md describes each field under the name of its variable.
type Config struct {
	Root      string   // empty is ~/mcp-sandbox, which is created when missing
	MoreRoots []string // for Split; a sandbox itself has one root
	ReadRoots []string // likewise
	// OtherRoots are the canonical paths where the assistant can write besides, so that no program is taken from there. Split sets it.
	OtherRoots []string

	Quota             int64 // 0 is no limit
	MaxFileSize       int64 // 0 is no limit
	ReadOnly          bool
	AllowDelete       bool
	AllowDirectoryOps bool
	AllowBinary       bool
	AllowHidden       bool
	AllowedExtensions []string
	BlockedExtensions []string
	BlockDangerous    bool
	ReadDirs          []string // in the root; empty is all of it
	WriteDirs         []string // likewise
	StrictDirs        bool     // false turns a miss on the two lists into a warning
	Secrets           []string
	Protected         []string
	ReadDocuments     bool
	MaxOutput         int64
	Ask               bool

	StateDir    string // holds one folder per root; empty is the user's state directory
	HistorySize int64  // 0 keeps no history
	Rebuildable []string

	AllowCommands  bool
	Isolation      string // auto, namespaces, landlock or sandbox-runtime
	SandboxRuntime string // that tier's program; empty looks on PATH
	WriteTracking  string // auto, broker or compare
	Timeout        time.Duration
	MaxTimeout     time.Duration
	MemoryLimit    int64
	ProcessLimit   int
	ScratchLimit   int64
	RateLimit      int // runs a minute; 0 is no limit
	AllowedDomains []string
	PassEnv        []string
	ReadPaths      []string
	HostCaches     []string // some of domain.CacheTools
	CommandSecrets []string
	WorktreeGit    string // off, read or write
	PublishPorts   []int
	HostPorts      []int
	FastPath       command.FastPath

	AllowPython       bool
	Python            string        // the interpreter; empty looks on PATH
	PythonTimeout     time.Duration // both default and ceiling; 0 leaves them to Timeout and MaxTimeout
	PythonMemoryLimit int64
	AllowedImports    []string
	StrictImports     bool // false turns a miss on the list into a warning
	AllowResolvers    bool
	LogResolvers      bool

	LogLevel  string
	LogFormat string
	AuditLog  string // empty is a file in the state directory

	profile        string
	strict         bool
	historySizeSet bool
	noQuota        bool
	fastPathConfig string
	files          []string // that these settings were loaded from
}

const (
	kilobyte = 1 << 10
	megabyte = 1 << 20
	gigabyte = 1 << 30

	defaultHistorySize = 2 * gigabyte
)

// Default returns the settings of the default profile.
func Default() Config {
	return Config{
		Quota:             100 * megabyte,
		MaxFileSize:       10 * megabyte,
		AllowDelete:       true,
		AllowDirectoryOps: true,
		AllowBinary:       true,
		StrictDirs:        true,
		MaxOutput:         48 * kilobyte,

		HistorySize: defaultHistorySize,
		Rebuildable: []string{
			"node_modules", ".venv", "venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache",
			".tox", ".nox", ".next", ".nuxt", ".turbo", ".parcel-cache",
		},

		AllowCommands: true,
		Isolation:     "auto",
		WriteTracking: "auto",
		WorktreeGit:   off,
		Timeout:       30 * time.Second,
		MaxTimeout:    10 * time.Minute,
		MemoryLimit:   4 * gigabyte,
		ProcessLimit:  1024,
		ScratchLimit:  4 * gigabyte,
		RateLimit:     600,
		FastPath:      command.DefaultFastPath(),

		AllowPython:       true,
		PythonMemoryLimit: 512 * megabyte,
		AllowedImports:    domain.DefaultImports(),
		StrictImports:     true,
		AllowResolvers:    true,

		LogLevel:  "info",
		LogFormat: "auto",

		profile: defaultProfile,
		strict:  true,
	}
}

// ChoseHistorySize reports whether HistorySize is somebody's choice, and not only the default.
func (c Config) ChoseHistorySize() bool {
	return c.historySizeSet || c.HistorySize != defaultHistorySize
}

// Checked returns settings that were made in code as if they had been loaded: held to the same rules,
// with absolute paths and lists of their own. It fails with InvalidConfig.
func (c Config) Checked() (Config, error) {
	// A program that fills in every field may be older than these.
	c.WriteTracking, c.WorktreeGit = cmp.Or(c.WriteTracking, "auto"), cmp.Or(c.WorktreeGit, off)
	for _, s := range table() {
		if err := s.apply(&c, s.get(&c)); err != nil {
			return Config{}, err
		}
	}
	return c, cmp.Or(c.checkTimeouts(), c.checkPorts())
}

func (c Config) checkTimeouts() error {
	if c.Timeout > c.MaxTimeout {
		return invalid("%sTIMEOUT is %s, but it may be at most %[1]sMAX_TIMEOUT, which is %[3]s",
			prefix, formatDuration(c.Timeout), formatDuration(c.MaxTimeout))
	}
	return nil
}
