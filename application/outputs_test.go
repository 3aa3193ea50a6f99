package application_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/memory"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandboxtest"
)

// playing returns an app whose every command is play, and whose results hold 1,000 bytes.
func playing(t *testing.T, play memory.Play) *application.App {
	return sandboxtest.New(t, domain.Rules{AllowCommands: true, ReadOnly: true}, func(config *guard.Config) {
		config.Limits = domain.Limits{MaxOutput: 1000, Timeout: time.Minute, MaxTimeout: time.Hour}
		config.Ports.Isolator = memory.NewIsolator(port.Tier{Name: "fake", Masks: true}, play)
	}).App
}

func cat(_ context.Context, launch port.Launch) port.Exit {
	_, _ = io.Copy(launch.Stdout, launch.Stdin)
	return port.Exit{}
}

func TestOnlyTheLatestCutOutputsAreKept(t *testing.T) {
	app, ctx := playing(t, cat), t.Context()
	run := func(printed string) application.CommandResult {
		result, err := app.Commands.Run(ctx, application.CommandRequest{Script: "cat", Stdin: printed})
		require.NoError(t, err)
		return result
	}
	assert.Zero(t, run("short").OutputID)
	job, err := app.Jobs.Start(ctx, application.CommandRequest{Script: "cat", Stdin: "\x04"})
	require.NoError(t, err)

	long := strings.Repeat("123456789\n", 500)
	first := run(long)
	assert.Equal(t, job.ID+1, first.OutputID)
	for range 7 {
		run(long)
	}
	page, err := app.Outputs.Search(ctx, first.OutputID, "9$", 4980)
	require.NoError(t, err)
	assert.Equal(t, application.OutputPage{Text: "4980:123456789\n4990:123456789\n", Size: 5000, Next: 5000}, page)
	_, err = app.Outputs.Read(ctx, first.OutputID, 5001)
	require.ErrorContains(t, err, "has 5000 bytes")

	run(long)
	_, err = app.Outputs.Read(ctx, first.OutputID, 0)
	require.ErrorContains(t, err, "last 8 cut commands")
}

func TestEndlessOutputIsStoppedAndItsEndsKept(t *testing.T) {
	app := playing(t, func(ctx context.Context, launch port.Launch) port.Exit {
		for block := make([]byte, 1<<20); ctx.Err() == nil; {
			_, _ = launch.Stdout.Write(block)
		}
		return port.Exit{}
	})
	result, err := app.Commands.Run(t.Context(), application.CommandRequest{Script: "yes"})
	require.ErrorIs(t, err, domain.Unavailable)
	page, err := app.Outputs.Read(t.Context(), result.OutputID, 4<<20)
	require.NoError(t, err)
	assert.Equal(t, page.Size-8<<20, page.Lost)
}

func TestAWaitEndsWithAMatchTheJobOrItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app, ctx := playing(t, cat), t.Context()
		job, err := app.Jobs.Start(ctx, application.CommandRequest{Script: "cat"})
		require.NoError(t, err)
		ready, err := application.UntilMatch("^ready")
		require.NoError(t, err)
		await := func(input string, until application.Until, wait time.Duration) application.JobReport {
			require.NoError(t, app.Jobs.Send(job.ID, input))
			report, err := app.Jobs.Await(ctx, job.ID, until, wait)
			require.NoError(t, err)
			return report
		}
		assert.Equal(t, application.Awaited{Matched: true, MatchedAt: 2}, await("a\nready\n", ready, 0).Awaited)
		assert.Equal(t, application.Awaited{GaveUp: time.Minute}, await("b\n", ready, 0).Awaited, "what was read does not match again")
		assert.Equal(t, application.Awaited{GaveUp: time.Hour}, await("", ready, 9*time.Hour).Awaited)

		last := await("first\n"+strings.Repeat("x", 5000)+"\nlast\x04", application.Until{}, 0)
		assert.False(t, last.Running || last.More)
		assert.Regexp(t, `^first\nx+\n\[\d+ bytes omitted\]\nx+\nlast$`, last.Output)
	})
}
