package broker

import "golang.org/x/sys/unix"

// olderCalls returns those that newer architectures do without.
func olderCalls() map[uint32]call {
	const microsecond = 1000
	type arguments = [6]uint64
	inCwd := func(count int, more uint64) func(arguments) arguments {
		return func(a arguments) (shifted arguments) {
			copy(shifted[1:], a[:count])
			shifted[0], shifted[count+1] = cwd, more
			return shifted
		}
	}
	bothInCwd := func(a arguments) arguments { return arguments{cwd, a[0], cwd, a[1]} }
	creat := func(a arguments) arguments {
		return arguments{cwd, a[0], unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC, a[1]}
	}
	return map[uint32]call{
		unix.SYS_CHMOD:     {attributes, change(byPath(follow), modeAt(1)), nil},
		unix.SYS_CHOWN:     {attributes, change(byPath(follow), ownerAt(1)), nil},
		unix.SYS_LCHOWN:    {attributes, change(byPath(noFollow), ownerAt(1)), nil},
		unix.SYS_UTIME:     {attributes, change(byPath(follow), timesAt(1, 0)), nil},
		unix.SYS_UTIMES:    {attributes, change(byPath(follow), timesAt(1, microsecond)), nil},
		unix.SYS_FUTIMESAT: {attributes, change(byPathOrDescriptor(0), timesAt(2, microsecond)), nil},

		unix.SYS_OPEN:    {writes, as((*broker).openAt, inCwd(3, 0)), opening(1)},
		unix.SYS_CREAT:   {writes, as((*broker).openAt, creat), nil},
		unix.SYS_MKDIR:   {writes, as((*broker).mkdirAt, inCwd(2, 0)), nil},
		unix.SYS_MKNOD:   {writes, as((*broker).mknodAt, inCwd(3, 0)), nil},
		unix.SYS_SYMLINK: {writes, as((*broker).symlinkAt, func(a arguments) arguments { return arguments{a[0], cwd, a[1]} }), nil},
		unix.SYS_LINK:    {writes, as((*broker).linkAt, bothInCwd), nil},
		unix.SYS_RENAME:  {writes, as((*broker).renameAt, bothInCwd), nil},
		unix.SYS_UNLINK:  {writes, as((*broker).unlinkAt, inCwd(1, 0)), nil},
		unix.SYS_RMDIR:   {writes, as((*broker).unlinkAt, inCwd(1, unix.AT_REMOVEDIR)), nil},
		unix.SYS_ACCESS:  {writes, as((*broker).accessAt, inCwd(2, 0)), askingToWrite(1)},

		unix.SYS_STAT:     {reads, as((*broker).statAt, inCwd(2, 0)), nil},
		unix.SYS_LSTAT:    {reads, as((*broker).statAt, inCwd(2, unix.AT_SYMLINK_NOFOLLOW)), nil},
		unix.SYS_READLINK: {reads, as((*broker).readlinkAt, inCwd(3, 0)), nil},
	}
}
