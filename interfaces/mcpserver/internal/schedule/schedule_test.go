package schedule

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	reads Effects = 1 << iota
	writes
)

var (
	reader = Claim{Does: reads, After: writes}
	writer = Claim{Does: writes, After: reads | writes}
	roomy  = Limits{Quick: 8, Slow: 8, Calls: 100, Bytes: 100}
)

func running(turns ...*Turn) []bool {
	states := make([]bool, len(turns))
	for i, turn := range turns {
		select {
		case <-turn.start:
			states[i] = true
		default:
		}
	}
	return states
}

func TestConflictsKeepArrivalOrder(t *testing.T) {
	q := New(roomy)
	first, second, write, late, free := q.Join(reader, 0), q.Join(reader, 0), q.Join(writer, 0), q.Join(reader, 0), q.Join(Claim{}, 0)
	assert.Equal(t, []bool{true, true, false, false, true}, running(first, second, write, late, free))
	second.Leave()
	assert.Equal(t, []bool{false, false}, running(write, late))
	first.Leave()
	assert.Equal(t, []bool{true, false}, running(write, late))
	write.Leave()
	assert.Equal(t, []bool{true}, running(late))
}

func TestACallThatStepsAsideHoldsUpNoOther(t *testing.T) {
	q := New(roomy)
	first, second, third := q.Join(writer, 0), q.Join(writer, 0), q.Join(writer, 0)
	first.StepAside()
	assert.Equal(t, []bool{true, true, false}, running(first, second, third))
}

func TestLeavingEarlyLetsNobodyOvertake(t *testing.T) {
	q := New(roomy)
	first, cancelled, last := q.Join(writer, 0), q.Join(writer, 0), q.Join(writer, 0)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, cancelled.Wait(ctx), context.Canceled)
	cancelled.Leave()
	assert.Equal(t, []bool{false}, running(last))
	first.Leave()
	assert.NoError(t, last.Wait(t.Context()))
}

func TestSlowCallsHaveTheirOwnPlaces(t *testing.T) {
	q := New(Limits{Quick: 1, Slow: 1, Calls: 100, Bytes: 100})
	slow, slower, quick, quicker := q.Join(Claim{Slow: true}, 0), q.Join(Claim{Slow: true}, 0), q.Join(Claim{}, 0), q.Join(Claim{}, 0)
	assert.Equal(t, []bool{true, false, true, false}, running(slow, slower, quick, quicker))
	quick.Leave()
	assert.Equal(t, []bool{false, true}, running(slower, quicker))
}

func TestAFullQueueHoldsTheSenderBack(t *testing.T) {
	for name, limits := range map[string]Limits{"by count": {Quick: 8, Calls: 1, Bytes: 100}, "by weight": {Quick: 8, Calls: 100, Bytes: 5}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q, joined := New(limits), make(chan *Turn, 1)
				first := q.Join(reader, 10)
				go func() { joined <- q.Join(reader, 10) }()
				synctest.Wait()
				assert.Empty(t, joined)
				first.Leave()
				synctest.Wait()
				assert.Len(t, joined, 1)
			})
		})
	}
}
