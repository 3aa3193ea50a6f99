//go:build !darwin

package osfs

import "os"

func syncNew(f *os.File) error { return f.Sync() }
