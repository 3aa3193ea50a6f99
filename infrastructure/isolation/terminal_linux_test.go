//go:build amd64 || arm64

package isolation_test

import (
	"bufio"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
)

// screen is the user's side of a terminal.
type screen struct {
	*testing.T
	keyboard, tty *os.File
	lines         *bufio.Reader
}

func newScreen(t *testing.T) *screen {
	keyboard, tty, err := pty.Open()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = keyboard.Close(), tty.Close() })
	require.NoError(t, pty.Setsize(keyboard, &pty.Winsize{Rows: 30, Cols: 100}))
	return &screen{T: t, keyboard: keyboard, tty: tty, lines: bufio.NewReader(keyboard)}
}

func (s *screen) press(keys string) {
	_, err := s.keyboard.WriteString(keys)
	require.NoError(s, err)
}

// expect reads up to the next line that starts with ">".
func (s *screen) expect(want string) {
	s.Helper()
	for {
		line, err := s.lines.ReadString('\n')
		require.NoError(s, err)
		if strings.HasPrefix(line, ">") {
			require.Equal(s, want, strings.TrimSpace(line))
			return
		}
	}
}

func TestATerminalIsInteractive(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		s := newScreen(t)
		before, err := unix.IoctlGetTermios(int(s.tty.Fd()), unix.TCGETS)
		require.NoError(t, err)
		process := b.start(port.Launch{Stdin: s.tty, Stdout: s.tty, Stderr: s.tty, Script: `
			echo "> $(stty size)"; read name < /dev/tty
			trap 'echo "> $(stty size)"' WINCH; echo "> hello $name" > /dev/stderr
			while :; do sleep 0.01; done`})

		s.expect("> 30 100")
		s.press("Ann\r")
		s.expect("> hello Ann")
		require.NoError(t, pty.Setsize(s.keyboard, &pty.Winsize{Rows: 40, Cols: 120}))
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGWINCH))
		s.expect("> 40 120")
		s.press("\x03")
		assert.Equal(t, 130, process.Wait().Code)

		after, err := unix.IoctlGetTermios(int(s.tty.Fd()), unix.TCGETS)
		require.NoError(t, err)
		assert.Equal(t, before, after)
	})
}

func TestACommandCannotTypeIntoItsTerminal(t *testing.T) {
	inBothTiers(t, func(t *testing.T, b *box) {
		s := newScreen(t)
		script := b.python("import fcntl, termios\ntry: fcntl.ioctl(1, termios.TIOCSTI, b'x')\nexcept OSError as e: print('>', e.strerror)\nelse: print('> typed')")
		b.start(port.Launch{Stdin: s.tty, Stdout: s.tty, Script: script}).Wait()
		s.expect("> Operation not permitted")
	})
}
