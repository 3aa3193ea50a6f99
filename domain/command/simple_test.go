package command

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSimpleCommands(t *testing.T) {
	words := func(all ...string) Simple { return Simple{Words: all} }
	for script, want := range map[string][]Simple{
		"":                           nil,
		"# only this":                nil,
		`A=1 r\m "a b" ~/c *.o # d`:  {words("rm", "a b", "~/c", "*.o")},
		"a && b | c; (d)":            {words("a"), words("b"), words("c"), words("d")},
		`echo "$(rm x)" $y`:          {words("rm", "x"), words("echo", `"$(rm x)"`, "$y")},
		"for f in a; do rm $f; done": {words("rm", "$f")},
		"export A=1":                 {words("export", "A=1")},
		"cat <<E\nrm x\n$(id)\nE":    {words("id"), words("cat")},
		"sort <in >out 2>&1":         {{Words: []string{"sort"}, Inputs: []string{"in"}, Outputs: []string{"out"}}},
		"{ a; } >>log":               {words("a"), {Words: []string{"true"}, Outputs: []string{"log"}}},
		"rm x\n} | cat y; {":         {words("rm", "x"), words("}"), words("cat", "y"), words("{")},
	} {
		assert.Equal(t, want, SimpleCommands(script), script)
	}
}
