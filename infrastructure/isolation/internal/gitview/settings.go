//go:build unix

package gitview

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain/gitconfig"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const (
	maxIncludeDepth = 10 // git's own
	maxIncludes     = 200

	excludesKey   = "core.excludesfile"
	attributesKey = "core.attributesfile"
	signingKey    = "commit.gpgsign"
	wouldSignKey  = "mcp-sandbox.gpgsign" // the user's signingKey, under a name that git does not act on
)

// settingsWriter makes the files of git's settings for one launch. The user's are copied file by file, with only their
// harmless keys and with their includes' own conditions, so the command's git resolves them as the host's would.
type settingsWriter struct {
	dirs   host.Dirs
	dir    string            // where the command finds the files
	masked map[string]bool   // paths in the root
	added  map[string]string // what each list of patterns gets at its end, by its key

	files    []message.File
	includes int
	signs    bool // some file speaks of signing
}

// write adds a file, and returns its path for the command.
func (s *settingsWriter) write(name, content string) string {
	name += "-" + strconv.Itoa(len(s.files))
	s.files = append(s.files, message.File{Path: name, Mode: message.ModeFile, Content: content})
	return path.Join(s.dir, name)
}

func say(key, value string) string {
	header, line := gitconfig.Setting{Key: key, Value: value}.Format()
	return header + line
}

// ofUser returns the text of all that lies below a repository's own settings.
func (s *settingsWriter) ofUser() string {
	configDir := path.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), expand("~/.config")), "git")
	text := say("include.path", "/etc/gitconfig") + s.patterns(excludesKey, configDir+"/ignore", true) + s.patterns(attributesKey, configDir+"/attributes", true)
	if system := os.Getenv("GIT_CONFIG_SYSTEM"); system != "" {
		text += s.copyOf(system, 0)
	}
	if global := os.Getenv("GIT_CONFIG_GLOBAL"); global != "" {
		return text + s.copyOf(global, 0)
	}
	return text + s.copyOf(configDir+"/config", 0) + s.copyOf(expand("~/.gitconfig"), 0)
}

func expand(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return os.Getenv("HOME") + "/" + rest
	}
	return name
}

func within(dir, name string) string {
	if name = expand(name); path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func (s *settingsWriter) read(file string, depth int) []gitconfig.Entry {
	if s.includes++; depth > maxIncludeDepth || s.includes > maxIncludes {
		return nil
	}
	entries, _ := gitconfig.Parse([]byte(host.ReadSmall(file)))
	return entries
}

func (s *settingsWriter) copyOf(file string, depth int) string {
	var text strings.Builder
	for _, e := range s.read(file, depth) {
		switch {
		case gitconfig.IsInclude(e.Key):
			if included := s.copyOf(within(path.Dir(file), e.Value), depth+1); included != "" {
				// The path is relative, since a later query gets the same files in a directory of its own.
				text.WriteString(say(anchored(e.Key, file), path.Base(s.write("gitconfig", included))))
			}
		case e.Key == excludesKey || e.Key == attributesKey:
			_, isTheUsers := s.dirs.Resolve(file)
			text.WriteString(s.patterns(e.Key, within(s.dirs.Root, e.Value), isTheUsers))
		case e.Key == signingKey:
			s.signs, e.Key = true, wouldSignKey
			fallthrough
		case isHarmless(e.Setting):
			if e.Key == "safe.directory" {
				e.Value = expand(e.Value)
			}
			header, line := e.Format()
			text.WriteString(header + line)
		}
	}
	return text.String()
}

// anchored spells out the directory in an include's condition, since neither HOME nor the file is where it was.
func anchored(key, file string) string {
	_, condition, _ := gitconfig.Split(key)
	kind, pattern, _ := strings.Cut(condition, ":")
	var dir string
	switch {
	case kind != ".gitdir" && kind != ".gitdir/i":
		return key
	case strings.HasPrefix(pattern, "~/"):
		dir, _ = filepath.EvalSymlinks(os.Getenv("HOME"))
	case strings.HasPrefix(pattern, "./"):
		dir, _ = filepath.EvalSymlinks(file)
		dir = path.Dir(dir)
	default:
		return key
	}
	return "includeif" + kind + ":" + host.EscapeGlob(strings.TrimSuffix(dir, "/")) + pattern[1:] + ".path"
}

// patterns sets a key to a copy of the file that it named, with ours added.
func (s *settingsWriter) patterns(key, file string, namedByUser bool) string {
	return say(key, s.write("patterns", s.readPatterns(file, namedByUser)+"\n"+s.added[key]))
}

// readPatterns reads a file only if commands may have it. Whoever made a repository chose the path in its settings, so
// outside the root that has to look like what it is said to be.
func (s *settingsWriter) readPatterns(file string, namedByUser bool) string {
	if !exists(file) {
		return ""
	}
	resolved, err := filepath.EvalSymlinks(file)
	if err != nil {
		return ""
	}
	_, isOutside := s.dirs.Resolve(file)
	relative, isInside := strings.CutPrefix(resolved, s.dirs.Root+"/")
	if isInside && !isCovered(relative, s.masked) || !isInside && (isOutside && namedByUser || hasUsualName(resolved)) {
		return peek(resolved, 0, gitconfig.MaxBytes)
	}
	return ""
}

func hasUsualName(file string) bool {
	name := strings.TrimPrefix(path.Base(file), ".")
	return slices.Contains([]string{"ignore", "exclude", "excludes", "attributes"}, name) ||
		strings.Contains(name, "gitignore") || strings.HasPrefix(name, "gitexclude") || strings.HasPrefix(name, "gitattributes")
}

// ofRepository returns what must override a repository's settings: its own lists of patterns, with ours added.
func (s *settingsWriter) ofRepository(file, top string, depth int) (text string) {
	for _, e := range s.read(file, depth) {
		switch {
		case e.Key == "include.path":
			text += s.ofRepository(within(path.Dir(file), e.Value), top, depth+1)
		case gitconfig.IsInclude(e.Key):
			if included := s.ofRepository(within(path.Dir(file), e.Value), top, depth+1); included != "" {
				text += say(anchored(e.Key, file), s.write("gitconfig", included))
			}
		case e.Key == excludesKey || e.Key == attributesKey:
			text += s.patterns(e.Key, within(top, e.Value), false)
		case e.Key == signingKey:
			s.signs = true
		}
	}
	return text
}
