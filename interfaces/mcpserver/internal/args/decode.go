package args

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

const maxElements = 10_000 // of Strings and Records

// Decode checks a call's arguments against their declarations. It fails with InvalidArgument.
func (ps Params) Decode(arguments rawjson.Value) (Values, error) {
	if arguments.Kind() == rawjson.Null || isBlank(arguments) {
		return ps.decode(rawjson.Value{}, "")
	}
	object, err := unwrap(arguments, rawjson.Object, "arguments")
	if err != nil {
		return nil, err
	}
	return ps.decode(object, "")
}

// decode reads an object. prefix places it in messages: "edits[2].".
func (ps Params) decode(object rawjson.Value, prefix string) (Values, error) {
	values := make(Values, 0, len(ps))
	for name, raw := range object.Members() {
		at := slices.IndexFunc(ps, func(p Param) bool { return p.Name == name })
		switch {
		case raw.Kind() == rawjson.Null:
			continue
		case at < 0:
			return nil, ps.unknown(prefix, name)
		case values.Has(name):
			return nil, domain.InvalidArgument.Errorf("%s%s is given twice", prefix, name)
		case isBlank(raw) && (ps[at].Type > Content || ps[at].Choices != nil):
			continue // a form field that was left empty
		}
		decoded, err := ps[at].decode(raw, prefix+name)
		if err != nil {
			return nil, err
		}
		values = append(values, value{name, decoded})
	}
	for _, p := range ps {
		if p.Required && !values.Has(p.Name) {
			return nil, domain.InvalidArgument.Errorf("%s%s is required (%s)", prefix, p.Name, p.Type.Name())
		}
	}
	return values, nil
}

func isBlank(raw rawjson.Value) bool { return string(raw.Source()) == `""` }

func (ps Params) unknown(prefix, name string) error {
	advice := "the arguments are " + strings.Join(ps.Names(), ", ")
	if len(ps) == 0 {
		advice = "this tool takes none"
	} else if near := domain.Nearest(name, ps.Names()); near != nil {
		advice = fmt.Sprintf("did you mean %q? (%s)", near[0], advice)
	}
	return domain.InvalidArgument.Errorf("unknown argument %.80q; %s", prefix+name, advice)
}

func (p Param) decode(raw rawjson.Value, label string) (any, error) {
	switch p.Type {
	case Content:
		if raw.Kind() == rawjson.Object || raw.Kind() == rawjson.Array || raw.Kind() == rawjson.Number {
			return exactText(raw, label)
		}
	case Boolean:
		return decodeBool(raw, label)
	case Count:
		return decodeWhole(raw, label, 0)
	case Position:
		return decodeWhole(raw, label, 1)
	case Seconds:
		return decodeSeconds(raw, label)
	case Strings:
		return decodeEach(raw, label, rawjson.String, decodeString)
	case Records:
		return decodeEach(raw, label, rawjson.Object, p.Fields.decodeRecord)
	case List, Lists:
		return keepJSON(raw, rawjson.Array, label)
	case Object:
		return keepJSON(raw, rawjson.Object, label)
	}
	if p.Choices != nil {
		return decodeChoice(raw, label, p.Choices)
	}
	return decodeString(raw, label)
}

func mismatch(label, want string, got rawjson.Value) error {
	if got.Kind() == rawjson.Object || got.Kind() == rawjson.Array || len(got.Source()) > 40 {
		return domain.InvalidArgument.Errorf("%s must be %s, not %s", label, want, got.Kind())
	}
	return domain.InvalidArgument.Errorf("%s must be %s, not %s", label, want, strings.ToValidUTF8(string(got.Source()), "?"))
}

func exactText(raw rawjson.Value, label string) (string, error) {
	text, err := raw.Text()
	if err != nil {
		return "", domain.InvalidArgument.Errorf("%s %v; send it as Unicode text, or a file's bytes with encoding base64", label, err)
	}
	return text, nil
}

