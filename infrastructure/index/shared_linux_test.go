package index

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/test/imitate"
)

// In Docker Desktop a shared folder takes watches, but what is written on the host need not give events.
func TestAFolderSharedByDockerDesktopIsNotTrustedForEvents(t *testing.T) {
	if !imitate.Apart(t) {
		return
	}
	const fakeowner = 0x6a656a63
	imitate.Refuse(t, imitate.Refusal{Call: unix.SYS_INOTIFY_ADD_WATCH})
	imitate.Intercept(t, unix.SYS_STATFS, func(call imitate.Call) imitate.Reply {
		call.Write(call.Arguments[1], binary.NativeEndian.AppendUint32(nil, fakeowner))
		return imitate.Reply{}
	})
	var stat unix.Statfs_t
	require.NoError(t, unix.Statfs("/", &stat))
	require.EqualValues(t, fakeowner, stat.Type)

	f := newFixture(t, Options{})
	f.put("dir/file", "1")
	require.NoError(t, f.Settle(t.Context()))
	f.put("dir/file", "22")
	f.put("dir/new", "333")
	assert.Equal(t, 5, f.bytes())
}
