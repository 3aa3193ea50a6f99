//go:build !linux && !darwin

package journal

// bootID is empty, since this system has no sure way to tell one start of the machine from another.
func bootID() string { return "" }
