package cli

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/cli/internal/clients"
)

// Windows has no tier, but a client there can start the Linux build in WSL 2, which has.

const (
	wslFlag        = "wsl"
	usualInWSL     = "/usr/local/bin/" + programName
	wslOffer       = "Commands and Python need WSL 2: put the Linux build there as " + usualInWSL + ", and take the entry of 'mcp-sandbox client-config CLIENT --" + wslFlag + "'."
	wslConsequence = "that server keeps its history in WSL, so run history and undo there, and start no Windows server on the same root"
)

// windowsAdvice is what doctor adds on Windows.
func windowsAdvice() []string {
	if runtime.GOOS != "windows" {
		return nil
	}
	return []string{wslOffer, "Claude Desktop reads its settings from " + clients.DesktopSettings() + "."}
}

// serveInWSL returns the command line that starts the Linux build with these settings. It changes them to Linux's.
func serveInWSL(program string, loaded *config.Loaded) ([]string, error) {
	var paths wslPaths
	if !strings.HasPrefix(program, "/") {
		program = paths.translate(program)
	}
	settings := &loaded.Config
	settings.Root, settings.AuditLog = paths.translate(settings.Root), paths.translate(settings.AuditLog)
	for _, list := range []*[]string{&settings.MoreRoots, &settings.ReadRoots, &settings.ReadPaths} {
		*list = slices.Clone(*list)
		for i, path := range *list {
			(*list)[i] = paths.translate(path)
		}
	}
	for _, list := range []*[]string{&settings.Secrets, &settings.Protected, &settings.CommandSecrets, &settings.ReadDirs, &settings.WriteDirs} {
		*list = slices.Clone(*list)
		for i, item := range *list {
			(*list)[i] = paths.translateItem(item)
		}
	}
	// Programs for Windows are of no use there, and a Windows drive cannot keep the state private.
	settings.StateDir, settings.Python, settings.SandboxRuntime = "", "", ""

	args := loaded.Args()
	for i, arg := range args {
		if flag, file, _ := strings.Cut(arg, "="); flag == "--config" || flag == "--fast-path-config" {
			args[i] = flag + "=" + paths.translate(file)
		}
	}
	argv := []string{"wsl.exe"}
	if paths.distribution != "" {
		argv = append(argv, "--distribution", paths.distribution)
	}
	// With --exec, no shell reads the arguments.
	return slices.Concat(argv, []string{"--exec", program, "serve"}, args), paths.err
}

// wslPaths turns the absolute paths of Windows into those of one distribution, and keeps the first failure.
type wslPaths struct {
	distribution string // empty is the default one
	err          error
}

// translateItem takes a pattern or a directory in the root, which need not be written as a whole path.
func (w *wslPaths) translateItem(item string) string {
	bare := strings.TrimPrefix(item, "!")
	path := strings.ReplaceAll(bare, `\`, "/")
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = w.translate(home + path[1:])
	} else if strings.HasPrefix(path, "//") || strings.Index(path, ":/") == 1 {
		path = w.translate(bare)
	}
	return strings.TrimSuffix(item, bare) + path
}

func (w *wslPaths) translate(path string) string {
	if path == "" {
		return ""
	}
	slashed := strings.TrimPrefix(strings.ReplaceAll(path, `\`, "/"), "//?/")
	if drive, rest, ok := strings.Cut(slashed, ":/"); ok && len(drive) == 1 {
		return strings.TrimSuffix("/mnt/"+strings.ToLower(drive)+"/"+rest, "/")
	}
	share, isShare := strings.CutPrefix(slashed, "//")
	host, share, _ := strings.Cut(share, "/")
	distribution, rest, _ := strings.Cut(share, "/")
	switch {
	case !isShare || !strings.EqualFold(host, "wsl.localhost") && !strings.EqualFold(host, "wsl$"):
		w.err = cmp.Or(w.err, usagef("WSL cannot reach %s; give a whole path on a drive, or one beneath %s", path, `\\wsl.localhost`))
	case w.distribution != "" && !strings.EqualFold(w.distribution, distribution):
		w.err = cmp.Or(w.err, usagef("the paths lie in two distributions, %s and %s, and a server runs in one", w.distribution, distribution))
	default:
		w.distribution = distribution
	}
	return "/" + rest
}
