//go:build unix

package cli

import "golang.org/x/sys/unix"

// checkWritable tells, without making anything, whether files can be made in a directory.
func checkWritable(dir string) error { return unix.Access(dir+"/.", unix.W_OK) }
