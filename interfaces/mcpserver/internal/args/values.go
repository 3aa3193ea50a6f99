package args

import (
	"reflect"
	"slices"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

// Values are the decoded arguments of one call. An absent argument reads as its type's zero.
type Values []value

type value struct {
	name    string
	decoded any
}

func get[T any](vs Values, name string) T {
	for _, v := range vs {
		if v.name == name {
			return v.decoded.(T)
		}
	}
	return *new(T)
}

// Has reports whether the argument was given.
func (vs Values) Has(name string) bool {
	return slices.ContainsFunc(vs, func(v value) bool { return v.name == name })
}

// integer returns a Count or Position.
func (vs Values) integer(name string) int64 { return get[int64](vs, name) }

// Duration returns Seconds.
func (vs Values) Duration(name string) time.Duration {
	const century = 100 * 365 * 24 * 3600 // as good as for ever, and cannot overflow
	return time.Duration(min(get[float64](vs, name), century) * float64(time.Second))
}

// With returns a copy in which the argument has this value.
func With[T string | int64 | []string](vs Values, name string, decoded T) Values {
	return append(vs.Without(name), value{name, decoded})
}

// Without returns a copy that lacks these arguments.
func (vs Values) Without(names ...string) Values {
	return slices.DeleteFunc(slices.Clone(vs), func(v value) bool { return slices.Contains(names, v.name) })
}

// Since returns the arguments that are new or have another value than before, and the names of those that are gone.
func (vs Values) Since(before Values) (changed Values, removed []string) {
	for _, old := range before {
		if !vs.Has(old.name) {
			removed = append(removed, old.name)
		}
	}
	return slices.DeleteFunc(slices.Clone(vs), func(v value) bool {
		return slices.ContainsFunc(before, func(old value) bool { return reflect.DeepEqual(old, v) })
	}), removed
}

// MarshalJSON writes arguments that decode to these values.
func (vs Values) MarshalJSON() (object []byte, err error) {
	object = append(object, '{')
	for i, v := range vs {
		if i > 0 {
			object = append(object, ',')
		}
		if object, err = json.Append(append(rawjson.AppendQuote(object, v.name), ':'), v.decoded, 0); err != nil {
			return nil, err
		}
	}
	return append(object, '}'), nil
}
