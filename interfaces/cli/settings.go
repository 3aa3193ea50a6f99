package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
)

const (
	ignoreEnvFlag = "ignore-env"
	findRootFlag  = "find-root"
)

// settings collects the flags that every subcommand takes. Their text is left to the config package to read.
type settings struct {
	flags     map[string]string
	file      string
	ignoreEnv bool
	findRoot  bool
	cwd       string // which chooses among several roots; empty is the current directory
}

func addSettings(root *cobra.Command) *settings {
	s := &settings{flags: map[string]string{}}
	flags := root.PersistentFlags()
	flags.SortFlags = false
	flags.StringVar(&s.file, "config", "", "A YAML `file` of settings.")
	flags.BoolVar(&s.ignoreEnv, ignoreEnvFlag, false, "Ignore the MCP_SANDBOX_ variables.")
	flags.BoolVar(&s.findRoot, findRootFlag, false, "With no root set, take the enclosing git work tree, or else this directory, as exec does.")
	for _, setting := range config.Flags() {
		flag := flags.VarPF(&settingFlag{setting, s.flags}, setting.Name, "", setting.Help)
		if setting.Kind == "bool" {
			flag.NoOptDefVal = "true"
		}
		if setting.Choices != nil {
			_ = root.RegisterFlagCompletionFunc(setting.Name, cobra.FixedCompletions(setting.Choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	_ = root.MarkPersistentFlagDirname("root")
	return s
}

// load reads the settings. findRoot, if not nil, supplies the root when none is set.
func (s *settings) load(findRoot config.RootFinder) (*config.Loaded, error) {
	if findRoot == nil && s.findRoot {
		findRoot = workTreeAround(".")
	}
	sources := config.Sources{Flags: s.flags, File: s.file, FindRoot: findRoot}
	if !s.ignoreEnv {
		sources.Environ = os.Environ()
	}
	return config.Load(sources)
}

// settingFlag is the pflag.Value of one setting.
type settingFlag struct {
	config.Flag
	given map[string]string
}

func (f *settingFlag) Type() string { return f.Kind }

func (f *settingFlag) String() string { return f.Default }

func (f *settingFlag) Set(text string) error {
	earlier, repeated := f.given[f.Name]
	if f.Name == "read-root" && exists(text) { // a folder's name may hold a comma
		text = config.ListItem(text)
	}
	switch {
	case f.Name == "root":
		addRoot(f.given, text)
		return nil
	case repeated && f.Kind == "list":
		text = earlier + "," + text
	}
	f.given[f.Name] = text
	return nil
}

// addRoot makes the first directory that is named the root, and the others more roots.
func addRoot(flags map[string]string, dir string) {
	if flags["root"] == "" {
		flags["root"] = dir
	} else if dir != "" {
		flags["more-roots"] = strings.TrimPrefix(flags["more-roots"]+","+config.ListItem(dir), ",")
	}
}

// takeRoots makes each ROOT argument count as --root.
func (s *settings) takeRoots(args []string) {
	for _, dir := range args {
		addRoot(s.flags, dir)
	}
}

// joinBooleans turns "--flag false" into "--flag=false", which is the only form that pflag reads as meant.
// It leaves 0 and 1 alone, since they may be the id of a change.
func joinBooleans(args []string) []string {
	isBoolean := func(arg string) bool {
		return slices.ContainsFunc(config.Flags(), func(f config.Flag) bool { return f.Kind == "bool" && arg == "--"+f.Name })
	}
	joined := make([]string, 0, len(args))
	for i, arg := range args {
		switch strings.ToLower(arg) {
		case "--":
			return append(joined, args[i:]...)
		case "true", "false", "yes", "no", "on", "off":
			if last := len(joined) - 1; last >= 0 && isBoolean(joined[last]) {
				joined[last] += "=" + arg
				continue
			}
		}
		joined = append(joined, arg)
	}
	return joined
}

func explainFlagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError(err.Error())
	}
	if cmd.Name() == "exec" && cmd.Flags().NArg() > 0 {
		return errNoDashes
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return usageError(err.Error() + didYouMean(unknown.GetSpecifiedName(), names))
}