func decodeString(raw rawjson.Value, label string) (string, error) {
	if raw.Kind() != rawjson.String {
		return "", mismatch(label, "a string", raw)
	}
	return exactText(raw, label)
}

func decodeChoice(raw rawjson.Value, label string, choices []string) (string, error) {
	for _, choice := range choices {
		if strings.EqualFold(choice, raw.Name()) {
			return choice, nil
		}
	}
	return "", mismatch(label, "one of "+strings.Join(choices, ", "), raw)
}

// scalar returns the text of a number or boolean, whether or not it came inside a string.
func scalar(raw rawjson.Value) string {
	switch {
	case len(raw.Source()) > 64:
		return ""
	case raw.Kind() == rawjson.String:
		return strings.TrimSpace(raw.Name())
	}
	return string(raw.Source())
}

func decodeBool(raw rawjson.Value, label string) (bool, error) {
	switch strings.ToLower(scalar(raw)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, mismatch(label, "true or false", raw)
}

func decodeWhole(raw rawjson.Value, label string, least float64) (int64, error) {
	const largest = 1 << 53 // past it, JSON numbers are not exact and sums could overflow
	number, err := strconv.ParseFloat(scalar(raw), 64)
	if err != nil || number != math.Trunc(number) || number < least || number > largest {
		return 0, mismatch(label, fmt.Sprintf("a whole number from %v", least), raw)
	}
	return int64(number), nil
}

func decodeSeconds(raw rawjson.Value, label string) (float64, error) {
	number, err := strconv.ParseFloat(scalar(raw), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) || number < 0 {
		return 0, mismatch(label, "a number of seconds", raw)
	}
	return number, nil
}

// unwrap returns raw if it is of the kind wanted, or the JSON inside it if it is a string that holds such.
func unwrap(raw rawjson.Value, want rawjson.Kind, label string) (rawjson.Value, error) {
	inner := raw
	if raw.Kind() == rawjson.String {
		text, err := exactText(raw, label)
		if err != nil {
			return inner, err
		}
		if inner, err = rawjson.Parse([]byte(text)); err != nil {
			return inner, domain.InvalidArgument.Errorf("%s must be %s, but is a string that %v", label, want, err)
		}
	}
	if inner.Kind() != want {
		return rawjson.Value{}, mismatch(label, string(want), raw)
	}
	return inner, nil
}

func keepJSON(raw rawjson.Value, want rawjson.Kind, label string) (json.RawMessage, error) {
	inner, err := unwrap(raw, want, label)
	if err == nil {
		_, err = exactText(inner, label)
	}
	return inner.Source(), err
}

func (ps Params) decodeRecord(raw rawjson.Value, label string) (Values, error) {
	object, err := unwrap(raw, rawjson.Object, label)
	if err != nil {
		return nil, err
	}
	return ps.decode(object, label+".")
}

// decodeEach reads an array, or one element that was sent without the brackets.
func decodeEach[T any](raw rawjson.Value, label string, element rawjson.Kind, decode func(rawjson.Value, string) (T, error)) ([]T, error) {
	if isLone(raw, element) {
		only, err := decode(raw, label)
		return []T{only}, err
	}
	array, err := unwrap(raw, rawjson.Array, label)
	if err != nil {
		return nil, err
	}
	all := []T{}
	for raw := range array.Elements() {
		if len(all) == maxElements {
			return nil, domain.InvalidArgument.Errorf("%s may have at most %d elements", label, maxElements)
		}
		one, err := decode(raw, label+"["+strconv.Itoa(len(all))+"]")
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

// isLone tells an element from an array in a string. "[id].tsx" is a name, while `["a"` and "['a']" are broken arrays.
func isLone(raw rawjson.Value, element rawjson.Kind) bool {
	if raw.Kind() != rawjson.String {
		return raw.Kind() == element
	}
	inside, bracketed := strings.CutPrefix(strings.TrimSpace(raw.Name()), "[")
	inside = strings.TrimSpace(inside)
	return !bracketed || inside != "]" && strings.IndexAny(inside, `"'{`) != 0
}
