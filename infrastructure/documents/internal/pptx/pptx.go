// Package pptx reads PowerPoint's presentations.
package pptx

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/markdown"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/documents/internal/pack"
)

// Read writes the chosen slides of the presentation whose main part is named.
func Read(w *markdown.Writer, p *pack.Package, main string, chosen document.Pages) error {
	relations, relationsErr := p.Relations(main)
	root, err := p.Tree(main)
	if err := cmp.Or(relationsErr, err); err != nil {
		return err
	}
	slides := slices.Collect(root.Child("sldIdLst").All("sldId"))
	return w.Divide(document.Slide, len(slides), nil, chosen, func(number int) error {
		return readSlide(w, p, relations.Target(slides[number-1].Ref()))
	})
}

type slide struct {
	w     *markdown.Writer
	pack  *pack.Package
	links pack.Relations
}

// readSlide writes the title, the other shapes in the order in which a screen reader takes them, and the notes.
func readSlide(w *markdown.Writer, p *pack.Package, part string) error {
	links, linksErr := p.Relations(part)
	root, rootErr := p.Tree(part)
	notes, notesErr := p.Optional(links.Of("notesSlide"))
	if err := cmp.Or(linksErr, rootErr, notesErr); err != nil {
		return err
	}
	s := slide{w, p, links}
	for shape := range root.All("sp") {
		if isTitle(shape) {
			w.Heading(1, s.text(shape))
		}
	}
	if err := s.shapes(root); err != nil {
		return err
	}
	s.links = pack.Relations{} // the notes' own are not read
	for shape := range notes.All("sp") {
		if text := s.text(shape); text != "" && placeholder(shape).Attr("type") == "body" {
			w.Paragraph("<!-- notes -->\n" + text)
		}
	}
	return nil
}

func placeholder(shape *pack.Node) *pack.Node { return shape.Child("nvSpPr", "nvPr", "ph") }

func isTitle(shape *pack.Node) bool {
	kind := placeholder(shape).Attr("type")
	return kind == "title" || kind == "ctrTitle"
}

func (s slide) shapes(parent *pack.Node) (err error) {
	for _, node := range parent.Children {
		switch node.Name {
		case "Fallback": // a second copy, for older programs
		case "sp":
			if !isTitle(node) && placeholder(node).Attr("type") != "sldNum" {
				s.paragraphs(node)
			}
		case "pic":
			s.w.Paragraph(markdown.Picture(node.First("cNvPr").Attr("descr")))
		case "tbl":
			s.table(node)
		case "chart":
			err = s.chart(s.links.Target(node.Ref()))
		case "relIds":
			err = s.diagram(s.links.Target(node.Attr("dm")))
		default:
			err = s.shapes(node)
		}
		if err != nil || !s.w.Room(0) {
			return err
		}
	}
	return nil
}

func (s slide) paragraphs(shape *pack.Node) {
	kind := placeholder(shape).Attr("type")
	isOutline := placeholder(shape) != nil && (kind == "" || kind == "body" || kind == "obj") // which has bullets unless told not to
	var lists numbering
	for paragraph := range shape.All("p") {
		text, properties := s.inline(paragraph), paragraph.Child("pPr")
		if strings.TrimSpace(text) == "" {
			continue
		}
		depth := min(max(properties.Int("lvl", 0), 0), len(lists)-1)
		switch label := lists.next(depth, properties.Child("buAutoNum")); {
		case label != "":
			s.w.Item(depth, label, text)
		case properties.Child("buChar") != nil, isOutline && properties.Child("buNone") == nil:
			s.w.Item(depth, "-", text)
		default:
			s.w.Paragraph(text)
		}
	}
}

// numbering is the list that is going on at each level of a shape.
type numbering [9]struct {
	scheme       string
	start, items int
}

// next counts a paragraph and returns its label, which is empty if it is not numbered. As in PowerPoint, a list ends
// at a paragraph above it, and at one beside it that is not numbered in the same way.
func (n *numbering) next(depth int, numbered *pack.Node) string {
	clear(n[depth+1:])
	list, scheme, start := &n[depth], numbered.Attr("type"), numbered.Int("startAt", 1)
	if numbered == nil || list.scheme != scheme || list.start != start {
		list.scheme, list.start, list.items = scheme, start, 0
	}
	if numbered == nil {
		return ""
	}
	list.items++
	return strconv.Itoa(start+list.items-1) + "."
}

func (s slide) text(parent *pack.Node) string {
	var lines []string
	for paragraph := range parent.All("p") {
		lines = append(lines, s.inline(paragraph))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func (s slide) inline(paragraph *pack.Node) string {
	var text strings.Builder
	for _, run := range paragraph.Children {
		if run.Name == "br" {
			text.WriteByte('\n')
		}
		for piece := range run.All("t") {
			text.WriteString(markdown.Link(piece.Content(), s.links.Target(run.Child("rPr", "hlinkClick").Ref())))
		}
	}
	return text.String()
}

func (s slide) table(node *pack.Node) {
	var table markdown.Table
	for row := range node.All("tr") {
		var cells []string
		for cell := range row.All("tc") {
			cells = append(cells, s.text(cell))
		}
		table.Add(cells...)
	}
	s.w.Table(&table)
}

func (s slide) diagram(part string) error {
	root, err := s.pack.Optional(part)
	for paragraph := range root.All("p") {
		s.w.Item(0, "-", s.inline(paragraph))
	}
	return err
}

// chart writes a chart's title, and each series as a table of the values that were saved with it.
func (s slide) chart(part string) error {
	root, err := s.pack.Optional(part)
	s.w.Paragraph("<!-- chart -->\n" + s.text(root.Child("chart", "title")))
	for series := range root.All("ser") {
		labels, values := points(cmp.Or(series.Child("cat"), series.Child("xVal"))), points(cmp.Or(series.Child("val"), series.Child("yVal")))
		var table markdown.Table
		table.Add("", cmp.Or(series.Child("tx").First("v").Content(), "Value"))
		for _, i := range slices.Sorted(maps.Keys(values)) {
			table.Add(labels[i], values[i])
		}
		s.w.Table(&table)
	}
	return err
}

func points(parent *pack.Node) map[int]string {
	byIndex := map[int]string{}
	for point := range parent.All("pt") {
		i := point.Int("idx", 0)
		byIndex[i] = cmp.Or(byIndex[i], point.Child("v").Content())
	}
	return byIndex
}
