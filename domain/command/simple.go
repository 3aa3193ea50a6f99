package command

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Simple is one simple command of a script, as text.
type Simple struct {
	Words   []string // without their quotes; one that an expansion decides is as it was written
	Inputs  []string // the files that it is redirected from
	Outputs []string // and to
}

// SimpleCommands lists the simple commands of a script, at any depth, each after those that are inside it.
// A script that cannot be parsed is split at its operators, since a shell still runs the lines before the error.
func SimpleCommands(script string) (all []Simple) {
	file, err := syntax.NewParser().Parse(&shallowReader{script}, "")
	if err != nil {
		for part := range strings.FieldsFuncSeq(script, func(r rune) bool { return strings.ContainsRune("\n;&|()`", r) }) {
			if words := strings.Fields(part); len(words) > 0 {
				all = append(all, Simple{Words: words})
			}
		}
		return all
	}
	var open []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		if node != nil {
			open = append(open, node)
			return true
		}
		if statement, ok := open[len(open)-1].(*syntax.Stmt); ok {
			if simple := simpleOf(script, statement); len(simple.Words) > 0 {
				all = append(all, simple)
			}
		}
		open = open[:len(open)-1]
		return true
	})
	return all
}

func simpleOf(script string, statement *syntax.Stmt) (simple Simple) {
	source := func(node syntax.Node) string { return script[node.Pos().Offset():node.End().Offset()] }
	text := func(raw *syntax.Word) string {
		if w := (&Router{home: "~"}).evaluate(raw); !w.unknown {
			return w.text
		}
		return source(raw)
	}
	switch cmd := statement.Cmd.(type) {
	case *syntax.CallExpr:
		for _, raw := range cmd.Args {
			simple.Words = append(simple.Words, text(raw))
		}
	case *syntax.DeclClause:
		simple.Words = strings.Fields(source(cmd))
	}
	for _, redirect := range statement.Redirs {
		switch redirect.Op {
		case syntax.RdrIn:
			simple.Inputs = append(simple.Inputs, text(redirect.Word))
		case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.RdrClob, syntax.RdrInOut:
			simple.Outputs = append(simple.Outputs, text(redirect.Word))
		}
	}
	if len(simple.Words) == 0 && len(simple.Inputs)+len(simple.Outputs) > 0 {
		simple.Words = []string{"true"}
	}
	return simple
}
