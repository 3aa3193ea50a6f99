// Package docx reads Word's documents, as they would be with all tracked changes accepted.
package docx

import (
	"cmp"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/markdown"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pack"
)

const widestSpan = 64 // columns, of which Word allows 63

type reader struct {
	styles    styles
	numbering *numbering
	links     pack.Relations // of the part that is being read
}

// Read writes the body of the document whose main part is named, and then its notes, comments, headers and footers.
func Read(w *markdown.Writer, p *pack.Package, main string) error {
	relations, relationsErr := p.Relations(main)
	root, rootErr := p.Tree(main)
	styleRoot, stylesErr := p.Optional(relations.Of("styles"))
	numberingRoot, numberingErr := p.Optional(relations.Of("numbering"))
	if err := cmp.Or(relationsErr, rootErr, stylesErr, numberingErr); err != nil {
		return err
	}
	styles := newStyles(styleRoot)
	r := &reader{styles: styles, numbering: newNumbering(numberingRoot, styles), links: relations}
	r.blocks(w, root.Child("body"))
	seen := map[string]bool{} // the first, odd and even pages often have the same header
	for _, kind := range []string{"footnotes", "endnotes", "comments", "header", "footer"} {
		for _, relation := range relations.List {
			if relation.Kind != kind || !w.Room(0) {
				continue
			}
			part, err := p.Optional(relation.Target)
			if r.links, relationsErr = p.Relations(relation.Target); err != nil || relationsErr != nil {
				return cmp.Or(err, relationsErr)
			}
			if kind != "header" && kind != "footer" {
				r.notes(w, part)
			} else if text := r.flat(w, part); text != "" && !seen[text] {
				seen[text] = true
				w.Paragraph("<!-- " + kind + " -->\n" + text)
			}
		}
	}
	return nil
}

func (r *reader) notes(w *markdown.Writer, part *pack.Node) {
	for _, note := range part.Children {
		if text := r.flat(w, note); text != "" && cmp.Or(note.Attr("type"), "normal") == "normal" {
			if author := note.Attr("author"); author != "" {
				text = author + ": " + text
			}
			w.Paragraph(noteLabel(note.Name, note) + ": " + text)
		}
	}
}

func noteLabel(kind string, node *pack.Node) string { return "[^" + kind + node.Attr("id") + "]" }

func (r *reader) flat(w *markdown.Writer, parent *pack.Node) string {
	cell := w.Cell()
	r.blocks(cell, parent)
	return cell.Flat()
}

// isLeftOut reports whether an element holds no text of the document: properties, what was deleted,
// a field's code, a phonetic guide, or a second copy for older programs.
func isLeftOut(node *pack.Node) bool {
	switch node.Name {
	case "", "pPr", "rPr", "sdtPr", "sectPr", "del", "moveFrom", "instrText", "rt", "Fallback":
		return true
	}
	return false
}

func (r *reader) blocks(w *markdown.Writer, parent *pack.Node) {
	for _, node := range parent.Nodes() {
		switch {
		case isLeftOut(node):
		case !w.Room(0):
			return
		case node.Name == "p":
			r.paragraph(w, node)
		case node.Name == "tbl":
			r.table(w, node)
		default:
			r.blocks(w, node)
		}
	}
}

func (r *reader) paragraph(w *markdown.Writer, node *pack.Node) {
	var boxes []*pack.Node
	text := r.inline(node, &boxes)
	look := r.styles.lookOf(node.Child("pPr"))
	label := r.numbering.next(look.list, look.depth)
	switch {
	case strings.TrimSpace(text) == "":
	case look.heading > 0:
		w.Heading(look.heading, strings.TrimPrefix(label, bullet)+" "+text)
	case label != "":
		w.Item(look.depth, label, text)
	default:
		w.Paragraph(text)
	}
	for _, box := range boxes {
		r.blocks(w, box)
	}
}

// inline returns the text within a paragraph, and sets aside the text boxes that are anchored there.
func (r *reader) inline(parent *pack.Node, boxes *[]*pack.Node) string {
	var text strings.Builder
	for _, node := range parent.Children {
		if isLeftOut(node) {
			continue
		}
		switch node.Name {
		case "t":
			text.WriteString(node.Content())
		case "tab", "ptab":
			text.WriteByte('\t')
		case "br", "cr":
			text.WriteByte('\n')
		case "noBreakHyphen":
			text.WriteByte('-')
		case "footnoteReference", "endnoteReference", "commentReference":
			text.WriteString(noteLabel(strings.TrimSuffix(node.Name, "Reference"), node))
		case "hyperlink":
			text.WriteString(markdown.Link(r.inline(node, boxes), r.links.Target(node.Ref())))
		case "txbxContent":
			*boxes = append(*boxes, node)
		case "ffData":
			text.WriteString(fieldValue(node))
		case "inline", "anchor":
			if node.Child("graphic", "graphicData", "pic") != nil {
				text.WriteString(markdown.Picture(node.Child("docPr").Attr("descr")))
			}
			text.WriteString(r.inline(node, boxes))
		default:
			text.WriteString(r.inline(node, boxes))
		}
	}
	return text.String()
}

// fieldValue returns what was chosen in a form's field. What was typed into one is ordinary text.
func fieldValue(field *pack.Node) string {
	if box := field.Child("checkBox"); box != nil {
		state := cmp.Or(box.Child("checked"), box.Child("default"))
		return markdown.Checkbox(state != nil && state.Attr("val") != "0" && state.Attr("val") != "false")
	}
	list := field.Child("ddList")
	chosen := cmp.Or(list.Child("result"), list.Child("default")).Int("val", 0)
	for entry := range list.All("listEntry") {
		if chosen--; chosen < 0 {
			return entry.Attr("val")
		}
	}
	return ""
}

func (r *reader) table(w *markdown.Writer, node *pack.Node) {
	var table markdown.Table
	for row := range node.All("tr") {
		if row.Child("trPr", "del") != nil || !w.Room(table.Len()) {
			continue
		}
		cells := blanks(row.Child("trPr", "gridBefore").Int("val", 0))
		for cell := range row.All("tc") {
			cells = append(append(cells, r.flat(w, cell)), blanks(cell.Child("tcPr", "gridSpan").Int("val", 1)-1)...)
		}
		table.Add(cells...)
	}
	w.Table(&table)
}

func blanks(count int) []string { return make([]string, min(max(count, 0), widestSpan)) }
