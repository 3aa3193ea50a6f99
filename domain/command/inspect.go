package command

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var errTooDeep = errors.New("the command nests deeper than is inspected")

// inspection is one walk over a script. It keeps the first finding of each kind.
type inspection struct {
	router *Router
	dirs   []string // every directory that the script may be in by now, since a cd can fail
	depth  int

	failure string // why the allowlist, flag or path checks are not met
	doubt   string // why the script may write
}

func (in *inspection) fail(format string, args ...any) {
	if in.failure == "" {
		in.failure = fmt.Sprintf(format, args...)
	}
}

func (in *inspection) suspect(format string, args ...any) {
	if in.doubt == "" {
		in.doubt = fmt.Sprintf(format, args...)
	}
}

func (in *inspection) script(script string) {
	switch {
	case len(script) > maxScriptBytes:
		in.fail("the command is longer than the %d bytes that are inspected", maxScriptBytes)
	case strings.ContainsAny(script, "\x00\r"):
		// The parser skips these characters, and shells do not.
		in.fail("the command holds a NUL or a carriage return")
	default:
		file, err := syntax.NewParser().Parse(&shallowReader{script}, "")
		switch {
		case errors.Is(err, errTooDeep):
			in.fail("%v", err)
		case err != nil:
			in.fail("the command does not parse as shell syntax")
		default:
			syntax.Walk(file, in.visit)
		}
	}
}

// shallowReader feeds the parser a little at a time, and stops once it has recursed too far. The parser
// has no limit of its own, and counting brackets would miss the other ways to nest.
type shallowReader struct{ rest string }

func (r *shallowReader) Read(p []byte) (int, error) {
	const piece = 256
	if r.rest == "" {
		return 0, io.EOF
	}
	if runtime.Callers(maxDepth, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	n := copy(p[:min(len(p), piece)], r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// visit names the syntax that is known to be harmless. Anything else raises a doubt.
func (in *inspection) visit(node syntax.Node) bool {
	if node == nil { // the end of a node's children
		in.depth--
		return true
	}
	if in.depth++; in.depth > maxDepth {
		in.fail("%v", errTooDeep)
	}
	switch node := node.(type) {
	case *syntax.File, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.IfClause,
		*syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
	case *syntax.Stmt:
		if node.Background || node.Coprocess {
			in.suspect("the command starts a background process")
		}
	case *syntax.CallExpr:
		in.call(node.Args)
	case *syntax.Redirect:
		in.redirect(node)
	case *syntax.Assign:
		in.assign(node.Name)
	case *syntax.WordIter:
		in.assign(node.Name)
	case *syntax.DeclClause:
		in.allowlist([]word{{text: node.Variant.Value}})
		in.suspect("the command sets a variable")
	case *syntax.ParamExp:
		if !node.Short {
			in.suspect("the command has an expansion that may set a variable")
		}
	case *syntax.CmdSubst, *syntax.ProcSubst:
		in.suspect("the command has a substitution")
	default:
		in.suspect("the command has a loop, a function or other syntax that is not known to be read-only")
	}
	return in.failure == ""
}

func (in *inspection) assign(name *syntax.Lit) {
	if name != nil && (name.Value == "PATH" || name.Value == "HOME" || name.Value == "CDPATH") {
		in.fail("setting %s changes what the command's names mean", name.Value)
	}
	in.suspect("the command sets a variable")
}

func (in *inspection) call(raw []*syntax.Word) {
	if len(raw) == 0 {
		return
	}
	words := make([]word, len(raw))
	for i, w := range raw {
		words[i] = in.router.evaluate(w)
	}
	in.allowlist(words)
	name, args := words[0].text, words[1:]
	for i, arg := range args {
		in.flag(name, arg)
		if !isText(name, args, i) {
			in.argumentPaths(arg)
		}
	}
	if name == "cd" {
		in.changeDirectory(args)
	}
	if !readOnly(name, args) {
		in.suspect("%s is not known to be read-only with these arguments", label(name))
	}
}

func (in *inspection) allowlist(words []word) {
	if !words[0].exact() && words[0].text != "[" {
		in.fail("a program's name is not known until the command runs")
		return
	}
	for _, entry := range in.router.allowed {
		if len(entry) <= len(words) && slices.EqualFunc(entry, words[:len(entry)], func(want string, w word) bool {
			return !w.unknown && w.text == want
		}) {
			return
		}
	}
	in.fail("%s is not on the allowlist", label(words[0].text))
}

// label names a program in a reason, which must hold no host path and no control character.
func label(name string) string {
	if strings.Contains(name, "/") {
		return "a program given by its path"
	}
	return fmt.Sprintf("%.40q", name)
}

func (in *inspection) flag(program string, arg word) {
	for _, blocked := range in.router.blockedFlags {
		if spellsFlag(arg.text, blocked, takesClusters(program)) {
			in.fail("%s is a blocked flag", blocked)
		}
	}
}

// spellsFlag also recognises --flag=value, an abbreviated --fla, and short flags within a cluster.
func spellsFlag(arg, flag string, clusters bool) bool {
	switch {
	case arg == flag:
		return true
	case strings.HasPrefix(flag, "--"):
		return abbreviates(arg, flag)
	}
	return clusters && isCluster(flag) && isCluster(arg) &&
		!strings.ContainsFunc(flag, func(r rune) bool { return !strings.ContainsRune(arg, r) })
}

func isCluster(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && !strings.ContainsFunc(arg[1:], func(r rune) bool { return !isLetter(r) })
}

func (in *inspection) redirect(r *syntax.Redirect) {
	if r.N != nil && !isDescriptor(r.N.Value) {
		in.suspect("the command sets a variable")
	}
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc {
		return
	}
	target := in.router.evaluate(r.Word)
	copies := r.Op == syntax.DplIn || r.Op == syntax.DplOut
	if target.exact() && (target.text == "/dev/null" || copies && isDescriptor(target.text)) {
		return
	}
	in.path(target)
	if r.Op != syntax.RdrIn {
		in.suspect("the command redirects output to a file")
	}
}

func isDescriptor(s string) bool {
	return s == "-" || len(s) == 1 && '0' <= s[0] && s[0] <= '9'
}
