//go:build amd64 || arm64

package broker

// remembered is how many entries a recent keeps at least. It never keeps more than twice as many.
const remembered = 1024

// recent is a map that forgets its oldest entries, for notes on descriptors: the broker never learns that one is closed.
type recent[K comparable, V any] struct{ newer, older map[K]V }

func (r *recent[K, V]) get(key K) V {
	if value, ok := r.newer[key]; ok {
		return value
	}
	return r.older[key]
}

func (r *recent[K, V]) put(key K, value V) {
	if r.newer == nil || len(r.newer) == remembered {
		r.newer, r.older = map[K]V{}, r.newer
	}
	r.newer[key] = value
}

func (r *recent[K, V]) forget(key K) {
	delete(r.newer, key)
	delete(r.older, key)
}
