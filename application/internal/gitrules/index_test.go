package gitrules

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
)

// git wrote the files in testdata for one commit of a.txt, src/main.go and src/main_test.go. In index4 a.txt
// has another time, and index3 also has the intent to add a file.
const blobOfA = ID("78981922613b2afb6025042ff6bd878ac1994e85")

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return data
}

func stagedIn(t *testing.T, name string) Staged {
	staged, ok := ParseIndex(sample(t, name), 20)
	require.True(t, ok, name)
	return staged
}

func TestIndexesAreEqualIfTheyStageTheSame(t *testing.T) {
	two, three, four := stagedIn(t, "index2"), stagedIn(t, "index3"), stagedIn(t, "index4")
	assert.True(t, two.Equal(four))
	assert.False(t, two.Equal(three))
	assert.True(t, four.tracks("src/main_test.go"))
	assert.False(t, four.tracks("src"))
	assert.True(t, three.tracks("new"))
	assert.Contains(t, two.IDs(), blobOfA)
	assert.Len(t, two.IDs(), 5, "three files and two trees")
	assert.Subset(t, two.IDs(), three.IDs(), "a file that is only intended needs no object")
}

func TestAnIndexThatIsCutInItsEntriesIsNone(t *testing.T) {
	for _, name := range []string{"index2", "index4"} {
		data := sample(t, name)
		for size := range strings.Index(string(data), "TREE") + 20 {
			_, ok := ParseIndex(data[:size], 20)
			require.False(t, ok, "%s cut to %d bytes", name, size)
		}
	}
}

func TestASmallIndexCannotClaimManyLongPaths(t *testing.T) {
	entry := func(added string) string { return strings.Repeat("\x00", 63) + added + "\x00" }
	index := func(length int) []byte {
		return []byte("DIRC\x00\x00\x00\x04\x00\x00\x04\x00" + entry(strings.Repeat("a", length)) + strings.Repeat(entry("b"), 1023) + strings.Repeat("\x00", 20))
	}
	_, ok := ParseIndex(index(1), 20)
	assert.True(t, ok)
	_, ok = ParseIndex(index(3000), 20)
	assert.False(t, ok)
}

func FuzzParseIndex(f *testing.F) {
	for _, name := range []string{"index2", "index3", "index4"} {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		staged, _ := ParseIndex(data, 20)
		require.LessOrEqual(t, len(staged.IDs()), len(data))
	})
}

func objectsOf(files map[string]string) *Objects {
	disk := memory.NewFileSystem()
	for name, content := range files {
		disk.Put(".git/objects/"+name, content)
	}
	return NewObjects(disk, domain.ListedPath(".git"))
}

func TestObjectsAreFoundLooseOrPacked(t *testing.T) {
	index, other := string(sample(t, "pack.idx")), blobOfA[:39]+"0"
	packed := objectsOf(map[string]string{"pack/p.idx": index, "pack/p.pack": ""})
	for _, id := range stagedIn(t, "index2").IDs() {
		assert.True(t, packed.Has(id), id)
	}
	assert.False(t, packed.Has(other))
	assert.False(t, packed.Has("../../config"))
	assert.False(t, objectsOf(map[string]string{"pack/p.idx": index}).Has(blobOfA), "its pack is gone")
	assert.True(t, objectsOf(map[string]string{string(other[:2] + "/" + other[2:]): "x"}).Has(other))
	assert.True(t, objectsOf(map[string]string{"info/alternates": "../other\n"}).Has(other), "another store may have it")
}

func FuzzPackIndex(f *testing.F) {
	f.Add(sample(f, "pack.idx"))
	name := "\x78\x98\x19\x22\x61\x3b\x2a\xfb\x60\x25\x04\x2f\xf6\xbd\x87\x8a\xc1\x99\x4e\x85"
	f.Fuzz(func(t *testing.T, data []byte) {
		if objectsOf(map[string]string{"pack/p.idx": string(data), "pack/p.pack": ""}).Has(blobOfA) {
			require.Contains(t, string(data), name)
		}
	})
}
