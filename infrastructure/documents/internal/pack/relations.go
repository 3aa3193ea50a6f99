package pack

import (
	"path"
	"strings"
)

// Relation is a link from a part of an Office file to another part, or to an address.
type Relation struct {
	Kind   string // the last word of its type, such as styles or hyperlink
	Target string // a part's full name, or an address, which is only ever shown
}

// Relations is the links of one part.
type Relations struct {
	List []Relation
	byID map[string]string
}

// Relations reads the links of a part, or with no name those of the package.
func (p *Package) Relations(part string) (Relations, error) {
	dir, name := path.Split(part)
	root, err := p.Optional(dir + "_rels/" + name + ".rels")
	dir = path.Clean(dir) // or each target could hold on to a long spelling of it
	relations := Relations{byID: map[string]string{}}
	for link := range root.All("Relationship") {
		target := link.Attr("Target")
		if absolute, ok := strings.CutPrefix(target, "/"); ok {
			target = absolute
		} else if link.Attr("TargetMode") != "External" {
			target = path.Join(dir, target)
		}
		relations.List = append(relations.List, Relation{Kind: path.Base(link.Attr("Type")), Target: target})
		relations.byID[link.Attr("Id")] = target
	}
	return relations, err
}

// Target returns where the link with an id leads.
func (r Relations) Target(id string) string { return r.byID[id] }

// Of returns where the first link of a kind leads.
func (r Relations) Of(kind string) string {
	for _, relation := range r.List {
		if relation.Kind == kind {
			return relation.Target
		}
	}
	return ""
}

// Main returns the name of an Office file's main part, or nothing for any other zip.
func (p *Package) Main() (string, error) {
	relations, err := p.Relations("")
	return relations.Of("officeDocument"), err
}
