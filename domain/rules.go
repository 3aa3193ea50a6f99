package domain

import "time"

// Rules is the owner's description of what may be done in the root. NewPolicy turns it into a Policy.
type Rules struct {
	ReadOnly          bool
	AllowDelete       bool
	AllowDirectoryOps bool
	AllowBinary       bool
	AllowHidden       bool
	AllowCommands     bool
	AllowPython       bool
	ReadDocuments     bool // reads and searches look inside documents unless told not to

	Quota       Quota
	MaxFileSize int64 // 0 is no limit

	AllowedExtensions []Extension
	BlockedExtensions []Extension
	BlockDangerous    bool

	ReadDirs  []RelativePath // empty is the whole root
	WriteDirs []RelativePath // empty is all that may be read
	Strict    bool           // false turns a miss on the two lists into a warning

	Secrets     []string // gitignore-style patterns on top of the built-in ones
	Protected   []string // likewise
	Rebuildable []string // names of directories that checkpoints leave out

	CommandSecrets []string // patterns of the secrets that commands may read

	// The isolator upholds these.
	Hosts        []string // that commands may reach, as the owner wrote them
	HostPorts    []int    // of the host's loopback, which commands may reach
	PublishPorts []int    // of the commands' loopback, which the host may reach

	ConfigFiles []RelativePath // loaded settings that lie in the root: protected, whatever the patterns say
	Private     []RelativePath // the sandbox's own state that lies in the root: secret, whatever the patterns say
}

// Limits bounds what one call may take.
type Limits struct {
	MaxOutput     int           // bytes of text in one result
	Timeout       time.Duration // of a foreground command that names none
	MaxTimeout    time.Duration // the most that a foreground command may ask for
	RunsPerMinute int           // commands and Python runs together; 0 is no limit
}

// PythonRules is the owner's description of what Python code may do.
type PythonRules struct {
	AllowedImports []string
	Strict         bool          // false turns a miss on the import list into a warning
	Timeout        time.Duration // of a run that names none
	MaxTimeout     time.Duration // the most that a run may ask for
	Resolvers      bool          // code may come from a file in the root
	LogExecutions  bool          // the audit log gets excerpts of each run's input and output
}

// DefaultImports returns the modules that are allowed when the settings name none.
func DefaultImports() []string { return []string{"re", "json", "typing", "dataclasses", "datetime"} }
