// Package rawjson takes JSON apart without decoding it, so that a large argument is unescaped once,
// numbers keep their digits, objects keep their order, and broken text is an error and not a U+FFFD.
package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/segmentio/encoding/json"
)

// MaxDepth bounds nesting, because validation recurses and Go cannot recover from a full stack.
const MaxDepth = 500

// The ways in which Parse and Text fail.
var (
	ErrSyntax    = errors.New("is not valid JSON")
	ErrTooDeep   = fmt.Errorf("nests deeper than %d levels", MaxDepth)
	ErrNotUTF8   = errors.New("holds bytes that are not UTF-8")
	ErrSurrogate = errors.New(`holds half of a surrogate pair (\uD800 to \uDFFF), which is not a character`)
)

// Value is one valid JSON value with no space around it. The nil Value is an absent one.
type Value []byte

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

// Parse checks that data is one JSON value. The result shares data's memory.
func Parse(data []byte) (Value, error) {
	data = bytes.Trim(data, " \t\r\n")
	if len(data) > MaxDepth && (data[0] == '[' || data[0] == '{') {
		if _, depth := containerEnd(data); depth > MaxDepth {
			return nil, ErrTooDeep
		}
	}
	if !json.Valid(data) {
		return nil, ErrSyntax
	}
	return data, nil
}

// Kind tells the value's type.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Null
	}
	switch v[0] {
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
		for element, rest := next(v[1:]); element != nil && yield(element); {
			element, rest = next(rest)
		}
	}
}

// Members yields the members of an object in their order, and nothing for any other kind.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.Kind() != Object {
			return
		}
		for key, rest := next(v[1:]); key != nil; key, rest = next(rest) {
			var value Value
			if value, rest = next(rest); !yield(key.Name(), value) {
				return
			}
		}
	}
}

// Get returns the member of an object that has this name, or nil.
func (v Value) Get(name string) Value {
	for key, value := range v.Members() {
		if key == name {
			return value
		}
	}
	return nil
}
