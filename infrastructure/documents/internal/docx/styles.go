package docx

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/markdown"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pack"
)

const (
	levels       = 9 // of headings and of lists
	longestChain = 16
	longestLabel = 100
	bullet       = "-"
)

// styles are found by id. Ids are in the author's language, but the names of Word's own styles are English.
type styles map[string]*pack.Node

func newStyles(root *pack.Node) styles {
	byID := styles{}
	for style := range root.All("style") {
		byID[style.Attr("styleId")] = style
	}
	return byID
}

// look is what kind of paragraph something is.
type look struct {
	heading int // its level, or 0
	list    string
	depth   int
}

// lookOf takes each property from the paragraph, or else from the nearest of its styles that has it.
func (s styles) lookOf(properties *pack.Node) look {
	var outline, list, depth string
	id := properties.Child("pStyle").Attr("val")
	for range longestChain {
		outline = cmp.Or(outline, properties.Child("outlineLvl").Attr("val"))
		list = cmp.Or(list, properties.Child("numPr", "numId").Attr("val"))
		depth = cmp.Or(depth, properties.Child("numPr", "ilvl").Attr("val"))
		if id == "" {
			break
		}
		outline = cmp.Or(outline, outlineByName(cmp.Or(s[id].Child("name").Attr("val"), id)))
		properties, id = s[id].Child("pPr"), s[id].Child("basedOn").Attr("val")
	}
	found := look{list: list}
	if level, err := strconv.Atoi(outline); err == nil && level >= 0 && level < levels {
		found.heading = level + 1
	}
	if level, err := strconv.Atoi(depth); err == nil && level >= 0 && level < levels {
		found.depth = level
	}
	return found
}

func outlineByName(name string) string {
	name = strings.ToLower(name)
	if rest, ok := strings.CutPrefix(name, "heading"); ok {
		if level, err := strconv.Atoi(strings.TrimSpace(rest)); err == nil {
			return strconv.Itoa(level - 1)
		}
	}
	if name == "title" {
		return "0"
	}
	return ""
}

// numbering counts the items of lists. A file holds no numbers, yet its text refers to them.
type numbering struct {
	lists map[string]*list
}

type list struct {
	*counter
	levels   [levels]*pack.Node
	restarts map[int]int // the numbers at which levels begin anew, when this list first reaches them
}

// counter is shared by the lists of one definition.
type counter struct {
	current [levels]int
	begun   [levels]bool
}

// define takes the levels that a definition or an override has.
func (l *list) define(parent *pack.Node) {
	for level := range parent.All("lvl") {
		if i := level.Int("ilvl", parent.Int("ilvl", -1)); i >= 0 && i < levels {
			l.levels[i] = level
		}
	}
}

func newNumbering(root *pack.Node, styles styles) *numbering {
	definitions, definitionOf := map[string]list{}, map[string]string{}
	for use := range root.All("num") {
		definitionOf[use.Attr("numId")] = use.Child("abstractNumId").Attr("val")
	}
	for definition := range root.All("abstractNum") {
		l := list{counter: &counter{}}
		l.define(definition)
		definitions[definition.Attr("abstractNumId")] = l
	}
	// A definition may only name a style, whose own list has the levels.
	for definition := range root.All("abstractNum") {
		if link := definition.Child("numStyleLink"); link != nil {
			id := styles[link.Attr("val")].Child("pPr", "numPr", "numId").Attr("val")
			if linked, ok := definitions[definitionOf[id]]; ok {
				definitions[definition.Attr("abstractNumId")] = linked
			}
		}
	}
	n := &numbering{lists: map[string]*list{}}
	for use := range root.All("num") {
		l := definitions[definitionOf[use.Attr("numId")]]
		l.counter, l.restarts = cmp.Or(l.counter, &counter{}), map[int]int{}
		for override := range use.All("lvlOverride") {
			l.define(override)
			if start := override.Child("startOverride"); start != nil {
				l.restarts[override.Int("ilvl", 0)] = start.Int("val", 1)
			}
		}
		n.lists[use.Attr("numId")] = &l
	}
	return n
}

// next counts an item and returns its label, which is empty if the paragraph is in no list.
func (n *numbering) next(id string, depth int) string {
	l := n.lists[id]
	if l == nil {
		return ""
	}
	if l.current[depth] = l.number(depth); l.begun[depth] {
		l.current[depth]++
	}
	if start, ok := l.restarts[depth]; ok {
		l.current[depth] = start
		delete(l.restarts, depth)
	}
	l.begun[depth] = true
	clear(l.begun[depth+1:])

	level := l.levels[depth]
	label := level.Child("lvlText").Attr("val")
	if level == nil || level.Child("numFmt").Attr("val") == "bullet" || len(label) > longestLabel {
		return bullet
	}
	for i, above := range l.levels[:depth+1] {
		label = strings.ReplaceAll(label, "%"+strconv.Itoa(i+1), markdown.Number(l.number(i), numberStyle(above.Child("numFmt").Attr("val"))))
	}
	return strings.TrimSpace(label)
}

func (l *list) number(depth int) int {
	if l.begun[depth] {
		return l.current[depth]
	}
	return l.levels[depth].Child("start").Int("val", 1)
}

func numberStyle(format string) string {
	return map[string]string{"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}[format]
}
