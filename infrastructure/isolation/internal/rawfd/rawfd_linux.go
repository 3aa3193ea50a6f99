// Package rawfd is for descriptors that no os.File holds.
package rawfd

import "golang.org/x/sys/unix"

// Close closes descriptors.
func Close(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
