// Package rawjson takes JSON apart without decoding it, so that a large argument is read once,
// numbers keep their digits, objects keep their order, and broken text is an error and not a U+FFFD.
package rawjson

import (
	"errors"
	"fmt"
	"iter"
	"slices"
)

// maxDepth bounds nesting, because validation recurses and Go cannot recover from a full stack.
const maxDepth = 500

// The ways in which Parse and Text fail.
var (
	errSyntax    = errors.New("is not valid JSON")
	ErrTooDeep   = fmt.Errorf("nests deeper than %d levels", maxDepth)
	errNotUTF8   = errors.New("holds bytes that are not UTF-8")
	errSurrogate = errors.New(`holds half of a surrogate pair (\uD800 to \uDFFF), which is not a character`)
)

// Value is one valid JSON value with no space around it. The zero Value is an absent one.
type Value struct {
	source []byte
	offset int              // of source in what was parsed
	long   map[int]unquoted // the long strings of what was parsed, by their offsets
}

// Of takes source for a Value without a check, since an encoder has written it or a decoder has accepted it.
func Of(source []byte) Value { return Value{source: source} }

// Source returns the value as it was written, and nil if it is absent.
func (v Value) Source() []byte { return slices.Clip(v.source) }

// IsAbsent tells the zero Value from a null.
func (v Value) IsAbsent() bool { return len(v.source) == 0 }

// Kind is the type of a Value, worded to stand in a sentence.
type Kind string

// The kinds. An absent Value is Null.
const (
	Null    Kind = "null"
	Boolean Kind = "a boolean"
	Number  Kind = "a number"
	String  Kind = "a string"
	Array   Kind = "an array"
	Object  Kind = "an object"
)

// Kind tells the value's type.
func (v Value) Kind() Kind {
	if v.IsAbsent() {
		return Null
	}
	switch v.source[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Boolean
	case '"':
		return String
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// Elements yields the elements of an array, and nothing for any other kind.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Kind() != Array {
			return
		}
		for element, at := v.next(1); !element.IsAbsent() && yield(element); {
			element, at = v.next(at)
		}
	}
}

// Members yields the members of an object in their order, and nothing for any other kind.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.Kind() != Object {
			return
		}
		for key, at := v.next(1); !key.IsAbsent(); key, at = v.next(at) {
			var value Value
			if value, at = v.next(at); !yield(key.Name(), value) {
				return
			}
		}
	}
}

// Get returns the member of an object that has this name, or an absent Value.
func (v Value) Get(name string) Value {
	for key, value := range v.Members() {
		if key == name {
			return value
		}
	}
	return Value{}
}
