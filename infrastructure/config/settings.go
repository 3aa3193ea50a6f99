package config

import (
	"strings"
	"sync"
	"time"
)

const prefix = "MCP_SANDBOX_"

// The settings that loading itself must know by name.
const (
	rootName           = "ROOT"
	profileName        = "PROFILE"
	fastPathConfigName = "FAST_PATH_CONFIG"
	timeoutName        = "TIMEOUT"
	maxTimeoutName     = "MAX_TIMEOUT"
)

// table lists every setting. Within one source, a later row wins over an earlier one that sets the same thing.
var table = sync.OnceValue(func() []*setting {
	return []*setting{
		define(rootName, "root", hostPath(defaultRoot), func(c *Config) *string { return &c.Root },
			"The directory to work in. Only the default is created when missing."),
		define("MORE_ROOTS", "more_roots", hostPaths(), func(c *Config) *[]string { return &c.MoreRoots },
			"Further directories to work in, each with its own history. Arguments after the first directory are these."),
		define("READ_ROOT", "read_root", hostPaths(), func(c *Config) *[]string { return &c.ReadRoots },
			"Further directories that are only read."),
		define(profileName, "profile", word(), func(c *Config) *string { return &c.profile },
			"default, project (dotfiles allowed, no quota, 500 MB a file, host caches), documents (no quota, 500 MB a file, documents read as text), readonly, or one under profiles in the YAML."),

		define("QUOTA", "file_system.quota", sizeOrOff(), func(c *Config) *int64 { return &c.Quota },
			"Total bytes in the root."),
		define("NOQUOTA", "file_system.noquota", boolean(), func(c *Config) *bool { return &c.noQuota },
			"The same as a quota of off.").standsFor(func(c *Config) map[string]string {
			if c.noQuota {
				return map[string]string{"QUOTA": off}
			}
			return nil
		}),
		define("MAX_FILE_SIZE", "file_system.max_file_size", sizeOrOff(), func(c *Config) *int64 { return &c.MaxFileSize },
			"The largest file that may be written. Larger files can be read in pages.").alsoInMegabytes(),
		define("READ_ONLY", "file_system.read_only", boolean(), func(c *Config) *bool { return &c.ReadOnly },
			"No tool or command changes anything."),
		define("ALLOW_DELETE", "file_system.allow_delete", boolean(), func(c *Config) *bool { return &c.AllowDelete },
			"Allow deleting, and a move that overwrites."),
		define("ALLOW_DIRECTORY_OPS", "file_system.allow_directory_ops", boolean(), func(c *Config) *bool { return &c.AllowDirectoryOps },
			"Allow making, moving and removing directories, and creating a file's parents."),
		define("ALLOW_BINARY", "file_system.allow_binary", boolean(), func(c *Config) *bool { return &c.AllowBinary },
			"Allow binary files and base64 transfers."),
		define("ALLOW_HIDDEN", "file_system.allow_hidden", boolean(), func(c *Config) *bool { return &c.AllowHidden },
			"Allow names that start with a dot, at any depth."),
		define("ALLOWED_EXTENSIONS", "file_system.allowed_extensions", extensions(), func(c *Config) *[]string { return &c.AllowedExtensions },
			"Allow only these extensions. This list beats both kinds of blocking."),
		define("BLOCKED_EXTENSIONS", "file_system.blocked_extensions", extensions(), func(c *Config) *[]string { return &c.BlockedExtensions },
			"Refuse these extensions."),
		define("BLOCK_DANGEROUS", "file_system.block_dangerous", boolean(), func(c *Config) *bool { return &c.BlockDangerous },
			"Refuse the extensions of programs, scripts and installers: exe, bat, sh, js, dll and the like."),
		define("READ_DIRS", "file_system.allowed_read_dirs", directories(), func(c *Config) *[]string { return &c.ReadDirs },
			"Read only beneath these directories of the root, and the write directories."),
		define("WRITE_DIRS", "file_system.allowed_write_dirs", directories(), func(c *Config) *[]string { return &c.WriteDirs },
			"Write only beneath these directories of the root."),
		define("STRICT", "strict", boolean(), func(c *Config) *bool { return &c.strict },
			"Sets both STRICT_DIRS and STRICT_IMPORTS.").standsFor(func(c *Config) map[string]string {
			both := boolean().format(c.strict)
			return map[string]string{"STRICT_DIRS": both, "STRICT_IMPORTS": both}
		}),
		define("STRICT_DIRS", "file_system.strict_mode", boolean(), func(c *Config) *bool { return &c.StrictDirs },
			"False turns a miss on the directory lists into a warning. Nothing else relaxes."),
		define("SECRETS", "file_system.secrets", patterns(), func(c *Config) *[]string { return &c.Secrets },
			"More paths that are neither read nor written. A leading ! lifts a built-in pattern."),
		define("PROTECTED", "file_system.protected", patterns(), func(c *Config) *[]string { return &c.Protected },
			"More paths that are not written. A leading ! lifts a built-in pattern."),
		define("READ_DOCUMENTS", "file_system.read_documents", boolean(), func(c *Config) *bool { return &c.ReadDocuments },
			"read_file and search_content give the text of PDF, Office and other documents unasked."),
		define("MAX_OUTPUT", "max_output", sizeBetween(256, 4*megabyte), func(c *Config) *int64 { return &c.MaxOutput },
			"Text in one result."),
		define("ASK", "ask", boolean(), func(c *Config) *bool { return &c.Ask },
			"Ask you, through a client that can, about a Protected write, a held change or a refused host."),

		define("STATE_DIR", "state_dir", hostPath("the user's state directory"), func(c *Config) *string { return &c.StateDir },
			"Holds one private folder per root, with its history and audit log."),
		define("HISTORY_SIZE", "history_size", sizeOrOff(), func(c *Config) *int64 { return &c.HistorySize },
			"Space for undo. The oldest changes are dropped first; off keeps none."),
		define("REBUILDABLE", "rebuildable", names("directory names such as node_modules"), func(c *Config) *[]string { return &c.Rebuildable },
			"Directories in which history leaves out what commands change, so that undo does not restore them."),

		define("ALLOW_COMMANDS", "commands.enabled", boolean(), func(c *Config) *bool { return &c.AllowCommands },
			"Allow shell commands and jobs."),
		define("ISOLATION", "commands.isolation", oneOf("auto", "namespaces", "landlock", "sandbox-runtime"), func(c *Config) *string { return &c.Isolation },
			"The kernel's confinement. Naming landlock accepts its gaps. On macOS auto is sandbox-runtime. There is no unconfined mode."),
		define("SANDBOX_RUNTIME", "commands.sandbox_runtime", program("srt on PATH"), func(c *Config) *string { return &c.SandboxRuntime },
			"The command of sandbox-runtime, for that tier. It must lie outside the root."),
		define("WRITE_TRACKING", "commands.write_tracking", oneOf("auto", "broker", "compare"), func(c *Config) *string { return &c.WriteTracking },
			"How the writes of commands become known. The broker sees each as it happens; comparing cannot tell them from yours."),
		define(timeoutName, "commands.timeout", duration(), func(c *Config) *time.Duration { return &c.Timeout },
			"Time for a foreground run that asks for none."),
		define(maxTimeoutName, "commands.max_timeout", duration(), func(c *Config) *time.Duration { return &c.MaxTimeout },
			"The most time that a foreground run may ask for."),
		define("MEMORY_LIMIT", "commands.memory_limit", sizeFrom(16*megabyte), func(c *Config) *int64 { return &c.MemoryLimit },
			"Memory for one command."),
		define("PROCESS_LIMIT", "commands.process_limit", count(), func(c *Config) *int { return &c.ProcessLimit },
			"Processes and threads in one command."),
		define("SCRATCH_LIMIT", "commands.scratch_limit", sizeFrom(megabyte), func(c *Config) *int64 { return &c.ScratchLimit },
			"Disk for the commands' private HOME, and as much memory for their /tmp."),
		define("RATE_LIMIT", "commands.rate_limit", countOrOff(), func(c *Config) *int { return &c.RateLimit },
			"Commands and Python runs a minute."),
		define("ALLOWED_DOMAINS", "commands.allowed_domains", hostPatterns(), func(c *Config) *[]string { return &c.AllowedDomains },
			"Hosts that commands may reach. An empty list is no network."),
		define("PASS_ENV", "commands.pass_env", variableNames(), func(c *Config) *[]string { return &c.PassEnv },
			"Variables that commands inherit."),
		define("READ_PATHS", "commands.read_paths", hostPaths(), func(c *Config) *[]string { return &c.ReadPaths },
			"Paths outside the root that commands may read."),
		define("HOST_CACHES", "commands.host_caches", cacheNames(), func(c *Config) *[]string { return &c.HostCaches },
			"The tools whose downloads on this machine commands may use. Your copy never changes. On in the project profile."),
		define("COMMAND_SECRETS", "commands.secrets", commandSecrets(), func(c *Config) *[]string { return &c.CommandSecrets },
			"Secrets in the root that commands may really read. The assistant can then print them."),
		define("WORKTREE_GIT", "commands.worktree_git", oneOf(off, "read", "write"), func(c *Config) *string { return &c.WorktreeGit },
			"What git may do in the repository of a root that is a linked work tree. Undo does not reach there. read in the project profile."),
		define("PUBLISH_PORTS", "commands.publish_ports", ports(), func(c *Config) *[]int { return &c.PublishPorts },
			"Ports of jobs that programs on this machine may reach, on its loopback only."),
		define("HOST_PORTS", "commands.host_ports", ports(), func(c *Config) *[]int { return &c.HostPorts },
			"Ports on this machine's loopback that commands may reach, by plain TCP."),

		define(fastPathConfigName, "fast_path_config", hostPath("none"), func(c *Config) *string { return &c.fastPathConfig },
			"A JSON file that holds the fast_path keys at its top level."),
		define("FAST_PATH_ENABLED", "fast_path.enabled", boolean(), func(c *Config) *bool { return &c.FastPath.Enabled },
			"Let read-only commands run on a read-only root, with nothing to track. They are still confined."),
		define("FAST_PATH_ALLOWLIST", "fast_path.allowlist", list("program names such as ls", anything), func(c *Config) *[]string { return &c.FastPath.Allowlist },
			"Programs that may take the fast route, where their arguments only read."),
		define("FAST_PATH_BLOCKED_FLAGS", "fast_path.blocked_flags", list("flags such as --force", anything), func(c *Config) *[]string { return &c.FastPath.BlockedFlags },
			"Flags that keep a command off the fast route."),
		define("FAST_PATH_BLOCKED_PATHS", "fast_path.blocked_paths", list("paths such as ~/.ssh", anything), func(c *Config) *[]string { return &c.FastPath.BlockedPaths },
			"Paths that keep a command off the fast route."),
		define("FAST_PATH_PROJECT_ONLY", "fast_path.project_only", boolean(), func(c *Config) *bool { return &c.FastPath.ProjectOnly },
			"Keep a command off the fast route if it names a path outside the root."),
		define("FAST_PATH_FALLBACK_TO_SANDBOX", "fast_path.fallback_to_sandbox", boolean(), func(c *Config) *bool { return &c.FastPath.FallbackToSandbox },
			"False refuses a command that fails the allowlist, flag or path checks."),

		define("ALLOW_PYTHON", "code_execution.enabled", boolean(), func(c *Config) *bool { return &c.AllowPython },
			"Allow restricted Python."),
		define("PYTHON", "code_execution.python", program("python3 on PATH"), func(c *Config) *string { return &c.Python },
			"The interpreter, CPython 3.9 or later."),
		define("PYTHON_TIMEOUT", "code_execution.max_execution_time_sec", optionalDuration(), func(c *Config) *time.Duration { return &c.PythonTimeout },
			"Both the default and the most time for Python. If unset, TIMEOUT and MAX_TIMEOUT apply."),
		define("PYTHON_MEMORY_LIMIT", "code_execution.memory_limit", sizeFrom(16*megabyte), func(c *Config) *int64 { return &c.PythonMemoryLimit },
			"Memory for one Python run."),
		define("ALLOWED_IMPORTS", "code_execution.allowed_imports", moduleNames(), func(c *Config) *[]string { return &c.AllowedImports },
			"Modules that Python may import."),
		define("STRICT_IMPORTS", "code_execution.strict_mode", boolean(), func(c *Config) *bool { return &c.StrictImports },
			"False turns a miss on the import list into a warning."),
		define("ALLOW_RESOLVERS", "resolver.enabled", boolean(), func(c *Config) *bool { return &c.AllowResolvers },
			"Allow running a Python file that lies in the root."),
		define("LOG_RESOLVERS", "resolver.log_executions", boolean(), func(c *Config) *bool { return &c.LogResolvers },
			"Put excerpts of each resolver's input, output and exception in the audit log."),

		define("LOG_LEVEL", "log_level", oneOf("debug", "info", "warn", "error", off), func(c *Config) *string { return &c.LogLevel },
			"How much the server logs on stderr."),
		define("LOG_FORMAT", "log_format", oneOf("auto", "json", "text"), func(c *Config) *string { return &c.LogFormat },
			"auto is text on a terminal and JSON otherwise."),
		define("AUDIT_LOG", "audit_log", hostPath("in the state directory"), func(c *Config) *string { return &c.AuditLog },
			"The file that records every call and refusal, as JSON Lines."),
	}
})

