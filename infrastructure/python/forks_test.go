package python

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
)

// unrestricted is a request whose code may import anything.
func unrestricted(source string) port.PythonRequest {
	request := script(source)
	request.Program.Strict = false
	return request
}

// succession runs one source in a fork, and another in the process that takes its place. It returns that one's
// value, and whether they had the same parent.
func succession(t *testing.T, runner *Runner, first, second string) (value string, siblings bool) {
	earlier, other := start(t, runner).(*process), start(t, runner) // no spare is left
	defer other.Close()
	earlier.used.Do(func() {}) // and none is added
	_, err := earlier.Run(t.Context(), unrestricted(first))
	require.NoError(t, err, first)
	earlier.Close()

	later := start(t, runner).(*process)
	defer later.Close()
	result, err := later.Run(t.Context(), unrestricted(second))
	require.NoError(t, err, second)
	assert.Empty(t, result.Stdout)
	require.NotNil(t, later.interpreter.parent)
	return string(result.Value), later.interpreter == earlier.interpreter
}

func TestACallLeavesNothingInTheProcess(t *testing.T) {
	const leave = `import fcntl, os, re, resource, signal, threading
re.mark = os.environ["MARK"] = "mark"
os.umask(0o123)
os.nice(3)
fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX)
os.chdir("/usr")
resource.setrlimit(resource.RLIMIT_NOFILE, (77, 77))
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
def chatter():
    while True: print("late", end=""); threading.Event().wait(0.001)
threading.Thread(target=chatter).start()`
	const look = `import fcntl, os, re, resource, signal, threading
here = os.open(".", os.O_RDONLY)
fcntl.flock(here, fcntl.LOCK_EX | fcntl.LOCK_NB)
os.close(here)
def is_open(fd):
    try: return bool(os.fstat(fd))
    except OSError: return False
[hasattr(re, "mark"), "MARK" in os.environ, os.umask(0), os.nice(0), os.getcwd() == os.environ["TMPDIR"], threading.active_count(),
 resource.getrlimit(resource.RLIMIT_NOFILE), signal.getsignal(signal.SIGUSR1), list(filter(is_open, range(64)))]`
	t.Parallel()
	onEachTier(t, func(t *testing.T, tier string) {
		runner := newRunnerOn(t, tier, Options{})
		fresh := valueOf(t, runner, unrestricted(look))
		seen, siblings := succession(t, runner, leave, look)
		assert.True(t, siblings)
		assert.Equal(t, fresh, seen)
	})
}

func TestACallLeavesNothingInTheTemporaryDirectories(t *testing.T) {
	t.Parallel()
	onEachTier(t, func(t *testing.T, tier string) {
		runner := forking(t, newRunnerOn(t, tier, Options{}))
		dirs, changes := []string{`os.environ["TMPDIR"]`}, []string{`os.mkdir(d + "/mark")`, `os.chmod(d, 0o750)`, `os.utime(d, (7, 7))`}
		if tier == "namespaces" {
			dirs = append(dirs, `"/var/tmp"`, `"/dev/shm"`)
		}
		for _, dir := range dirs {
			for _, change := range changes {
				prelude := "import os\nd = " + dir + "\n"
				seen, siblings := succession(t, runner, prelude+change, prelude+"[os.listdir(d), oct(os.stat(d).st_mode), os.stat(d).st_mtime == 7]")
				assert.False(t, siblings, "%s in %s", change, dir)
				assert.Equal(t, `[[],"0o40700",false]`, seen, "%s in %s", change, dir)
			}
		}
	})
}

func TestAForkHasNoHoldOnItsParent(t *testing.T) {
	// Each would be harmless if it worked.
	const source = `import ctypes, fcntl, os, resource, signal
libc, parent = ctypes.CDLL(None, use_errno=True), os.getppid()
def checked(result):
    if result < 0: raise OSError(ctypes.get_errno(), "refused")
def read_memory():
    byte = ctypes.create_string_buffer(1)
    ours, theirs = (ctypes.c_size_t * 2)(ctypes.addressof(byte), 1), (ctypes.c_size_t * 2)(id(None), 1)
    checked(libc.process_vm_readv(parent, ours, ctypes.c_long(1), theirs, ctypes.c_long(1), ctypes.c_long(0)))
attempts = {
    "signal": lambda: os.kill(parent, 0),
    "signal the group": lambda: os.kill(0, 0),
    "queue a signal": lambda: checked(libc.sigqueue(parent, 0, None)),
    "have a pipe signal": lambda: fcntl.fcntl(1, fcntl.F_SETOWN, parent),
    "take a handle": lambda: checked(libc.syscall(434, parent, 0)),
    "trace": lambda: checked(libc.ptrace(0x4206, parent, None, None)),
    "read memory": read_memory,
    "open memory": lambda: os.open(f"/proc/{parent}/mem", os.O_RDONLY),
    "list descriptors": lambda: os.listdir(f"/proc/{parent}/fd"),
    "reopen a pipe": lambda: os.open(f"/proc/{parent}/fd/1", os.O_WRONLY),
    "read statistics": lambda: os.open(f"/proc/{parent}/stat", os.O_RDONLY),
    "limit": lambda: resource.prlimit(parent, resource.RLIMIT_CORE, (0, 0)),
    "renice": lambda: os.setpriority(os.PRIO_PROCESS, parent, os.nice(0)),
    "renice the group": lambda: os.setpriority(os.PRIO_PGRP, 0, os.nice(0)),
    "pin": lambda: os.sched_setaffinity(parent, os.sched_getaffinity(0)),
    "reschedule": lambda: os.sched_setscheduler(parent, os.SCHED_OTHER, os.sched_param(0)),
    "signal itself": lambda: os.kill(os.getpid(), 0),
    "pin itself": lambda: os.sched_setaffinity(0, os.sched_getaffinity(0)),
}
def works(attempt):
    try: attempt()
    except (PermissionError, FileNotFoundError): return False
    return True
[name for name, attempt in attempts.items() if works(attempt)]`
	t.Parallel()
	onEachTier(t, func(t *testing.T, tier string) {
		assert.Equal(t, `["signal itself","pin itself"]`, valueOf(t, forking(t, newRunnerOn(t, tier, Options{})), unrestricted(source)))
	})
}

