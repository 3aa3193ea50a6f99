package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	profilesKey     = "profiles"
	fastPathSection = "fast_path."
)

// document is a settings file, checked in full: a mistake in a profile shows before the day it is selected.
type document struct {
	path     string
	top      layer
	profiles map[string]layer
}

// readDocument reads a file whose top level holds the keys of section.
func readDocument(path, section string, parse func([]byte) (*yaml.Node, error)) (*document, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, invalid("the settings file %s cannot be read: %v", path, err)
	}
	return parseDocument(path, section, text, parse)
}

func parseDocument(path, section string, text []byte, parse func([]byte) (*yaml.Node, error)) (*document, error) {
	d := &document{path: path, top: layer{}, profiles: map[string]layer{}}
	node, err := parse(text)
	if err != nil {
		return nil, invalid("the settings file %s cannot be read: %v", path, err)
	}
	if node == nil {
		return d, nil
	}
	return d, d.eachKey(node, func(key, content *yaml.Node) error {
		if section == "" && key.Value == profilesKey {
			return d.eachKey(content, d.readProfile)
		}
		return d.readKey(d.top, section, key, content)
	})
}

func (d *document) readProfile(name, content *yaml.Node) error {
	profile := layer{}
	d.profiles[name.Value] = profile
	return d.eachKey(content, func(key, content *yaml.Node) error {
		if key.Value == profilesKey || key.Value == named(profileName).key {
			return d.fault(key, "a profile cannot hold %s; to share settings, use an anchor and <<", key.Value)
		}
		return d.readKey(profile, "", key, content)
	})
}

// eachKey visits a mapping's keys: first those that << merges in, then its own, which therefore win.
func (d *document) eachKey(node *yaml.Node, visit func(key, content *yaml.Node) error) error {
	if node = followAlias(node); isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return d.fault(node, "expected keys with values, such as quota: 1GB")
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if first, twice := lines[key.Value]; twice {
			return d.fault(key, "the key %s was already given on line %d", quote(key.Value), first)
		}
		lines[key.Value] = key.Line
		if key.Tag == "!!merge" {
			if err := d.merge(followAlias(pair[1]), visit); err != nil {
				return err
			}
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag != "!!merge" {
			if err := visit(pair[0], followAlias(pair[1])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *document) merge(node *yaml.Node, visit func(key, content *yaml.Node) error) error {
	if node.Kind != yaml.SequenceNode {
		return d.eachKey(node, visit)
	}
	for _, mapping := range slices.Backward(node.Content) {
		if err := d.eachKey(mapping, visit); err != nil {
			return err
		}
	}
	return nil
}

func (d *document) readKey(into layer, section string, key, content *yaml.Node) error {
	path := section + key.Value
	for _, s := range table() {
		switch {
		case path == s.key || path == s.megabytesKey && path != "":
			return d.readValue(into, s, path, content)
		case strings.HasPrefix(s.key, path+"."):
			return d.eachKey(content, func(key, content *yaml.Node) error { return d.readKey(into, path+".", key, content) })
		}
	}
	return d.fault(key, "%s is not a setting%s", quote(path), suggestKey(section, key.Value))
}

func (d *document) readValue(into layer, s *setting, key string, content *yaml.Node) error {
	if isNull(content) {
		return nil
	}
	text, ok := textOf(content, s.kind == "list")
	if !ok {
		return d.fault(content, "%s accepts %s; put quotes around text that starts with ! * or {", key, s.accepts)
	}
	if key == s.megabytesKey && !strings.ContainsFunc(text, unicode.IsLetter) {
		text += "MB"
	}
	v := value{text: text, origin: fmt.Sprintf("%s:%d %s", d.path, content.Line, key), base: filepath.Dir(d.path)}
	if other, set := into[s]; set && s.megabytesKey != "" && strings.HasSuffix(other.origin, "_mb") != (key == s.megabytesKey) {
		return d.fault(content, "give either %s or %s", s.key, s.megabytesKey)
	}
	into[s] = v
	return s.apply(new(Config), v)
}

// textOf returns a node as a flag would spell it. It refuses a tag, which is what YAML makes of an unquoted !pattern.
func textOf(node *yaml.Node, isList bool) (string, bool) {
	if node.Kind != yaml.SequenceNode || !isList {
		return node.Value, node.Kind == yaml.ScalarNode && strings.HasPrefix(node.Tag, "!!")
	}
	items := make([]string, len(node.Content))
	for i, item := range node.Content {
		var ok bool
		if items[i], ok = textOf(followAlias(item), false); !ok {
			return "", false
		}
	}
	return joinList(items), true
}

// suggestKey looks in every section, and at the variables' names, since the right word in the wrong place is the usual mistake.
func suggestKey(section, word string) string {
	keys := map[string]string{profilesKey: profilesKey}
	for _, s := range table() {
		keys[strings.ToLower(s.name)] = s.key
		for _, key := range []string{s.key, s.megabytesKey} {
			if head, leaf, nested := strings.Cut(key, "."); nested {
				keys[head] = head
				if _, taken := keys[leaf]; !taken || head+"." == section {
					keys[leaf] = key
				}
			}
		}
	}
	near := domain.Nearest(word, slices.Collect(maps.Keys(keys)))
	if len(near) == 0 {
		return "; docs/settings.md lists them all"
	}
	return "; did you mean " + keys[near[0]] + "?"
}

func (d *document) fault(at *yaml.Node, format string, args ...any) error {
	return invalid("%s:%d: %s", d.path, at.Line, fmt.Sprintf(format, args...))
}
