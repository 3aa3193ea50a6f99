package caches

import (
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// line is a key of an INI or TOML file. Both are read alike, as far as the few keys that carry over need.
type line struct {
	section    string // its header, with the brackets
	number     int    // of the section, since a header can come again
	key, value string
}

type lines []line

func parse(text string) lines { return parseWith(text, false) }

// parseWith takes an indented line as more of the value before it only if indentedLists is set, as pip does.
func parseWith(text string, indentedLists bool) (all lines) {
	var section string
	var number int
	open := false // the last value may go on
	for raw := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		trimmed := withoutComment(raw)
		key, value, assigns := strings.Cut(trimmed, "=")
		if before, after, ok := strings.Cut(trimmed, ": "); ok && len(before) < len(key) {
			key, value, assigns = before, after, true // pip's other spelling
		}
		switch {
		case trimmed == "":
		case open && continues(all[len(all)-1].value, raw, indentedLists && (!assigns || strings.Contains(key, "://"))):
			all[len(all)-1].value += "\n    " + trimmed
		case trimmed[0] == '[':
			section, number, open = trimmed, number+1, false
		case assigns:
			all, open = append(all, line{section, number, strings.TrimSpace(key), strings.TrimSpace(value)}), true
		}
	}
	return all
}

// continues reports whether a line belongs to the value before it: an array that is still open, or an indented list.
func continues(value, raw string, mayBeItem bool) bool {
	if strings.HasPrefix(value, "[") {
		return !strings.HasSuffix(value, "]")
	}
	return (raw[0] == ' ' || raw[0] == '\t') && mayBeItem && !strings.HasPrefix(strings.TrimSpace(raw), "[")
}

func withoutComment(raw string) string {
	text := " " + strings.ReplaceAll(raw, "\t", " ")
	text, _, _ = strings.Cut(text, " #")
	text, _, _ = strings.Cut(text, " ;")
	return strings.TrimSpace(text)
}

// get returns the last value of a key, without its quotes.
func (all lines) get(key string) (value string) {
	for _, l := range all {
		if l.key == key {
			value = strings.Trim(l.value, `"'`)
		}
	}
	return value
}

// carry makes a file in HOME of the lines that keep accepts, and of the one that names a file of certificates.
func (f *Found) carry(file string, all lines, certificatesKey string, keep func(section, key string) bool) {
	var text strings.Builder
	written := 0
	for _, l := range all {
		switch {
		case l.key == certificatesKey:
			l.value = f.certificates.Carry(f.expand(strings.Trim(l.value, `"'`)))
		case !keep(l.section, l.key) || strings.Contains(withoutCredentials(l.value), "${"): // commands lack the variable
			continue
		}
		if l.value == "" {
			continue
		}
		if l.number != written {
			text.WriteString(l.section + "\n")
			written = l.number
		}
		text.WriteString(l.key + " = " + withoutCredentials(l.value) + "\n")
	}
	f.write(file, text.String())
}

func (f *Found) write(name, content string) {
	if content != "" && !slices.ContainsFunc(f.settings, func(file message.File) bool { return file.Path == name }) {
		f.settings = append(f.settings, message.File{Path: name, Mode: message.ModeFile, Content: content})
	}
}

// pass carries over the variables that match the patterns.
func (f *Found) pass(patterns ...string) {
	for _, variable := range host.Passed(patterns) {
		f.env = append(f.env, withoutCredentials(variable))
	}
}

// withoutCredentials removes the user, the password and the query from every URL in a text.
func withoutCredentials(text string) string {
	parts := strings.Split(text, "://")
	for i := 1; i < len(parts); i++ {
		url := parts[i]
		end := len(url)
		if space := strings.IndexAny(url, " \t\n"); space >= 0 {
			end = space
		}
		// People type passwords with any character in them, so all before the last @ goes, unless that begins a scope.
		start := strings.LastIndexByte(strings.ReplaceAll(url[:end], "/@", "//"), '@') + 1
		if hasCutPassword(url[start:]) {
			line, _, _ := strings.Cut(url, "\n")
			if start = strings.LastIndexByte(line, '@') + 1; start == 0 {
				start = len(line) // it goes on in the next part, or names a variable
			}
			end = max(end, start+strings.IndexAny(url[start:]+" ", " \t\n"))
		}
		address, query, _ := strings.Cut(url[start:end], "?")
		if stop := strings.IndexAny(query, `"',|`); stop >= 0 {
			address += query[stop:]
		}
		parts[i] = address + url[end:]
	}
	return strings.Join(parts, "://")
}

// hasCutPassword reports whether what should be a host and a port is a user and the start of a password with a slash or a space in it.
func hasCutPassword(address string) bool {
	authority := address[:strings.IndexAny(address+"/", "/? \t\n\"',|")]
	_, port, _ := strings.Cut(authority[strings.LastIndexByte(authority, ']')+1:], ":")
	return strings.Trim(port, "0123456789") != ""
}

func hasCredentials(text string) bool { return withoutCredentials(text) != text }

// blankCredentials writes over the user and password of every URL in a database, which must keep its length.
func blankCredentials(content string) string {
	parts := strings.Split(content, "://")
	for i := 1; i < len(parts); i++ {
		authority, _, _ := strings.Cut(parts[i], "/")
		if at := strings.LastIndexByte(authority, '@'); at >= 0 && authority[:at] != "git" {
			parts[i] = strings.Repeat("x", at) + parts[i][at:]
		}
	}
	return strings.Join(parts, "://")
}
