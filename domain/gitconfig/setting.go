package gitconfig

import "strings"

// Split returns the parts of a key. The subsection keeps its leading dot, so that an empty one differs from none.
func Split(key string) (section, subsection, name string) {
	first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
	if first < 0 {
		return "", "", key
	}
	return key[:first], key[first:last], key[last+1:]
}

// IsInclude reports whether a key names another file of settings, on a condition or not.
func IsInclude(key string) bool {
	section, _, name := Split(key)
	return (section == "include" || section == "includeif") && name == "path"
}

// Format returns the two lines that say a setting.
func (s Setting) Format() (header, line string) {
	section, subsection, name := Split(s.Key)
	header = "[" + section + "]\n"
	if subsection != "" {
		header = "[" + section + ` "` + escape(subsection[1:]) + "\"]\n"
	}
	if s.Bare {
		return header, "\t" + name + "\n"
	}
	value := escape(s.Value)
	if strings.ContainsAny(value, " \t\r#;") {
		value = `"` + value + `"`
	}
	return header, "\t" + name + " = " + value + "\n"
}

func escape(s string) string {
	s = strings.ReplaceAll(s, `\`, `\\`)
	s = strings.ReplaceAll(s, `"`, `\"`)
	return strings.ReplaceAll(s, "\n", `\n`)
}
