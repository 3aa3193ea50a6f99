package test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
)

// person fills in each form with what answer returns.
type person struct {
	mu     sync.Mutex
	answer func() harness.Args
	asked  string
}

func (p *person) says(form harness.Args) { p.does(func() harness.Args { return form }) }

func (p *person) does(answer func() harness.Args) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answer, p.asked = answer, ""
}

func (p *person) lastQuestion() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.asked
}

func (p *person) serve(t *testing.T, b *harness.Box, revision string, flags ...string) confined {
	client := mcp.NewClient(&mcp.Implementation{Name: "asker"}, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, question *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.asked = question.Params.Message
			return &mcp.ElicitResult{Action: "accept", Content: p.answer()}, nil
		},
	})
	s := b.ServeTo(client, revision, append([]string{"--profile", "project", "--timeout", "10m"}, flags...)...)
	needWorkingCommands(t, s)
	return confined{s, t}
}

func inEachStyle(t *testing.T, test func(t *testing.T, revision string)) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) { test(t, revision) })
	}
}

func TestThePersonIsAskedAboutProtectedFiles(t *testing.T) {
	inEachStyle(t, func(t *testing.T, revision string) {
		const tasks = ".vscode/tasks.json"
		write := harness.Args{"path": tasks, "content": "by a tool\n"}
		b, p := harness.New(t).Write(tasks, "old\n"), &person{}
		p.says(harness.Args{"allow": true})
		p.serve(t, b, revision).Fails("forbidden", "write_file", write)
		require.Empty(t, p.lastQuestion(), "asking is off by default")

		s := p.serve(t, b, revision, "--ask", "--audit-log", b.Path("../audit.log"))
		p.does(func() harness.Args {
			other, err := s.Try(t.Context(), "run_command", harness.Args{"command": "echo >> meanwhile.txt"})
			assert.NoError(t, err)
			assert.Empty(t, other.Code, "a question holds neither the lock nor a place in the order of calls")
			return harness.Args{"allow": true}
		})
		written := s.OK("write_file", write)
		assert.Contains(t, p.lastQuestion(), "-old\n+by a tool\n")
		assert.Equal(t, "by a tool\n", b.Read(tasks))
		assert.Zero(t, b.Run("undo", "--profile", "project", fmt.Sprint(written.Int("change_id"))).Code)
		require.Equal(t, "old\n", b.Read(tasks))

		ran := s.run("echo run >> runs.txt; echo by a command > " + tasks + "; exit 3")
		assert.Equal(t, 3, ran.Int("exit_code"))
		assert.NotContains(t, ran.Notice, "Held")
		assert.Contains(t, p.lastQuestion(), "-old\n+by a command\n")
		assert.Equal(t, []string{"by a command\n", "run\n"}, []string{b.Read(tasks), b.Read("runs.txt")})

		p.says(harness.Args{"allow": false})
		assert.Contains(t, s.run("echo refused > "+tasks).Notice, "Held, and not applied")
		assert.Equal(t, "by a command\n", b.Read(tasks))
		s.Stop()
		assert.Equal(t, 3, strings.Count(b.Read("../audit.log"), `"ask"`))
		assert.Equal(t, 3, strings.Count(b.Read("../audit.log"), `"answer"`))
	})
}

func TestThePersonIsAskedAboutGitsSettings(t *testing.T) {
	b, p := harness.New(t), &person{}
	needSystemPrograms(t, b, "git")
	p.says(harness.Args{"allow": true})
	s := p.serve(t, b, "", "--ask")
	s.succeeds("git init -q && git config user.name Someone")
	require.Empty(t, p.lastQuestion(), "harmless keys need no approval")
	assert.NotContains(t, s.run("git config core.pager less").Notice, "wait for approval")
	assert.Contains(t, p.lastQuestion(), "+\tpager = less")
	assert.Contains(t, b.Read(".git/config"), "pager = less")
}

func TestThePersonIsAskedAboutARefusedHost(t *testing.T) {
	inEachStyle(t, func(t *testing.T, revision string) {
		// The site stands in for the machine's own proxy, and Go never looks up a name in .onion, so nothing leaves the loopback.
		const fetch = `python3 -c "import urllib.request as u; print(u.urlopen('http://packages.onion/').read().decode(), end='')"`
		site, p := newNetworkSite(t, httptest.NewServer, networkGreeting), &person{}
		b := harness.New(t).Setenv("HTTP_PROXY="+site.URL, "http_proxy="+site.URL, "NO_PROXY=", "no_proxy=")
		needSystemPrograms(t, b, "python3")
		s := p.serve(t, b, revision, "--ask", "--isolation", "namespaces")

		p.says(harness.Args{"allow": true})
		assert.Contains(t, s.run(fetch).Notice, "the user has now allowed packages.onion:80 for the next run")
		assert.Zero(t, site.requests.Load())
		assert.Equal(t, "hello", s.succeeds(fetch))

		p.says(harness.Args{"allow": false})
		assert.Contains(t, s.run(fetch).Notice, `The network refused "packages.onion:80"`)

		job := s.startJob("read go; " + fetch)
		p.says(harness.Args{"allow": true, "lasting": true})
		assert.Contains(t, s.run(fetch).Notice, "until the server ends")
		assert.Equal(t, "hello", s.OK("manage_job", harness.Args{"action": "input", "id": job, "input": "\n", "until": "exit"}).Text)
		assert.EqualValues(t, 2, site.requests.Load())
	})
}

func TestAskingNeedsNoNetworkTier(t *testing.T) {
	s := (&person{}).serve(t, harness.New(t), "", "--isolation", "landlock")
	asking := (&person{}).serve(t, harness.New(t), "", "--isolation", "landlock", "--ask")
	assert.Equal(t, s.succeeds("echo ok $HTTP_PROXY"), asking.succeeds("echo ok $HTTP_PROXY"))
}
