package broker

import (
	"encoding/binary"
	"maps"

	"golang.org/x/sys/unix"
)

// naming is how a call's first arguments name its file.
type naming uint8

const (
	byHandle naming = 1 << iota
	byPath
	ofLink // a link is not followed
)

// call is the shape of one system call.
type call struct {
	naming naming
	flags  int // the position of its AT_ flags, if it has them
	change func(target int, n *notification, operands []uint64) error
}

// operands returns the position of the first argument after those that name the file.
func (c call) operands() int {
	if c.naming&(byHandle|byPath) == byHandle|byPath {
		return 2
	}
	return 1
}

func calls() map[uint32]call {
	all := map[uint32]call{
		unix.SYS_FCHMOD:    {byHandle, 0, changeMode},
		unix.SYS_FCHMODAT:  {byHandle | byPath, 0, changeMode},
		unix.SYS_FCHMODAT2: {byHandle | byPath, 3, changeMode},
		unix.SYS_FCHOWN:    {byHandle, 0, changeOwner},
		unix.SYS_FCHOWNAT:  {byHandle | byPath, 4, changeOwner},
		unix.SYS_UTIMENSAT: {byHandle | byPath, 3, changeTimes(1)},
	}
	maps.Copy(all, olderCalls())
	return all
}

func changeMode(target int, _ *notification, operands []uint64) error {
	return unix.Chmod(handlePath(target), uint32(operands[0]))
}

func changeOwner(target int, _ *notification, operands []uint64) error {
	return unix.Fchownat(target, "", int(int32(operands[0])), int(int32(operands[1])), unix.AT_EMPTY_PATH)
}

// changeTimes is for two times in seconds, each followed by a fraction of so many nanoseconds, unless that is 0.
func changeTimes(fraction int64) func(int, *notification, []uint64) error {
	return func(target int, n *notification, operands []uint64) error {
		if operands[0] == 0 {
			return unix.UtimesNanoAt(unix.AT_FDCWD, handlePath(target), nil, 0)
		}
		size := 16
		if fraction == 0 {
			size = 8
		}
		data, _ := n.read(operands[0], 2*size)
		if len(data) < 2*size {
			return unix.EFAULT
		}
		times := make([]unix.Timespec, 2)
		for i := range times {
			times[i].Sec = int64(binary.NativeEndian.Uint64(data[i*size:]))
			times[i].Nsec = int64(binary.NativeEndian.Uint64(data[(i+1)*size-8:])) * fraction
		}
		return unix.UtimesNanoAt(unix.AT_FDCWD, handlePath(target), times, 0)
	}
}
