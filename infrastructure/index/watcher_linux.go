package index

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	nameEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO
	// A write through mmap gives no event until the file is closed.
	contentEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB
	watchMask     = nameEvents | contentEvents | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW
)

// inotify watches each directory. It adds watches by host path, which a link swapped in can misdirect;
// but the swap is an event too, and events do no more than say where to look.
type inotify struct {
	root       string
	fd         int
	maxWatches int
	buffer     []byte
	astray     bool // the root has moved, so host paths no longer lead into it

	mu      sync.Mutex
	numbers map[domain.RelativePath]int32
	paths   map[int32][]domain.RelativePath // more than one while a directory moves, or if it is mounted twice
}

func systemWatcher(root string) watcher { return newInotify(root, watchBudget()) }

func newInotify(root string, maxWatches int) watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return blind{}
	}
	return &inotify{
		root: root, fd: fd, maxWatches: maxWatches, buffer: make([]byte, 32<<10),
		numbers: map[domain.RelativePath]int32{}, paths: map[int32][]domain.RelativePath{},
	}
}

// watchBudget leaves half of the user's watches to their editor and other programs.
func watchBudget() int {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return math.MaxInt
	}
	return limit / 2
}

func (w *inotify) close() error { return unix.Close(w.fd) }

func (w *inotify) watch(dir domain.RelativePath) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	old, known := w.numbers[dir]
	if w.astray || !known && len(w.paths) >= w.maxWatches {
		return false
	}
	path := filepath.Join(w.root, dir.String())
	number, err := -1, error(nil)
	if isLocal(path) {
		number, err = unix.InotifyAddWatch(w.fd, path, watchMask)
	}
	if known && int32(number) == old {
		return true
	}
	w.release(dir)
	if err != nil || number < 0 {
		return false
	}
	w.numbers[dir] = int32(number)
	w.paths[int32(number)] = append(w.paths[int32(number)], dir)
	return true
}

// isLocal reports whether every change to the file system at path goes through this kernel.
func isLocal(path string) bool {
	const vboxsf, lustre, gfs2, gpfs = 0x786f4256, 0x0bd00bd0, 0x01161970, 0x47504653
	// A virtual machine's shared folders. Docker Desktop lays fakeowner over its own, which hides that they are FUSE.
	const fakeowner, parallels, vmware = 0x6a656a63, 0x7c7c6673, 0xbacbacbc
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC,
		unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.AFS_SUPER_MAGIC,
		unix.CODA_SUPER_MAGIC, unix.OCFS2_SUPER_MAGIC, vboxsf, lustre, gfs2, gpfs, fakeowner, parallels, vmware:
		return false
	}
	return true
}

func (w *inotify) keepsTimes(dir domain.RelativePath) bool {
	return isLocal(filepath.Join(w.root, dir.String()))
}

func (w *inotify) forget(dir domain.RelativePath) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.release(dir)
}

func (w *inotify) release(dir domain.RelativePath) {
	number, known := w.numbers[dir]
	if !known {
		return
	}
	delete(w.numbers, dir)
	w.paths[number] = slices.DeleteFunc(w.paths[number], func(p domain.RelativePath) bool { return p == dir })
	if len(w.paths[number]) == 0 {
		delete(w.paths, number)
		_, _ = unix.InotifyRmWatch(w.fd, uint32(number)) // the kernel has done so if the directory is gone
	}
}

// drain reads as much as was queued when it began, so that a busy writer cannot keep it for ever.
func (w *inotify) drain() news {
	var b newNames
	queued, err := unix.IoctlGetInt(w.fd, unix.TIOCINQ)
	for err == nil && queued > 0 {
		var size int
		size, err = unix.Read(w.fd, w.buffer)
		queued -= size
		for events := w.buffer[:max(0, size)]; len(events) > 0; {
			var e event
			e, events = cutEvent(events)
			w.note(&b, e)
		}
	}
	b.lost = b.lost || err != nil || w.astray
	b.doubt = b.doubt || len(b.moving) > 0
	return b.news
}

// event is a struct inotify_event.
type event struct {
	watch        int32
	mask, cookie uint32
	name         string
}

func cutEvent(data []byte) (event, []byte) {
	word := func(i int) uint32 { return binary.NativeEndian.Uint32(data[4*i:]) }
	end := unix.SizeofInotifyEvent + word(3)
	return event{int32(word(0)), word(1), word(2), unix.ByteSliceToString(data[unix.SizeofInotifyEvent:end])}, data[end:]
}

func (w *inotify) note(b *newNames, e event) {
	b.lost = b.lost || e.mask&unix.IN_Q_OVERFLOW != 0
	for _, dir := range w.paths[e.watch] {
		switch {
		case e.name != "":
			b.note(dir.Child(e.name), e)
		case e.mask&(unix.IN_IGNORED|unix.IN_MOVE_SELF) != 0:
			w.astray = w.astray || dir.IsRoot()
			b.add(dir, rebound)
		default:
			b.add(dir, suspected)
		}
	}
}

// newNames follows the names that appear in a run of events, to tell whether one came and went.
// A file that was only renamed, as editors and git do when they save, has not gone.
type newNames struct {
	news
	moving map[uint32]bool // cookies of fresh names that have left one place and not yet reached another
}

func (b *newNames) note(p domain.RelativePath, e event) {
	if e.mask&nameEvents == 0 {
		b.add(p, written)
		return
	}
	b.add(p, rebound)
	b.add(p.Parent(), suspected)
	if b.fresh == nil {
		b.fresh, b.moving = map[domain.RelativePath]bool{}, map[uint32]bool{}
	}
	arrived := e.mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0
	switch {
	case b.fresh[p] && e.mask&unix.IN_MOVED_FROM != 0:
		b.moving[e.cookie] = true
	case b.fresh[p], arrived && e.mask&unix.IN_ISDIR != 0:
		b.doubt = true
	}
	if b.fresh[p] = arrived; arrived {
		delete(b.moving, e.cookie)
	}
}
