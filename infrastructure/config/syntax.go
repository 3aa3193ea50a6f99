package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const off = "off"

// value is a setting as one source gave it. A list is in its comma form.
type value struct {
	text   string
	origin string // a flag, a variable, a profile or a place in a file
	base   string // the directory that relative paths start from; empty is the current one
}

// form is what can be said of a syntax without knowing its type.
type form struct {
	kind      string
	accepts   string
	choices   []string
	whenEmpty string // what the zero value stands for
}

// syntax reads and writes values of one type. read accepts all that format writes.
type syntax[T any] struct {
	form
	read   func(value) (T, error)
	format func(T) string
}

var errMalformed = errors.New("that is not understood")

func normalize(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func boolean() syntax[bool] {
	return syntax[bool]{
		form:   form{kind: "bool", accepts: "true or false, yes or no, on or off, 1 or 0"},
		format: strconv.FormatBool,
		read: func(v value) (bool, error) {
			switch normalize(v.text) {
			case "true", "yes", "on", "1":
				return true, nil
			case "false", "no", off, "0":
				return false, nil
			}
			return false, errMalformed
		},
	}
}

func word() syntax[string] {
	return syntax[string]{
		form:   form{kind: "word", accepts: "a name"},
		format: func(text string) string { return text },
		read:   func(v value) (string, error) { return strings.TrimSpace(v.text), nil },
	}
}

func oneOf(choices ...string) syntax[string] {
	s := word()
	s.choices, s.accepts = choices, strings.Join(choices[:len(choices)-1], ", ")+" or "+choices[len(choices)-1]
	s.read = func(v value) (string, error) {
		if choice := normalize(v.text); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", errors.New("that is not one of the choices")
	}
	return s
}

// orWord lets a word stand for the zero value, which the syntax itself refuses as ambiguous.
func orWord[T comparable](s syntax[T], word string) syntax[T] {
	var zero T
	read, format := s.read, s.format
	s.accepts += ", or " + word
	s.read = func(v value) (T, error) {
		if normalize(v.text) == word {
			return zero, nil
		}
		return read(v)
	}
	s.format = func(n T) string {
		if n == zero {
			return word
		}
		return format(n)
	}
	return s
}

func count() syntax[int] {
	return syntax[int]{
		form:   form{kind: "number", accepts: "a whole number from 1"},
		format: strconv.Itoa,
		read: func(v value) (int, error) {
			n, err := strconv.ParseInt(strings.TrimSpace(v.text), 10, 32)
			if err != nil {
				return 0, errMalformed
			}
			return int(n), checkRange(n, 1, math.MaxInt32)
		},
	}
}

func countOrOff() syntax[int] { return orWord(count(), off) }

func checkRange(n, least, most int64) error {
	switch {
	case n < least:
		return errors.New("that is too little")
	case n > most:
		return errors.New("that is too much")
	}
	return nil
}

// mostOfAnything is far above any real size or time, and leaves room to add such figures up.
const mostOfAnything = 1 << 60

// scale reads a plain decimal number and a unit, and multiplies them.
func scale(text string, unitOf func(string) int64) (int64, error) {
	text = normalize(text)
	unit := strings.TrimLeft(text, "0123456789.")
	digits, factor := text[:len(text)-len(unit)], unitOf(strings.TrimSpace(unit))
	number, err := strconv.ParseFloat(digits, 64)
	if err != nil || factor == 0 {
		return 0, errMalformed
	}
	if number*float64(factor) > mostOfAnything {
		return math.MaxInt64, nil
	}
	if whole, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return whole * factor, nil
	}
	return int64(math.Round(number * float64(factor))), nil
}

const sizePrefixes = "kmgt"

func sizeUnit(unit string) int64 {
	if unit == "" || unit == "b" || unit == "bytes" {
		return 1
	}
	power := strings.IndexByte(sizePrefixes, unit[0]) + 1
	if rest := unit[1:]; power == 0 || rest != "" && rest != "b" && rest != "ib" {
		return 0
	}
	return 1 << (10 * power)
}

// formatSize is exact, unlike domain.FormatSize, because its result is read again.
func formatSize(bytes int64) string {
	unit := ""
	for _, letter := range strings.ToUpper(sizePrefixes) {
		if bytes == 0 || bytes%kilobyte != 0 {
			break
		}
		bytes, unit = bytes/kilobyte, string(letter)+"B"
	}
	return strconv.FormatInt(bytes, 10) + unit
}

func sizeBetween(least, most int64) syntax[int64] {
	accepts := "bytes or a size such as 10MB or 1.5 GiB"
	if least > 1 {
		accepts += ", from " + formatSize(least)
	}
	if most < mostOfAnything {
		accepts += " to " + formatSize(most)
	}
	return syntax[int64]{
		form:   form{kind: "size", accepts: accepts},
		format: formatSize,
		read: func(v value) (int64, error) {
			bytes, err := scale(v.text, sizeUnit)
			if err != nil {
				return 0, err
			}
			return bytes, checkRange(bytes, least, most)
		},
	}
}

func sizeFrom(least int64) syntax[int64] { return sizeBetween(least, mostOfAnything) }

func sizeOrOff() syntax[int64] { return orWord(sizeFrom(1), off) }

func timeUnit(unit string) int64 {
	switch unit {
	case "ms":
		return int64(time.Millisecond)
	case "", "s", "sec", "secs", "second", "seconds":
		return int64(time.Second)
	case "m", "min", "mins", "minute", "minutes":
		return int64(time.Minute)
	case "h", "hour", "hours":
		return int64(time.Hour)
	}
	return 0
}

func formatDuration(d time.Duration) string {
	if d > 0 && d%time.Minute == 0 {
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return d.String()
}

func duration() syntax[time.Duration] {
	return syntax[time.Duration]{
		form:   form{kind: "duration", accepts: "seconds or a time such as 30s, 10 min or 1h30m"},
		format: formatDuration,
		read: func(v value) (time.Duration, error) {
			d, err := time.ParseDuration(normalize(v.text))
			if err != nil {
				nanoseconds, err := scale(v.text, timeUnit)
				if err != nil {
					return 0, err
				}
				d = time.Duration(nanoseconds)
			}
			return d, checkRange(int64(d), int64(time.Millisecond), mostOfAnything)
		},
	}
}

func optionalDuration() syntax[time.Duration] { return orWord(duration(), "unset") }
