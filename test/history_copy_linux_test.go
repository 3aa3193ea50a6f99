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

// A container that has a single file mounted goes on writing the replaced one, as this descriptor does.
func TestAReplacedFileThatIsWrittenLaterCanStillBeUndone(t *testing.T) {
	t.Parallel()
	old := strings.Repeat("old line\n", 30_000)
	b := harness.New(t).Write("large", old)
	held, err := os.Open(b.Path("large"))
	require.NoError(t, err)
	defer held.Close()
	s := b.Serve()
	s.OK("write_file", harness.Args{"path": "large", "content": "new"})
	require.NoError(t, os.WriteFile(fmt.Sprint("/proc/self/fd/", held.Fd()), []byte("late"), 0o600))
	s.OK("undo", nil)
	assert.Equal(t, old, b.Read("large"))
}
