package command

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is what can be known of an argument before the command runs.
type word struct {
	text    string // without its quotes
	glob    bool   // text is a pattern, which stands for any number of arguments
	unknown bool   // an expansion decides it
}

func (w word) exact() bool { return !w.glob && !w.unknown }

func (r *Router) evaluate(raw *syntax.Word) word {
	var (
		w              word
		text, unquoted strings.Builder
	)
	for _, part := range raw.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			unquoted.WriteString(part.Value)
			text.WriteString(unescape(part.Value, ""))
		case *syntax.SglQuoted:
			w.unknown = w.unknown || part.Dollar
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			w.unknown = w.unknown || part.Dollar
			for _, inner := range part.Parts {
				if lit, ok := inner.(*syntax.Lit); ok {
					text.WriteString(unescape(lit.Value, "$`\"\\"))
				} else {
					w.unknown = true
				}
			}
		default:
			w.unknown = true
		}
	}
	w.text = text.String()
	w.glob = strings.ContainsAny(unquoted.String(), "*?") || hasAfter(unquoted.String(), "[", "]")
	w.unknown = w.unknown || hasAfter(unquoted.String(), "{", ",") || hasAfter(unquoted.String(), "{", "..")
	if first, ok := raw.Parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value, "~") {
		w.text = r.expandTilde(w.text)
		w.unknown = w.unknown || strings.HasPrefix(w.text, "~") // another user's home
	}
	return w
}

func hasAfter(s, first, later string) bool {
	_, rest, ok := strings.Cut(s, first)
	return ok && strings.Contains(rest, later)
}

// unescape removes the backslash before each of the given characters, or before all if none is given.
func unescape(s, only string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (only == "" || strings.IndexByte(only, s[i+1]) >= 0) {
			i++
		}
		out = append(out, s[i])
	}
	return string(out)
}

func (r *Router) expandTilde(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return r.home + name[1:]
	}
	return name
}
