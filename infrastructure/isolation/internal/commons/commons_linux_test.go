package commons

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enrol makes this very process a member, in place of a helper.
func enrol(t *testing.T, dir string, isServer bool) *Member {
	register, err := Open(t.Context(), dir, isServer)
	require.NoError(t, err)
	defer register.Close()
	member, err := register.Add(os.Getpid(), 7)
	require.NoError(t, err)
	t.Cleanup(member.Leave)
	return member
}

func finds(t *testing.T, dir string, isServer bool) bool {
	register, err := Open(t.Context(), dir, isServer)
	require.NoError(t, err)
	defer register.Close()
	assert.Nil(t, register.Find(8), "the terms differ")
	found := register.Find(7)
	if found != nil {
		found.Close()
	}
	return found != nil
}

func TestAnyoneJoinsButASecondServer(t *testing.T) {
	dir := t.TempDir()
	assert.False(t, finds(t, dir, false))
	enrol(t, dir, false)
	assert.True(t, finds(t, dir, true))
	server := enrol(t, dir, true)
	assert.True(t, finds(t, dir, false))
	assert.False(t, finds(t, dir, true))
	server.Leave()
	assert.True(t, finds(t, dir, true))
}

func TestNobodyJoinsAMemberThatHasGone(t *testing.T) {
	dir := t.TempDir()
	killed := enrol(t, dir, false)
	require.NoError(t, killed.file.Close())
	assert.False(t, finds(t, dir, false))
	assert.NoFileExists(t, killed.file.Name())

	replaced := enrol(t, dir, false)
	require.NoError(t, os.WriteFile(replaced.file.Name(), fmt.Appendln(nil, os.Getpid(), 1, 2, 3, 7), 0o600))
	assert.False(t, finds(t, dir, false), "the process has other namespaces than the helper had")
}

func TestADutyPassesToTheNextMember(t *testing.T) {
	dir, events := t.TempDir(), make(chan string, 8)
	take := func(name string, duty Duty) func() {
		stop, err := enrol(t, dir, false).Take(duty, func() (func(), error) {
			events <- name + " starts"
			return func() { events <- name + " stops" }, nil
		})
		require.NoError(t, err)
		return stop
	}
	stopFirst, stopSecond := take("first", PublishPorts), take("second", PublishPorts)
	take("impatient", PublishPorts)()
	take("other", ForwardHostPorts)()
	stopFirst()
	for _, want := range []string{"first starts", "other starts", "other stops", "first stops", "second starts"} {
		assert.Equal(t, want, <-events)
	}
	stopSecond()
	assert.Equal(t, "second stops", <-events)
}
