package host

import (
	"io"
	"os"
	"strings"
	"syscall"
)

const maxSettings = 4 << 20

// ReadSettings returns a file of the user's. It returns nothing for one that a command could have written or redirected.
func (d Dirs) ReadSettings(name string) string {
	if _, err := os.Lstat(name); err != nil { // most are missing, and this finds that in one call
		return ""
	}
	resolved, ok := d.Resolve(name)
	if !ok {
		return ""
	}
	return ReadSmall(resolved)
}

// ReadSmall returns a regular file of the size that settings have, and nothing for anything else.
func ReadSmall(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxSettings {
		return ""
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0) // it may have become a FIFO
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxSettings))
	return string(content)
}

// EscapeGlob returns the pattern that matches only name.
func EscapeGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
}
