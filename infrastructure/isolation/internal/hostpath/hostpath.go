// Package hostpath compares paths as they are spelled. It imports next to nothing, so the helper can use it.
package hostpath

import "strings"

// Within reports whether the clean path is dir or lies beneath it. Nothing is within "".
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}
