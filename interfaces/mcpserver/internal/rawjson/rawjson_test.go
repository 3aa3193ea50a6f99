package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextIsExactOrAnError(t *testing.T) {
	for source, want := range map[string]string{
		`"a\nb"`: "a\nb", `"\ud83d\ude00"`: "😀", `"\\ud800"`: `\ud800`, `"\ufffd"`: "\ufffd", `"\u0000"`: "\x00", `{"b":1.50, "a":2}`: `{"b":1.50, "a":2}`,
	} {
		text, err := Of([]byte(source)).Text()
		require.NoError(t, err, source)
		assert.Equal(t, want, text)
	}
	for source, want := range map[string]error{
		`"\ud83d"`: errSurrogate, `"\ude00\ud83d"`: errSurrogate, `"\uD83Dx"`: errSurrogate, `"\ud83d\n"`: errSurrogate, `"\\\udc00"`: errSurrogate,
		"\"caf\xe9\"": errNotUTF8, "[\"\xed\xa0\x80\"]": errNotUTF8, string(Quote("caf\xe9")): errNotUTF8,
	} {
		_, err := Of([]byte(source)).Text()
		assert.ErrorIs(t, err, want, source)
	}
}

func TestNestingIsBounded(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	_, err := Parse(nested(maxDepth))
	require.NoError(t, err)
	_, err = Parse(nested(maxDepth + 1))
	require.ErrorIs(t, err, ErrTooDeep)
	_, err = Parse(bytes.Repeat([]byte(`{"a":`), 1<<20))
	require.ErrorIs(t, err, ErrTooDeep)
	_, err = Parse([]byte(`["\"` + strings.Repeat("[", 2*maxDepth) + `"]`))
	require.NoError(t, err, "brackets in a string are not nesting")
}

// rebuild decodes a value through this package alone.
func rebuild(v Value) any {
	switch v.Kind() {
	case Array:
		array := []any{}
		for element := range v.Elements() {
			array = append(array, rebuild(element))
		}
		return array
	case Object:
		object := map[string]any{}
		for key, value := range v.Members() {
			object[key] = rebuild(value)
		}
		return object
	case String:
		return v.Name()
	case Number:
		return json.Number(v.source)
	case Boolean:
		return string(v.source) == "true"
	}
	return nil
}

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		``, ` 1 `, `{bad`, `[1,]`, `"\`, `{}x`, `{"a" : [1, -2.5e3 ,{"b\"":"\\"}],"\u0063":null,"":true}`, `[[],{},"]"]`, `"\ud800\u"`, `["\ud83d\ude00"]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		requireAgreement(t, data)
		requireAgreement(t, bytes.ReplaceAll(data, []byte("a"), bytes.Repeat([]byte("a"), minLong)))
	})
}

func requireAgreement(t *testing.T, data []byte) {
	value, err := Parse(data)
	if errors.Is(err, ErrTooDeep) {
		return
	}
	require.Equal(t, json.Valid(data), err == nil, "%q", data)
	if err != nil || !utf8.Valid(data) {
		return
	}
	var want any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&want))
	require.Equal(t, want, rebuild(value))
	require.Equal(t, want, rebuild(Of(value.Source())))
}

func TestLongStringsAreCheckedAndDecodedLikeShortOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{`\"`, `\\`, `\n`, `\/`, "é", "[", `\u00e9`, `\ud83d`, `\ude00`, "1234567", `\x`, `\u12`, `\u+123`, "\n", `"`, `\`}
	text := func() string {
		parts := []string{strings.Repeat("a", minLong-random.IntN(20))}
		for range random.IntN(6) {
			parts = slices.Insert(parts, random.IntN(len(parts)+1), pieces[random.IntN(10+random.IntN(7))])
		}
		return `"` + strings.Join(parts, "") + `"`
	}
	for range 2000 {
		requireAgreement(t, []byte(text()))
		requireAgreement(t, []byte(` [{`+text()+`: `+text()+`}, 1, `+text()+`]`))
		requireAgreement(t, []byte(text()[:minLong-20+random.IntN(2)]+strings.Repeat("a", 20)+pieces[random.IntN(len(pieces))]))
	}
	long, err := Parse([]byte(`["` + strings.Repeat("a", minLong) + `\ud83d"]`))
	require.NoError(t, err)
	for element := range long.Elements() {
		_, err = element.Text()
	}
	assert.ErrorIs(t, err, errSurrogate)
}

func FuzzQuoteKeepsEveryCharacter(f *testing.F) {
	for char := range rune(0x100) {
		f.Add("1234567é" + string(char) + "!#[]  \x7f" + string(char))
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		var back string
		require.NoError(t, json.Unmarshal(Quote(text), &back))
		require.Equal(t, text, back)
	})
}

func TestAStringEndsAtItsFirstUnescapedQuote(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		text := `"`
		for range random.IntN(30) {
			text += []string{`\"`, `\\`, `\n`, "a", "\xa2", "\xdc"}[random.IntN(6)]
		}
		require.Equal(t, len(text)+1, stringLength([]byte(text+`", "more \" text"`)), text)
	}
}
