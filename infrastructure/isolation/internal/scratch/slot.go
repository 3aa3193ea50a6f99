//go:build unix

package scratch

import (
	"errors"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

const slotPrefix = "server-"

// Slot is a directory that one server at a time has to itself. The next one takes it over, with what is in it.
type Slot struct {
	Dir  string
	lock *os.File
}

// Claim returns the first free slot of that name in dir.
func Claim(dir, name string) (*Slot, error) {
	for number := 1; ; number++ {
		slot := path.Join(dir, slotPrefix+name+"-"+strconv.Itoa(number))
		if err := os.Mkdir(slot, 0o700); err != nil && !os.IsExist(err) {
			return nil, err
		}
		if lock, err := tryLock(slot); !errors.Is(err, unix.EWOULDBLOCK) {
			return &Slot{slot, lock}, err
		}
	}
}

// Release frees the slot.
func (s *Slot) Release() { _ = s.lock.Close() }

func tryLock(dir string) (*os.File, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = lock.Close()
		return nil, err
	}
	return lock, nil
}
