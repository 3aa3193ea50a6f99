package osfs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

func TestAFileWhoseContentIsElsewhereIsAPlaceholder(t *testing.T) {
	r := newRepository(t)
	file, name := domain.RelativePath{}.Child("report.txt"), filepath.Join(r.Root(), "report.txt")
	assert.False(t, r.sandbox.IsPlaceholder(file))
	require.NoError(t, os.WriteFile(name, nil, 0o644))
	assert.False(t, r.sandbox.IsPlaceholder(file))

	wide := windows.StringToUTF16Ptr(name)
	require.NoError(t, windows.SetFileAttributes(wide, windows.FILE_ATTRIBUTE_OFFLINE))
	if kept, _ := windows.GetFileAttributes(wide); kept&windows.FILE_ATTRIBUTE_OFFLINE == 0 {
		t.Skip("needs a file system that keeps the offline mark, as Wine's does not")
	}
	assert.True(t, r.sandbox.IsPlaceholder(file))
}
