package index

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// minShortlisted is the number of directories below which listing them all is as quick as reading the file.
const minShortlisted = 50

// shortlists is a port.Shortlists in one file. A directory's shortlist holds for as long as its inode and times are the
// same, since every change to its names sets a time that no program can put back.
//
// The file has a checksum, and then the key, and a path and a shortlist for each directory, each ended by a NUL.
// A shortlist is the directory's stamp in hexadecimal, and then a slash, a kind and a name for each entry.
type shortlists struct {
	files     port.FileSystem
	file, key string
	began     time.Time
	before    map[string]string

	mu      sync.Mutex
	after   map[string]string
	changed bool
	local   map[uint64]bool // by device
}

// Shortlists implements port.Shortlister.
func (x *Index) Shortlists(key string) port.Shortlists {
	// Another build of the program may keep other entries.
	var program unix.Stat_t
	_ = unix.Stat("/proc/self/exe", &program)
	s := &shortlists{files: x.files, file: x.shortlistFile, key: stampOf(&program) + key, began: time.Now(), local: map[uint64]bool{}}
	s.before = readShortlists(s.file, s.key)
	s.after = make(map[string]string, len(s.before))
	return s
}

func stampOf(stat *unix.Stat_t) string {
	return fmt.Sprintf("%x-%x-%x-%x", stat.Dev, stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano())
}

func readShortlists(file, key string) map[string]string {
	data, _ := os.ReadFile(file)
	if len(data) < crc32.Size || binary.LittleEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return nil
	}
	rest, ok := strings.CutPrefix(string(data[crc32.Size:]), key+"\x00")
	fields := strings.Split(rest, "\x00")
	lists := make(map[string]string, len(fields)/2)
	for ; ok && len(fields) >= 2; fields = fields[2:] {
		lists[fields[0]] = fields[1]
	}
	return lists
}

func (s *shortlists) Names(dir domain.RelativePath, keep func(domain.Entry) bool) (kept []domain.Entry, err error) {
	hostPath := s.files.Root() + "/" + dir.String()
	var stat unix.Stat_t
	unknown := unix.Lstat(hostPath, &stat) // first, so that a change during the listing shows next time
	stamp, list := stampOf(&stat), s.before[dir.String()]
	if known, names, _ := strings.Cut(list, "/"); unknown == nil && known == stamp {
		for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == '/' }) {
			kept = append(kept, domain.Entry{Path: dir.Child(name[1:]), Kind: domain.Kind(name[0] - '0')})
		}
		s.note(dir, list, false)
		return kept, nil
	}
	entries, err := s.files.Names(dir)
	fresh := []byte(stamp)
	for _, entry := range entries {
		if keep(entry) {
			kept, fresh = append(kept, entry), append(append(fresh, '/', '0'+byte(entry.Kind)), entry.Path.Name()...)
		}
	}
	if err == nil && unknown == nil && !isRecent(stat.Ctim.Nano(), s.began) && s.isLocal(stat.Dev, hostPath) {
		s.note(dir, string(fresh), true)
	}
	return kept, err
}

func (s *shortlists) note(dir domain.RelativePath, list string, changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.after[dir.String()], s.changed = list, s.changed || changed
}

func (s *shortlists) isLocal(device uint64, hostPath string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.local[device]; !known {
		s.local[device] = isLocal(hostPath)
	}
	return s.local[device]
}

// Save leaves the old file if it fails, which costs only time.
func (s *shortlists) Save() {
	if !s.changed || s.file == "" || len(s.after) < minShortlisted {
		return
	}
	data := append(append(make([]byte, crc32.Size), s.key...), 0)
	for dir, list := range s.after {
		data = append(append(append(append(data, dir...), 0), list...), 0)
	}
	binary.LittleEndian.PutUint32(data, crc32.ChecksumIEEE(data[crc32.Size:]))
	statedir.SaveCache(s.file, data)
}