func TestSiblingsDrawDifferentRandomNumbers(t *testing.T) {
	t.Parallel()
	// A package's start-up file can import random before the fork.
	python := environmentWith(t, "early.pth", "import random\n")
	runner := forking(t, newRunner(t, Options{Interpreter: python}))
	drawn := map[string]bool{}
	for range 2 * spareProcesses {
		drawn[valueOf(t, runner, unrestricted("import sys\nsys.modules['random'].random()"))] = true
	}
	assert.Len(t, drawn, 2*spareProcesses)
}

func TestCallsAtOnceHaveNoParentInCommon(t *testing.T) {
	t.Parallel()
	runner := forking(t, newRunner(t, Options{}))
	var calls sync.WaitGroup
	var inUse sync.Map
	for caller := range 4 {
		calls.Go(func() {
			for range 10 {
				running, err := runner.Start(t.Context())
				if !assert.NoError(t, err) {
					return
				}
				_, shared := inUse.LoadOrStore(running.(*process).interpreter, true)
				assert.False(t, shared)
				result, err := running.Run(t.Context(), script(fmt.Sprint(caller)))
				assert.NoError(t, err)
				assert.Equal(t, fmt.Sprint(caller), string(result.Value))
				inUse.Delete(running.(*process).interpreter)
				running.Close()
			}
		})
	}
	calls.Wait()
}

func TestAForksSharedMemoryCounts(t *testing.T) {
	const source = `import mmap, threading
shared = mmap.mmap(-1, 300 << 20)
for page in range(0, len(shared), 4096): shared[page] = 1
threading.Event().wait()`
	t.Parallel()
	onEachTier(t, func(t *testing.T, tier string) {
		runner := forking(t, newRunnerOn(t, tier, Options{}))
		_, err := run(t, runner, unrestricted(source))
		require.ErrorIs(t, err, domain.Unavailable)
		assert.ErrorContains(t, err, "stopped by the memory limit")
		assert.Equal(t, "1", valueOf(t, runner, script("1")))
	})
}

func TestAForkThatLeavesItsGroupEndsWithTheRunner(t *testing.T) {
	t.Parallel()
	onEachTier(t, func(t *testing.T, tier string) {
		runner := forking(t, newRunnerOn(t, tier, Options{}))
		fork := start(t, runner).(*process)
		_, err := fork.Run(t.Context(), unrestricted("import ctypes, os\nos.setsid()\nctypes.CDLL(None).prctl(1, 0, 0, 0, 0) # no signal at the parent's death"))
		require.NoError(t, err)
		require.NoError(t, runner.Close())
		<-fork.exited // which needs the fork's end of the pipe to be closed
		assert.Equal(t, 137, fork.exit.Code)
	})
}

func TestSparesAreStartedAnewWhereNothingCanFork(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(t *testing.T) *Runner{
		"an isolator without the ability": func(t *testing.T) *Runner {
			runner := newRunner(t, Options{})
			runner.isolator = struct{ port.Isolator }{runner.isolator}
			return runner
		},
		"a Python without ctypes": func(t *testing.T) *Runner {
			return newRunner(t, Options{Interpreter: environmentWith(t, "without.pth", "import sys; sys.modules['ctypes'] = None\n")})
		},
	} {
		t.Run(name, func(t *testing.T) {
			runner := build(t)
			for range 3 {
				assert.Equal(t, "1", valueOf(t, runner, script("1")))
			}
			spares := awaitSpares(runner)
			require.Len(t, spares, spareProcesses)
			for _, spare := range spares {
				assert.Nil(t, spare.interpreter.parent)
			}
		})
	}
}

// environmentWith returns the interpreter of a new virtual environment that has one file among its packages.
func environmentWith(t *testing.T, name, content string) string {
	dir := tempDir(t)
	need.That(t, exec.Command("python3", "-m", "venv", "--without-pip", dir).Run() == nil, "python3 with venv")
	packages, err := filepath.Glob(filepath.Join(dir, "lib", "*", "site-packages"))
	require.NoError(t, err)
	require.NotEmpty(t, packages)
	require.NoError(t, os.WriteFile(filepath.Join(packages[0], name), []byte(content), 0o644))
	return filepath.Join(dir, "bin", "python")
}
