package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// A container that has a single file mounted goes on writing it after it has lost its name, as this descriptor does.
func TestADisplacedFileThatIsWrittenLaterCanStillBeUndone(t *testing.T) {
	old := strings.Repeat("old line\n", 30_000)
	for tool, args := range map[string]harness.Args{
		"write_file":  {"path": "large", "content": "new"},
		"delete_file": {"path": "large"},
		"run_command": {"command": "rm large"},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t).Write("large", old)
			held, err := os.Open(b.Path("large"))
			require.NoError(t, err)
			defer held.Close()
			s := serveBrokered(t, b, "namespaces")
			s.OK(tool, args)
			require.NoError(t, os.WriteFile(fmt.Sprint("/proc/self/fd/", held.Fd()), []byte("late"), 0o600))
			s.OK("undo", nil)
			assert.Equal(t, old, b.Read("large"))
		})
	}
}
