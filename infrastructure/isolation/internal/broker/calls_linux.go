//go:build amd64 || arm64

package broker

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/seccomp"
)

// purpose is why a call is handed to the broker.
type purpose uint8

const (
	attributes purpose = iota // it changes a mode, an owner or times
	writes                    // it changes the root in another way, or bears on how that is done
	reads                     // it could look at a held path
)

// call is how one system call is answered.
type call struct {
	purpose purpose
	answer  func(*broker, *notification) reply

	// If it has conditions, it is only handed over when one holds, or when the program is to see held versions.
	conditions []seccomp.Condition
}

const (
	cwd = 1<<64 + unix.AT_FDCWD // as an argument

	temporaryFile = unix.O_TMPFILE &^ unix.O_DIRECTORY
	writingFlags  = unix.O_ACCMODE | unix.O_CREAT | unix.O_TRUNC | temporaryFile
)

// opening holds for an open that writes, and for two that programs make on what they have just created, which may be held:
// mkdir -p to enter a directory, and the C library to set a mode without following a link.
func opening(flags int) []seccomp.Condition {
	return []seccomp.Condition{
		seccomp.AnyBit(flags, writingFlags), seccomp.AllBits(flags, unix.O_DIRECTORY|unix.O_NOFOLLOW), seccomp.AllBits(flags, unix.O_PATH|unix.O_NOFOLLOW),
	}
}

func askingToWrite(mode int) []seccomp.Condition {
	return []seccomp.Condition{seccomp.AnyBit(mode, unix.W_OK)}
}

// as answers a call as the newer one that it is a special case of.
func as(answer func(*broker, *notification) reply, arguments func(a [6]uint64) [6]uint64) func(*broker, *notification) reply {
	return func(b *broker, n *notification) reply {
		n.args = arguments(n.args)
		return answer(b, n)
	}
}

// upTo clears the arguments that an older call does not have.
func upTo(count int) func([6]uint64) [6]uint64 {
	return func(a [6]uint64) [6]uint64 {
		clear(a[count:])
		return a
	}
}

var calls = sync.OnceValue(func() map[uint32]call {
	all := map[uint32]call{
		unix.SYS_FCHMOD:    {attributes, change(byDescriptor, modeAt(1)), nil},
		unix.SYS_FCHMODAT:  {attributes, change(byPathAt(0), modeAt(2)), nil},
		unix.SYS_FCHMODAT2: {attributes, change(byPathAt(3), modeAt(2)), nil},
		unix.SYS_FCHOWN:    {attributes, change(byDescriptor, ownerAt(1)), nil},
		unix.SYS_FCHOWNAT:  {attributes, change(byPathAt(4), ownerAt(2)), nil},
		unix.SYS_UTIMENSAT: {attributes, change(byPathOrDescriptor(3), timesAt(2, 1)), nil},

		unix.SYS_SETXATTR:               {writes, change(byPath(follow), setExtended), nil},
		unix.SYS_LSETXATTR:              {writes, change(byPath(noFollow), setExtended), nil},
		unix.SYS_FSETXATTR:              {writes, change(byDescriptor, setExtended), nil},
		unix.SYS_REMOVEXATTR:            {writes, change(byPath(follow), removeExtended), nil},
		unix.SYS_LREMOVEXATTR:           {writes, change(byPath(noFollow), removeExtended), nil},
		unix.SYS_FREMOVEXATTR:           {writes, change(byDescriptor, removeExtended), nil},
		unix.SYS_OPENAT:                 {writes, (*broker).openAt, opening(2)},
		unix.SYS_OPENAT2:                {writes, (*broker).openAt2, nil},
		unix.SYS_TRUNCATE:               {writes, (*broker).truncate, nil},
		unix.SYS_MKDIRAT:                {writes, (*broker).mkdirAt, nil},
		unix.SYS_MKNODAT:                {writes, (*broker).mknodAt, nil},
		unix.SYS_SYMLINKAT:              {writes, (*broker).symlinkAt, nil},
		unix.SYS_LINKAT:                 {writes, (*broker).linkAt, nil},
		unix.SYS_UNLINKAT:               {writes, (*broker).unlinkAt, nil},
		unix.SYS_RENAMEAT:               {writes, as((*broker).renameAt, upTo(4)), nil},
		unix.SYS_RENAMEAT2:              {writes, (*broker).renameAt, nil},
		unix.SYS_BIND:                   {writes, (*broker).bind, nil},
		unix.SYS_FACCESSAT:              {writes, as((*broker).accessAt, upTo(3)), askingToWrite(2)},
		unix.SYS_FACCESSAT2:             {writes, (*broker).accessAt, askingToWrite(2)},
		unix.SYS_UMASK:                  {writes, (*broker).umask, nil},
		unix.SYS_LANDLOCK_RESTRICT_SELF: {writes, (*broker).restrictSelf, nil},
		unix.SYS_EXECVE:                 {writes, (*broker).execute, nil},

		unix.SYS_NEWFSTATAT: {reads, (*broker).statAt, nil},
		unix.SYS_STATX:      {reads, (*broker).statx, nil},
		unix.SYS_READLINKAT: {reads, (*broker).readlinkAt, nil},
		unix.SYS_GETDENTS64: {reads, (*broker).list, nil},
		unix.SYS_GETXATTR:   {reads, noExtended(failed(unix.ENODATA)), nil},
		unix.SYS_LGETXATTR:  {reads, noExtended(failed(unix.ENODATA)), nil},
		unix.SYS_LISTXATTR:  {reads, noExtended(reply{}), nil},
		unix.SYS_LLISTXATTR: {reads, noExtended(reply{}), nil},
	}
	maps.Copy(all, olderCalls())
	return all
})

// Calls returns those that a launch's broker must be handed.
func (c Config) Calls() (handed []seccomp.Handover) {
	for _, number := range slices.Sorted(maps.Keys(calls())) {
		switch call := calls()[number]; {
		case call.purpose == attributes, c.Brokering != nil && c.Brokering.ShowsHeld:
			handed = append(handed, seccomp.Handover{Call: number})
		case c.Brokering != nil:
			handed = append(handed, seccomp.Handover{Call: number, Conditions: call.conditions, OnlyLow: call.purpose == reads || call.conditions != nil})
		}
	}
	return handed
}

// answer first guesses that a path whose last name is not followed has no link before that either, which saves a
// look at the disk. Nothing follows a link, so a wrong guess only makes the call fail, and it is then tried with care.
func (b *broker) answer(n *notification) reply {
	b.restoreLimit(n)
	call, first := calls()[n.number], *n
	b.mayGuess, b.guessed = call.purpose != reads, false
	r := call.answer(b, &first)
	if b.mayGuess = false; b.guessed && (r.continues || r.err != nil && !errors.Is(r.err, domain.AlreadyExists)) {
		return call.answer(b, n)
	}
	return r
}

func (b *broker) umask(*notification) reply {
	b.umasks.changed()
	return proceed
}
