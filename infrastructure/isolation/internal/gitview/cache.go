//go:build unix

package gitview

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// cache remembers the last staged files: in memory, and in a file for processes that run one command each.
type cache struct {
	file  string
	key   string
	files message.Files
}

func (c *cache) get(key string) ([]message.File, bool) {
	if c.key != key {
		var files message.Files
		data, _ := os.ReadFile(c.file)
		if len(data) < len(key) || string(data[:len(key)]) != key || message.Decode(data[len(key):], &files) != nil {
			return nil, false
		}
		c.key, c.files = key, files
	}
	return c.files, true
}

func (c *cache) put(key string, files []message.File) {
	c.key, c.files = key, files
	statedir.SaveCache(c.file, append([]byte(key), message.Encode(&c.files)...))
}

// keyOf names the masks and the state of each index.
func (g *Git) keyOf(repositories []*repository) string {
	hash := sha256.New()
	for _, r := range repositories {
		fmt.Fprintf(hash, "%s\x00%d\x00%s\x00", r.dir, len(r.masks), strings.Join(r.masks, "\x00"))
		gitDir := checkoutAt(path.Join(g.dirs.Root, r.dir)).gitDir
		// A new index can reuse an inode within one tick of the clock, but it ends in its own checksum.
		var stat unix.Stat_t
		_ = unix.Stat(gitDir+"/index", &stat)
		fmt.Fprintln(hash, stat.Ino, stat.Size, stat.Mtim, stat.Ctim, peek(gitDir+"/index", max(0, stat.Size-sha256.Size), sha256.Size))
	}
	return string(hash.Sum(nil))
}

// peek returns some bytes of a regular file, and nothing for anything else.
func peek(name string, offset, length int64) string {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_NOCTTY, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, offset, length))
	return string(data)
}
