// Package kernel tells the version of Linux, for behaviour that cannot be tried out safely.
package kernel

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// IsAtLeast reports whether the running kernel has this version or a later one.
func IsAtLeast(major, minor int) bool {
	var name unix.Utsname
	_ = unix.Uname(&name) // an empty release is older than any
	return ReleaseIsAtLeast(unix.ByteSliceToString(name.Release[:]), major, minor)
}

// ReleaseIsAtLeast is IsAtLeast for a release such as 6.8.0-31-generic.
func ReleaseIsAtLeast(release string, major, minor int) bool {
	parts := strings.FieldsFunc(release, func(r rune) bool { return r < '0' || r > '9' })
	if len(parts) < 2 {
		return false
	}
	first, _ := strconv.Atoi(parts[0])
	second, _ := strconv.Atoi(parts[1])
	return first > major || first == major && second >= minor
}
