// Package message is what the server and its helper say to each other. Both are the same binary, so
// the format has no version. Strings are bytes, since a path need not be UTF-8.
package message

// HelperName is the argv[0] under which the binary becomes the helper.
const HelperName = "mcp-sandbox-helper"

// Where a process in the namespaces tier finds what is its own.
const (
	HomeDir = "/run/mcp-sandbox/home"
	CellDir = "/run/mcp-sandbox/cell"
)

// The entries of a launch's private directory.
const (
	TmpName   = "tmp"
	FilesName = "files"
)

// Setup is the first message to a helper: all that its launches have in common.
// The mount namespace of a helper whose /tmp it is to share travels beside it, if there is one.
type Setup struct {
	Namespaces bool
	Sealed     bool
	OneShot    bool

	Root, Home string   // host paths; empty when sealed
	Grants     []string // canonical host paths, read-only, none within another
	Hidden     []string // host paths that stay unreachable though they lie in a grant
	Files      []File   // made up for the namespace: the links that lead to grants, and /etc/passwd

	Caches     Caches
	Repository Repository
	Tmp        string // in the Landlock tier, the temporary directory that its launches share
	Sockets    bool   // the Outcome comes with a socket, on which the helper makes sockets of its network

	Memory, Tasks, Scratch int64
}

// Caches are directories of the host's that commands may seem to write.
type Caches struct {
	Dirs    []string // canonical, none within another
	Private []string // what stays out of sight in them
	Indexes []string // SQLite databases in them that list what they hold
	Home    string   // the user's, in which most of them lie
	Changes string   // where the commands' writes go
}

// Repository is the one outside the root to which a linked work tree belongs.
type Repository struct {
	Dir      string // canonical; empty if none is shown
	Own      string // the work tree's folder in it, relative to Dir
	Writable bool
}

// RepositoryEntries returns the entries of a Repository that are shown. A bare one can have other work trees among the rest.
func RepositoryEntries() []string {
	return []string{"HEAD", "config", "hooks", "info", "lfs", "logs", "objects", "packed-refs", "refs", "reftable", "shallow", "worktrees"}
}

// The kinds of File, in git's notation.
const (
	ModeFile       = 0o100644
	ModeExecutable = 0o100755
	ModeLink       = 0o120000
	ModeDirectory  = 0o160000
)

// File is an entry for the helper to create, with its parents. A link's content is its target.
type File struct {
	Path    string
	Mode    int64
	Content string
}

// Request is one launch. Its standard streams travel beside it, and then any file whose time is to be set when it is killed.
type Request struct {
	Command
	Env     []string
	Dir     string // absolute
	Private string // the launch's own directory
	Files   []File // below Private/FilesName

	Writable, Frozen []string // relative to the root
	Masks            []Mask
	Unstaged         []string // likewise, for git's excludes; the helper has no use for them

	Filter      string // one more for the process to install, if set
	FilterFlags int64  // if they ask for a listener, the process sends it to the server before the Outcome

	WritesRepository bool
	Forks            bool // it may start processes though it is sealed

	Terminal bool // stdin becomes the controlling terminal
	Proxy    bool // the helper answers with a listener, and announces it in the environment
}

// Command is a program to try, if any, and the shell that takes over if that does not start.
type Command struct {
	Paths     []string // where the program may be
	Argv      []string
	Shell     string
	ShellArgv []string
}

// Mask covers Path with the entry Source of the request's files, or else with a blank one.
type Mask struct{ Path, Source string }

// Outcome answers a Setup, and a Request once its process has started or failed to.
type Outcome struct {
	Step  string // what failed, without any path; empty for success
	Errno int64

	NoBroker  int64 // of a Setup: the errno with which the write broker's filter is refused, if it is
	Overlays  bool  // of a Setup: the caches are copy-on-write, and not read-only
	Listening bool  // this only carries a listener, and the true Outcome follows
}

// The steps whose failure is the caller's doing.
const (
	StepChdir = "enter the working directory"
	StepExec  = "execute the program"
)

// The limits that can end a launch.
const (
	LimitMemory = iota + 1
	LimitTasks
	LimitScratch
)

// Exit is the last message about a launch.
type Exit struct{ Code, Limit int64 }
