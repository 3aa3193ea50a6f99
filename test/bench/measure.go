//go:build linux

package main

import (
	"math"
	"slices"
	"time"
)

// A trial does the work once, checks the answer, and returns the time of the work alone.
type trial func() time.Duration

// A plan gives the trials turns, so that a drift in the machine's speed falls on all alike.
type plan struct {
	rounds int           // turns for each trial, after a tenth as many to warm up
	lead   int           // untimed runs that begin a turn
	runs   int           // timed runs in a turn
	pause  time.Duration // before a turn
}

func (l *lab) interleave(p plan, trials ...trial) []figure {
	figures := make([]figure, len(trials))
	rounds := l.scaled(p.rounds)
	for round := -max(1, rounds/10); round < rounds; round++ {
		for turn := range trials {
			which := (turn + max(round, 0)) % len(trials)
			time.Sleep(p.pause)
			for run := -p.lead; run < p.runs; run++ {
				if took := trials[which](); round >= 0 && run >= 0 {
					figures[which].samples = append(figures[which].samples, took.Seconds())
				}
			}
		}
	}
	return figures
}

type unit int

const (
	inSeconds unit = iota
	inBytes
	inItems
)

type figure struct {
	unit    unit
	samples []float64
}

func once(took time.Duration) figure  { return figure{inSeconds, []float64{took.Seconds()}} }
func sizes(samples ...float64) figure { return figure{inBytes, samples} }

func (f figure) median() float64 { return f.quantile(0.5) }

// quantile is by nearest rank, so it is always a value that was seen.
func (f figure) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(f.samples))
	return sorted[int(math.Ceil(q*float64(len(sorted))))-1]
}
