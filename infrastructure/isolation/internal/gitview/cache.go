//go:build unix

package gitview

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/codec"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// cacheFormat begins the file, which other versions of the program share. A change in what is kept needs a new number.
const cacheFormat = "staged masks 1\n"

// cache remembers the last staged files: in memory, and in a file for processes that run one command each.
type cache struct {
	file  string
	key   string
	files []message.File
}

func (c *cache) get(key string) ([]message.File, bool) {
	if c.key != key {
		data, _ := os.ReadFile(c.file)
		data, isCurrent := bytes.CutPrefix(data, []byte(cacheFormat+key))
		if !isCurrent {
			return nil, false
		}
		d := codec.NewDecoder(data)
		files := make([]message.File, d.Count())
		for i := range files {
			files[i] = message.File{Path: d.Text(), Mode: d.Int(), Content: d.Text()}
		}
		if d.Err() != nil {
			return nil, false
		}
		c.key, c.files = key, files
	}
	return c.files, true
}

func (c *cache) put(key string, files []message.File) {
	c.key, c.files = key, files
	e := codec.Encoder(cacheFormat + key)
	e.Int(int64(len(files)))
	for _, file := range files {
		e.Text(file.Path)
		e.Int(file.Mode)
		e.Text(file.Content)
	}
	statedir.SaveCache(c.file, e)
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
