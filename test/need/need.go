// Package need lets a test say what it requires of the machine. A test that lacks it is skipped,
// except under CI, where a silent skip would hide a missing install step.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// That skips the test, or fails it under CI, unless ok. what names the missing thing.
func That(t testing.TB, ok bool, what string) {
	t.Helper()
	switch {
	case ok:
	case os.Getenv("CI") != "":
		t.Fatalf("CI must provide %s", what)
	default:
		t.Skipf("needs %s", what)
	}
}

// Program returns the path of a program on PATH that the test requires.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	That(t, err == nil, name+" on PATH")
	return path
}
