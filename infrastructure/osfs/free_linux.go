package osfs

import (
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// freeing bounds the removed files whose blocks are still being freed.
var freeing = make(chan struct{}, 4)

// freeLater holds a file open across its removal, and release closes it in the background. The name
// goes at once, but freeing the blocks, which can take as long as a sync, delays no answer.
func (d *driver) freeLater(p domain.RelativePath) (release func()) {
	fd, err := d.open(p, unix.O_PATH, 0)
	if err != nil {
		return func() {}
	}
	if hasRoomToSpare(fd) {
		select {
		case freeing <- struct{}{}:
			return func() {
				go func() {
					_ = unix.Close(fd)
					<-freeing
				}()
			}
		default:
		}
	}
	_ = unix.Close(fd)
	return func() {}
}

// hasRoomToSpare reports whether the file is on a local disk that does not need its blocks back at once.
// A network file system would keep an open file under another name.
func hasRoomToSpare(fd int) bool {
	const plenty = 1 << 30
	var disk unix.Statfs_t
	if unix.Fstatfs(fd, &disk) != nil || disk.Bavail*uint64(disk.Bsize) < plenty {
		return false
	}
	kind := uint32(disk.Type)
	return kind == unix.EXT4_SUPER_MAGIC || kind == unix.XFS_SUPER_MAGIC || kind == unix.BTRFS_SUPER_MAGIC
}
