package message

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sampleRequest() *Request {
	return &Request{
		Command: Command{Paths: []string{"/bin/ls"}, Argv: []string{"ls", ""}, Shell: "/bin/sh", ShellArgv: []string{"sh"}},
		Env:     []string{"A=\xff"}, Dir: "/root", Private: "/private", Files: []File{{"f", ModeLink, "\x00"}},
		Writable: []string{"."}, Frozen: []string{"a"}, Masks: []Mask{{"b", "c"}}, Terminal: true, Proxy: true, Forks: true,
	}
}

func TestMessagesComeBackWhole(t *testing.T) {
	setup := &Setup{
		true, true, true, "r", "h", []string{"g"}, []string{"x"}, []File{{"f", ModeFile, "c"}},
		Caches{[]string{"d"}, []string{"p"}, []string{"i"}, "h", "c"}, Repository{"d", "o", true}, "t", true, 1 << 40, 2, 3,
	}
	for sent, received := range map[Message]Message{
		sampleRequest(): &Request{}, setup: &Setup{}, &Outcome{"step", 2, 16, true, true}: &Outcome{}, &Exit{137, LimitTasks}: &Exit{},
	} {
		data := encode(nil, sent)
		require.NoError(t, decode(data, received))
		assert.Equal(t, sent, received)
		for cut := range data {
			assert.Error(t, decode(data[:cut], received))
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(nil, sampleRequest()))
	f.Add([]byte("\xfe\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Request
		if decode(data, &first) == nil {
			require.NoError(t, decode(encode(nil, &first), &second))
			assert.Equal(t, first, second)
		}
	})
}
