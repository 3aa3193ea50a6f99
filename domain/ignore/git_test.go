package ignore_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

var (
	patternParts = strings.Split(`a,a,b,b,ab,.c,*,*,*,**,**/,/**,/**/,/,/,/,?,[ab],[!a],[^b],[a-c],[c-a],[]a],[a-],[--b],[[:alpha:]],`+
		`[[:punct:]],[[:space:]],[[:no:]],[[:a],[a/],[\]],[,],\,\a,\*,\/, ,\ ,!,#,-,é`, ",")
	// No name is one that Windows forbids or that macOS respells.
	names = []string{"a", "b", "ab", "ba", "a.c", "c", "a b", "!a", "#a", "-", "]", "[ab]", "ß"}

	// Older versions of git take the stars in "a**/b" for "any depth", against their manual.
	gitFault = regexp.MustCompile(`^!?[^*?\[\\]*[^*?\[\\/]\*\*+(\\?/| *$)`)
)

// Each directory of one repository has its own generated patterns and tree, and git judges them all at once.
func TestAgreesWithGit(t *testing.T) {
	git, root := need.Program(t, "git"), t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	patternsOf, ours := map[string]string{}, map[string]bool{}
	for i := range 400 {
		dir, patterns := fmt.Sprint(i), generatePatterns(random)
		require.NoError(t, os.Mkdir(filepath.Join(root, dir), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, dir, ".gitignore"), []byte(patterns), 0o600))
		list := ignore.Parse([]byte(patterns))
		var plant func(parent string, depth int, ignored bool)
		plant = func(parent string, depth int, ignored bool) {
			for _, n := range random.Perm(len(names) - 3*depth)[:4-depth] {
				path, isDir := parent+names[n], depth < 2 && random.IntN(2) == 0
				full := dir + "/" + path
				patternsOf[full], ours[full] = patterns, ignored || list.Match(path, isDir) == ignore.Ignored
				if !isDir {
					require.NoError(t, os.WriteFile(filepath.Join(root, full), nil, 0o600))
					continue
				}
				require.NoError(t, os.Mkdir(filepath.Join(root, full), 0o700))
				plant(path+"/", depth+1, ours[full])
			}
		}
		plant("", 0, false)
	}

	run := func(stdin string, args ...string) string {
		cmd := exec.Command(git, append([]string{"-c", "core.ignoreCase=false"}, args...)...)
		cmd.Dir, cmd.Stdin = root, strings.NewReader(stdin)
		cmd.Env = []string{"HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		require.NoError(t, err)
		return string(out)
	}
	var question strings.Builder
	for path := range ours {
		question.WriteString(path + "\x00")
	}
	run("", "init", "-q")
	theirs := map[string]bool{}
	for path := range strings.SplitSeq(run(question.String(), "check-ignore", "-z", "--stdin"), "\x00") {
		theirs[path] = true
	}
	assert.Greater(t, len(theirs), len(ours)/10, "too few paths are ignored to show anything")
	for path, ignored := range ours {
		assert.Equal(t, theirs[path], ignored, "%q under %q", path, patternsOf[path])
	}
}

func generatePatterns(random *rand.Rand) string {
	var out strings.Builder
	for range 12 {
		pattern := []string{"", "", "!"}[random.IntN(3)]
		for range 1 + random.IntN(4) {
			pattern += patternParts[random.IntN(len(patternParts))]
		}
		if !gitFault.MatchString(pattern) {
			out.WriteString(pattern + []string{"\n", "\n", "\r\n"}[random.IntN(3)])
		}
	}
	return out.String()
}

func FuzzMatch(f *testing.F) {
	for _, part := range patternParts {
		f.Add("a"+part, "a/ab")
		f.Add(part+"b", "ab")
	}
	escaper := regexp.MustCompile(`[^/]`)
	f.Fuzz(func(t *testing.T, pattern, path string) {
		verdict := ignore.Parse([]byte(pattern)).Match(path, true)
		if !strings.ContainsAny(pattern, "\r\n\x00\uFEFF") && ignore.Check(pattern) != nil {
			assert.Equal(t, ignore.Unmatched, verdict, "a pattern that Check rejects matched")
		}
		if !strings.ContainsAny(path, "\r\n\x00") && !strings.Contains("/"+path+"/", "//") {
			itself := "/" + escaper.ReplaceAllString(path, `\$0`)
			assert.Equal(t, ignore.Ignored, ignore.Parse([]byte(pattern+"\n"+itself)).Match(path, false))
		}
	})
}
