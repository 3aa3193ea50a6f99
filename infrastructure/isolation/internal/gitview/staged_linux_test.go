package gitview

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/hostpath"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const oddListing = "120000 a1 0\tm/link\x00100644 b2 0\tm/link/below\x00100644 c3 0\tm/../../up\x00100644 d4 0\t/m/absolute\x00" +
	"100755 e5 1\tm/both\x00100644 f6 2\tm/both\x00100644 a7 0\tmore\x00"

func TestAListingKeepsOnlyPlainMaskedNames(t *testing.T) {
	files, objects := parseListing(oddListing, []string{"m"})
	assert.Equal(t, []message.File{{Path: "m/link", Mode: message.ModeLink}, {Path: "m/both", Mode: message.ModeExecutable}}, files)
	assert.Equal(t, []string{"a1", "e5"}, objects)
}

func FuzzParseListing(f *testing.F) {
	f.Add(oddListing)
	f.Fuzz(func(t *testing.T, listing string) {
		files, _ := parseListing(listing, []string{"m"})
		for i, file := range files {
			assert.True(t, filepath.IsLocal(file.Path) && hostpath.Within(file.Path, "m"), file.Path)
			for j, other := range files {
				assert.Equal(t, i == j, hostpath.Within(file.Path, other.Path))
			}
		}
	})
}

// git waits for ever on a FIFO in the place of its index or settings.
func TestAGitThatHangsHoldsUpNoCommand(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(root+"/.git/logs", 0o755))
	synctest.Test(t, func(t *testing.T) {
		asked := 0
		hang := func(ctx context.Context, _ string, _ []string, _ string, _ io.Writer) (int, error) {
			asked++
			<-ctx.Done()
			return 0, ctx.Err()
		}
		git := New("git", host.Dirs{Root: root}, root+"/cache")
		show := func(ctx context.Context) error {
			_, err := git.Show(ctx, &message.Request{Dir: root, Masks: []message.Mask{{Path: ".env"}}}, nil, hang)
			return err
		}
		require.NoError(t, show(t.Context()))

		impatient, cancel := context.WithTimeout(t.Context(), queryTime/2)
		defer cancel()
		assert.ErrorIs(t, show(impatient), context.DeadlineExceeded)

		commits := watchCommits("git", []checkout{checkoutAt(root)})
		require.NoError(t, os.WriteFile(root+"/.git/logs/HEAD", []byte("0 a1 Ann\tcommit: m\n"), 0o644))
		assert.False(t, commits.Unsigned(hang))
		assert.Equal(t, 3, asked)
	})
}

// If this fails after a change of the format, cacheFormat needs a new number.
func TestTheCacheReadsOnlyItsOwnFormat(t *testing.T) {
	const entries = "key\x02\x02a\x04\x02b"
	file, files := t.TempDir()+"/cache", []message.File{{Path: "a", Mode: 2, Content: "b"}}
	for content, want := range map[string][]message.File{
		"staged masks 1\n" + entries: files, "staged masks 2\n" + entries: nil, entries: nil, "staged masks 1\n" + entries[:7]: nil,
	} {
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		got, found := (&cache{file: file}).get("key")
		assert.Equal(t, want, got, "%q", content)
		assert.Equal(t, want != nil, found, "%q", content)
	}
}
