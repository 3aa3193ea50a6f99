package config

import (
	"encoding/csv"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/hosts"
	"github.com/mcpsandbox/mcp-sandbox/domain/ignore"
)

const maxListItems = 10_000

// splitList reads items between commas or line breaks. As in CSV, quotes let an item hold a comma.
func splitList(text string) ([]string, error) {
	lines := [][]string{strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' })}
	if strings.Contains(text, `"`) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.TrimLeadingSpace, reader.FieldsPerRecord = true, -1
		var err error
		if lines, err = reader.ReadAll(); err != nil {
			return nil, errors.New("a quote in it is misplaced")
		}
	}
	var items []string
	for _, item := range slices.Concat(lines...) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	// Most lists allow everything when they are empty, which a list of blanks can hardly have meant.
	if len(items) == 0 && strings.TrimSpace(text) != "" {
		return nil, errors.New("its items are all blank")
	}
	if len(items) > maxListItems {
		return nil, fmt.Errorf("it has more than %d items", maxListItems)
	}
	return items, nil
}

// joinList is the inverse of splitList.
func joinList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		if strings.TrimSpace(item) == "" || strings.ContainsAny(item, ",\"\n") {
			item = `"` + strings.ReplaceAll(item, `"`, `""`) + `"`
		}
		quoted[i] = item
	}
	return strings.Join(quoted, ",")
}

// list is the syntax of a list whose items are all valid.
func list(of string, valid func(item string) bool) syntax[[]string] {
	return syntax[[]string]{
		form:   form{kind: "list", accepts: "a list of " + of, whenEmpty: "none"},
		format: joinList,
		read: func(v value) ([]string, error) {
			items, err := splitList(v.text)
			for _, item := range items {
				// A word processor's quotes would become part of the item, and a rule that matches nothing protects nothing.
				if strings.IndexAny(strings.TrimPrefix(item, "!"), "\u201c\u201d\u201e\u2018\u2019\u00ab") == 0 {
					return nil, fmt.Errorf("the item %s is in curly quotes; type straight double ones, or none", quote(item))
				}
				if !valid(item) || strings.ContainsFunc(item, unicode.IsControl) {
					return nil, fmt.Errorf("the item %s is not valid", quote(item))
				}
			}
			return items, err
		},
	}
}

func anything(string) bool { return true }

func extensions() syntax[[]string] {
	return list("extensions such as txt, .tar.gz or none", func(item string) bool {
		_, err := domain.NewExtension(item)
		return err == nil
	})
}

// directories are checked against the root only once it is known, since they may be absolute.
func directories() syntax[[]string] {
	s := list(`directories in the root, with no ".."`, func(item string) bool {
		_, err := domain.NewRelativePath(item)
		return err == nil || filepath.IsAbs(item)
	})
	s.whenEmpty = "the whole root"
	return s
}

func patterns() syntax[[]string] {
	s := list("gitignore-style patterns such as *.pem", func(item string) bool { return ignore.Check(item) == nil })
	s.whenEmpty = "only the built-in ones"
	return s
}

func commandSecrets() syntax[[]string] {
	s := patterns()
	s.accepts, s.whenEmpty = "a list of gitignore-style patterns such as .env.test", "none"
	return s
}

func names(of string) syntax[[]string] {
	return list(of, func(item string) bool {
		return !strings.ContainsAny(item, `/\*`) && item != "." && item != ".."
	})
}

func hostPatterns() syntax[[]string] {
	return list("hosts such as example.com, *.example.com or host:8080", func(item string) bool {
		_, err := hosts.Parse([]string{item})
		return err == nil
	})
}

func notInName(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func variableNames() syntax[[]string] {
	return list("variable names such as NODE_ENV or CARGO_*", func(item string) bool {
		return !strings.ContainsFunc(strings.ReplaceAll(item, "*", ""), notInName)
	})
}

func moduleNames() syntax[[]string] {
	return list("module names such as csv or urllib.parse", func(item string) bool {
		return !slices.ContainsFunc(strings.Split(item, "."), func(name string) bool {
			return name == "" || strings.ContainsFunc(name, notInName)
		})
	})
}

func hostPaths() syntax[[]string] {
	s := list("paths", anything)
	split := s.read
	s.read = func(v value) ([]string, error) {
		items, err := split(v)
		for i := 0; i < len(items) && err == nil; i++ {
			// Written out and read again, a name that ends in a space would lose it and grant another path.
			if items[i], err = absolute(items[i], v.base); strings.TrimSpace(items[i]) != items[i] {
				err = errors.New("a path in it ends in a space")
			}
		}
		return items, err
	}
	return s
}
