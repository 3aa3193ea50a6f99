package domain

import (
	"strings"
	"unicode"
)

const maxNameBytes = 255

// FileName is a name that may be created: one that works on every supported system alike.
// It does not govern names that already exist.
type FileName struct{ name string }

// NewFileName checks one path component. It fails with InvalidPath.
func NewFileName(name string) (FileName, error) {
	if fault := nameFault(name); fault != "" {
		return FileName{}, InvalidPath.Errorf("%.80q cannot be created: %s", name, fault)
	}
	return FileName{name}, nil
}

func (n FileName) String() string { return n.name }

func nameFault(name string) string {
	switch {
	case strings.TrimSpace(name) == "":
		return "a name may not be blank"
	case len(name) > maxNameBytes:
		return "a name may have at most 255 bytes"
	case strings.ContainsAny(name, `<>:"|?*`):
		return `a name may not hold any of <>:"|?*`
	case strings.ContainsAny(name, `/\`):
		return "a name may not hold a slash or backslash; separate directories with /"
	case strings.ContainsFunc(name, unicode.IsControl):
		return "a name may not hold control characters"
	case strings.HasSuffix(name, ".") || strings.HasSuffix(name, " "):
		return "a name may not end with a dot or a space"
	case isDeviceName(name):
		return "Windows keeps that name for a device"
	}
	return ""
}

func isDeviceName(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	stem = strings.ToUpper(strings.TrimRight(stem, " "))
	switch stem {
	case "CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$":
		return true
	}
	if !strings.HasPrefix(stem, "COM") && !strings.HasPrefix(stem, "LPT") {
		return false
	}
	digit := []rune(stem[3:])
	return len(digit) == 1 && strings.ContainsRune("123456789¹²³", digit[0])
}
