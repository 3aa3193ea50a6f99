//go:build linux

package main

// A row is our figure for some work, what it is compared with, and the target.
type row struct {
	work    string
	ours    figure
	against string
	other   figure
	target  target
}

type goal int

const (
	noGoal      goal = iota
	timesBetter      // the other's median over ours is at least the bound
	timesCost        // our median over the other's is at most the bound
	ceiling          // every sample of ours is under the bound
)

type target struct {
	goal  goal
	bound float64
}

func atLeast(times float64) target { return target{timesBetter, times} }
func atMost(times float64) target  { return target{timesCost, times} }
func under(amount float64) target  { return target{ceiling, amount} }

var (
	noTarget = target{}
	// theSame leaves room for the noise between two equal servers.
	theSame = atMost(1.2)
)

func compared(work, against string, pair []figure, t target) row {
	return row{work, pair[0], against, pair[1], t}
}

func alone(work string, ours figure, t target) row { return row{work: work, ours: ours, target: t} }

func (r row) ratio() float64 {
	if r.target.goal == timesBetter {
		return r.other.median() / r.ours.median()
	}
	return r.ours.median() / r.other.median()
}

func (r row) met() bool {
	switch r.target.goal {
	case timesBetter:
		return r.ratio() >= r.target.bound
	case timesCost:
		return r.ratio() <= r.target.bound
	default:
		return r.ours.quantile(1) < r.target.bound
	}
}
