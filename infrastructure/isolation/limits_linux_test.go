//go:build amd64 || arm64

package isolation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Every hog here is bounded, and ends by itself if its limit fails to stop it.

func TestMemoryIsLimited(t *testing.T) {
	for name, hog := range map[string]string{
		"one process":      "data = b'x' * (96 << 20)",
		"the whole tree":   "os.fork(); os.fork(); data = b'x' * (24 << 20)",
		"a shared mapping": "data = mmap.mmap(-1, 96 << 20)\nfor _ in range(96): data.write(b'x' * (1 << 20))",
		"a file in memory": "fd = os.memfd_create('hog')\nfor _ in range(96): os.write(fd, b'x' * (1 << 20))",
	} {
		t.Run(name, func(t *testing.T) {
			inBothTiers(t, func(t *testing.T, b *box) {
				b.options.MemoryLimit = 64 << 20
				_, exit := b.run(b.python("import mmap, os, time\n" + hog + "\ntime.sleep(60)"))
				assert.Equal(t, "the memory limit of 64 MB (MCP_SANDBOX_MEMORY_LIMIT)", exit.Limit)
				b.ok("true")
			})
		})
	}
}

func TestTemporaryFilesCountAsMemory(t *testing.T) {
	b := newBox(t, namespaces)
	b.options.MemoryLimit = 32 << 20
	_, exit := b.run("head -c 48M /dev/zero > /dev/shm/hog; sleep 60")
	assert.Contains(t, exit.Limit, "MCP_SANDBOX_MEMORY_LIMIT")
}

func TestMemoryThatIsSharedOrOnlyReservedCountsOnce(t *testing.T) {
	inBothTiers(t, func(_ *testing.T, b *box) {
		b.options.MemoryLimit = 96 << 20
		b.ok(b.python(`
import mmap, os, time
reserved = mmap.mmap(-1, 1 << 30, flags=mmap.MAP_PRIVATE)
data = b'x' * (32 << 20)
os.fork(); os.fork()
time.sleep(0.2)`))
	})
}

func TestProcessesAreLimited(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		b.options.MaxProcesses = 20
		const limit = "the limit of 20 processes and threads (MCP_SANDBOX_PROCESS_LIMIT)"
		_, exit := b.run("for i in $(seq 30); do sleep 60 & done; wait")
		assert.Equal(t, limit, exit.Limit)

		b.ok("for i in $(seq 60); do /bin/true; done")

		_, exit = b.run(b.python("import threading, time\nfor _ in range(30): threading.Thread(target=time.sleep, args=(60,)).start()"))
		assert.Equal(t, limit, exit.Limit)
	})
}

func TestScratchSpaceIsLimited(t *testing.T) {
	for name, script := range map[string]string{
		"temporary files":              `head -c 6M /dev/zero > "$TMPDIR/hog"; sleep 60`,
		"home, by a long command":      "mkdir ~/d; head -c 6M /dev/zero > ~/d/hog; chmod 0 ~/d; sleep 60",
		"home, by a command that ends": "head -c 6M /dev/zero > ~/hog",
	} {
		t.Run(name, func(t *testing.T) {
			inBothTiers(t, func(t *testing.T, b *box) {
				b.options.ScratchLimit = 4 << 20
				_, exit := b.run(script)
				assert.Regexp(t, "limit of 4 MB .*MCP_SANDBOX_SCRATCH_LIMIT", exit.Limit)
				assert.Empty(t, b.ok("ls -A ~; head -c 1M /dev/zero > ~/fits"))
			})
		})
	}
}
