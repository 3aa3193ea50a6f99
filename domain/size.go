package domain

import (
	"strconv"
	"strings"
)

// FormatSize writes a byte count for people, in 1024-based units: "512 B", "1.5 MB".
func FormatSize(bytes int64) string {
	if bytes < 1024 {
		return strconv.FormatInt(bytes, 10) + " B"
	}
	const prefixes = "KMGTPE"
	value, unit := float64(bytes)/1024, 0
	for value >= 1024 {
		value /= 1024
		unit++
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + prefixes[unit:unit+1] + "B"
}