// setting is one row of the table.
type setting struct {
	name string // the variable, without its prefix
	key  string // in YAML, with a dot after its section
	help string
	form
	set func(*Config, value) error
	get func(*Config) value

	megabytesKey string                          // a second YAML key, whose bare numbers are megabytes
	expand       func(*Config) map[string]string // of a shorthand: the settings that it sets
}

func define[T any](name, key string, syntax syntax[T], field func(*Config) *T, help string) *setting {
	return &setting{
		name: name, key: key, help: help, form: syntax.form,
		set: func(c *Config, v value) (err error) {
			*field(c), err = syntax.read(v)
			return err
		},
		get: func(c *Config) value { return value{text: syntax.format(*field(c)), origin: "the Config"} },
	}
}

func (s *setting) standsFor(expand func(*Config) map[string]string) *setting {
	s.expand = expand
	return s
}

func (s *setting) alsoInMegabytes() *setting {
	s.megabytesKey = s.key + "_mb"
	return s
}

func (s *setting) variable() string { return prefix + s.name }

func (s *setting) flag() string { return strings.ReplaceAll(strings.ToLower(s.name), "_", "-") }

// apply sets the value, or says what is wrong with it.
func (s *setting) apply(c *Config, v value) error {
	err := s.set(c, v)
	if err == nil {
		return nil
	}
	subject := s.variable()
	if v.origin != subject {
		subject += " (from " + v.origin + ")"
	}
	return invalid("%s is %s: %v; it accepts %s", subject, quote(v.text), err, s.accepts)
}

func named(name string) *setting {
	for _, s := range table() {
		if s.name == name {
			return s
		}
	}
	return nil
}

// Flag describes a setting's flag.
type Flag struct {
	Name    string
	Kind    string // bool, size, duration, number, path, list or word
	Help    string
	Default string
	Choices []string // if only these are accepted
}

// Flags describes the flag of every setting.
func Flags() []Flag {
	defaults := Default()
	flags := make([]Flag, 0, len(table()))
	for _, s := range table() {
		flags = append(flags, Flag{Name: s.flag(), Kind: s.kind, Help: s.help, Default: s.show(&defaults), Choices: s.choices})
	}
	return flags
}

// show writes the setting's value for people.
func (s *setting) show(c *Config) string {
	if text := s.get(c).text; text != "" {
		return text
	}
	return s.whenEmpty
}
