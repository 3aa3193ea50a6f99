//go:build linux

package main

import (
	"fmt"
	"slices"
)

// A failure unwinds to the nearest attempt, as t.Fatal ends a test.
type failure struct{ error }

func attempt(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(ok bool, format string, values ...any) {
	if !ok {
		check(fmt.Errorf(format, values...))
	}
}

func expectText(got, want string) {
	expect(got == want, "got %d bytes, %.200q; want %d bytes, %.200q", len(got), got, len(want), want)
}

// expectItems compares in any order. Two empty answers prove nothing, so they fail too.
func expectItems(got, want []string) {
	expect(len(want) > 0, "there is nothing to compare")
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	for i := range min(len(got), len(want)) {
		expect(got[i] == want[i], "the answers differ: got %q, want %q (%d and %d items)", got[i], want[i], len(got), len(want))
	}
	expect(len(got) == len(want), "the answers differ: got %d items, want %d", len(got), len(want))
}
