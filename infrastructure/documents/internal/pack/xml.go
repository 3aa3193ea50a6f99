package pack

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"iter"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	maxDepth     = 256
	maxItemNodes = 300_000 // elements, attributes and texts, of one item in a stream, such as a row
)

// Node is an element or, if it has no Name, a piece of text. Names have no prefix. A nil Node has nothing in it.
type Node struct {
	Name     string
	Text     string
	Children []*Node

	attributes []xml.Attr
}

// Attr returns an attribute's value, whatever its prefix.
func (n *Node) Attr(name string) string {
	if n != nil {
		for _, attribute := range n.attributes {
			if attribute.Name.Local == name {
				return attribute.Value
			}
		}
	}
	return ""
}

// Int returns an attribute as a number, or otherwise if it is none.
func (n *Node) Int(name string, otherwise int) int {
	if value := n.Attr(name); value != "" {
		if number, err := strconv.ParseInt(value, 10, 32); err == nil {
			return int(number)
		}
	}
	return otherwise
}

// Ref returns the r:id by which an element names another part. It may have a plain id too.
func (n *Node) Ref() string {
	if n != nil {
		for _, attribute := range n.attributes {
			if attribute.Name.Local == "id" && attribute.Name.Space != "" {
				return attribute.Value
			}
		}
	}
	return ""
}

// Nodes returns the children.
func (n *Node) Nodes() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Child follows the first child of each name in turn.
func (n *Node) Child(names ...string) *Node {
	if len(names) == 0 {
		return n
	}
	for _, child := range n.Nodes() {
		if child.Name == names[0] {
			return child.Child(names[1:]...)
		}
	}
	return nil
}

// All yields the elements of a name at any depth, but not those within one of them.
func (n *Node) All(name string) iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.visit(name, yield) }
}

func (n *Node) visit(name string, yield func(*Node) bool) bool {
	for _, child := range n.Nodes() {
		if child.Name == name && !yield(child) || child.Name != name && !child.visit(name, yield) {
			return false
		}
	}
	return true
}

// First returns the first element that All would yield.
func (n *Node) First(name string) *Node {
	for found := range n.All(name) {
		return found
	}
	return nil
}

// Content returns all the text within.
func (n *Node) Content() string {
	if nodes := n.Nodes(); len(nodes) == 1 && nodes[0].Name == "" {
		return nodes[0].Text
	}
	var text strings.Builder
	for piece := range n.All("") {
		text.WriteString(piece.Text)
	}
	return text.String()
}

// Stream reads a part an element at a time. encoding/xml knows no entities but the five, and fetches nothing.
type Stream struct {
	decoder *xml.Decoder
	input   *tokenInput
	depth   int

	nodes, bytes int // that the tree being read may still have
}

// tokenInput bounds one token, which the decoder holds whole.
type tokenInput struct {
	ctx    context.Context
	source io.Reader
	limits Limits
	length int
}

func (t *tokenInput) Read(data []byte) (int, error) {
	if t.length > t.limits.token {
		return 0, domain.FileTooLarge.Errorf("it has a piece of XML that is longer than %s", domain.FormatSize(int64(t.limits.token)))
	}
	if err := t.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := t.source.Read(data)
	t.length += n
	return n, err
}

// Stream opens a part.
func (p *Package) Stream(name string) (*Stream, error) {
	part, err := p.open(name)
	if err != nil {
		return nil, err
	}
	input := &tokenInput{ctx: p.ctx, limits: p.limits, source: transform.NewReader(part, unicode.BOMOverride(transform.Nop))}
	s := &Stream{decoder: xml.NewDecoder(input), input: input}
	s.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil } // UTF-16 has a mark
	return s, nil
}

// Tree reads a whole part, and returns its root.
func (p *Package) Tree(name string) (*Node, error) {
	s, err := p.Stream(name)
	if err != nil {
		return nil, err
	}
	for root, err := range s.Elements() {
		if err != nil {
			return nil, err
		}
		s.nodes, s.bytes = p.limits.partNodes, p.limits.treeBytes
		return root, s.fill(root)
	}
	return nil, Damaged(errors.New(name + " is empty"))
}

// Optional is Tree for a part that may be missing, which then reads as an empty one.
func (p *Package) Optional(name string) (*Node, error) {
	if !p.Has(name) {
		return &Node{}, nil
	}
	return p.Tree(name)
}

func (s *Stream) token() (xml.Token, error) {
	s.input.length = 0
	token, err := s.decoder.RawToken()
	switch token.(type) {
	case xml.StartElement:
		if s.depth++; s.depth > maxDepth {
			return nil, domain.FileTooLarge.Errorf("its XML is nested more than %d deep", maxDepth)
		}
	case xml.EndElement:
		s.depth--
	}
	if errors.Is(err, io.EOF) && s.depth != 0 {
		err = io.ErrUnexpectedEOF
	}
	return token, err
}

// Elements yields each element as it starts, at any depth and without its children. It ends after an error.
func (s *Stream) Elements() iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		for {
			token, err := s.token()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, Damaged(err))
				}
				return
			}
			if start, ok := token.(xml.StartElement); ok && !yield(&Node{Name: start.Name.Local, attributes: start.Attr}, nil) {
				return
			}
		}
	}
}

// Fill reads the children of the element that was just yielded. Elements goes on after them.
func (s *Stream) Fill(n *Node) error {
	s.nodes, s.bytes = maxItemNodes, s.input.limits.treeBytes
	return s.fill(n)
}

func (s *Stream) fill(n *Node) error {
	for s.nodes >= 0 {
		token, err := s.token()
		if err != nil {
			return Damaged(err)
		}
		if s.bytes -= s.input.length; s.bytes < 0 {
			return domain.FileTooLarge.Errorf("it has an element of XML that is longer than %s", domain.FormatSize(int64(s.input.limits.treeBytes)))
		}
		switch token := token.(type) {
		case xml.StartElement:
			child := &Node{Name: token.Name.Local, attributes: token.Attr}
			n.Children, s.nodes = append(n.Children, child), s.nodes-1-len(token.Attr)
			if err := s.fill(child); err != nil {
				return err
			}
		case xml.CharData:
			n.Children, s.nodes = append(n.Children, &Node{Text: string(token)}), s.nodes-1
		case xml.EndElement:
			return nil
		}
	}
	return domain.FileTooLarge.Errorf("its XML has too many elements")
}

// Again opens a part that Stream has opened, without counting it twice towards the limit.
func (p *Package) Again(name string) (*Stream, error) {
	p.unpacked -= p.parts[key(name)].UncompressedSize64
	return p.Stream(name)
}
