// Package schedule runs calls side by side, except that those which conflict take effect in arrival order.
//
// Conflicts are judged by what a call does and never by its paths: links, case folding and shell
// commands all let different spellings reach the same file.
package schedule

import (
	"context"
	"slices"
	"sync"
)

// Effects is a set of things that calls do. The meaning of each bit is the caller's.
type Effects uint64

// Claim is what a call asks of the schedule. The zero Claim waits for nothing.
type Claim struct {
	Does  Effects
	After Effects // the call starts when no earlier one with any of these effects is unfinished
	Slow  bool    // it may last minutes, so it does not take a place from the quick calls
	Free  bool    // it takes no time, so it needs no place at all
}

// Limits bounds a Queue.
type Limits struct {
	Quick, Slow int // calls running at once
	Calls       int // calls held, running or not
	Bytes       int // what the held calls weigh; one call is always let in
}

// Queue holds the unfinished calls in arrival order.
type Queue struct {
	limits Limits

	mu     sync.Mutex
	room   sync.Cond
	turns  []*Turn
	weight int
}

// New returns an empty Queue.
func New(limits Limits) *Queue {
	q := &Queue{limits: limits}
	q.room.L = &q.mu
	return q
}

// Turn is a call's place in the Queue.
type Turn struct {
	queue   *Queue
	claim   Claim
	weight  int
	running bool
	start   chan struct{}
}

// Join puts a call at the end of the queue. It blocks while the queue is full, which holds the sender back.
func (q *Queue) Join(claim Claim, weight int) *Turn {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.turns) > 0 && (len(q.turns) >= q.limits.Calls || q.weight+weight > q.limits.Bytes) {
		q.room.Wait()
	}
	turn := &Turn{queue: q, claim: claim, weight: weight, start: make(chan struct{})}
	q.turns = append(q.turns, turn)
	q.weight += weight
	q.startReady()
	return turn
}

// Wait blocks until the call may run, or fails with ctx's error. Leave must follow either way.
func (t *Turn) Wait(ctx context.Context) error {
	select {
	case <-t.start:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// StepAside says that a running call has had its effects, so that none need wait for the rest of it.
func (t *Turn) StepAside() {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	t.claim.Does = 0
	q.startReady()
}

// Leave gives up the call's place.
func (t *Turn) Leave() {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.turns, t)
	q.turns = slices.Delete(q.turns, at, at+1)
	q.weight -= t.weight
	q.startReady()
	q.room.Broadcast()
}

func (q *Queue) startReady() {
	quick, slow, unlimited := q.limits.Quick, q.limits.Slow, len(q.turns)
	places := func(t *Turn) *int {
		if t.claim.Free {
			return &unlimited
		}
		if t.claim.Slow {
			return &slow
		}
		return &quick
	}
	for _, turn := range q.turns {
		if turn.running {
			*places(turn)--
		}
	}
	var earlier Effects
	for _, turn := range q.turns {
		if free := places(turn); !turn.running && *free > 0 && turn.claim.After&earlier == 0 {
			*free--
			turn.running = true
			close(turn.start)
		}
		earlier |= turn.claim.Does
	}
}
