//go:build unix

package machine

import "sync"

// UntilSuccess is sync.OnceValues for a step whose failure the user can mend: it remembers only success.
func UntilSuccess[T any](step func() (T, error)) func() (T, error) {
	var mu sync.Mutex
	var value T
	var done bool
	return func() (_ T, err error) {
		mu.Lock()
		defer mu.Unlock()
		if !done {
			value, err = step()
			done = err == nil
		}
		return value, err
	}
}
