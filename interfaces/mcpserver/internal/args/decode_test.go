package args

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/mcpserver/internal/rawjson"
)

var everyType = Params{
	{Name: "path"}, {Name: "content", Type: Content}, {Name: "dryRun", Type: Boolean}, {Name: "head", Type: Count},
	{Name: "line", Type: Position}, {Name: "timeout", Type: Seconds}, {Name: "paths", Type: Strings},
	{Name: "sortBy", Choices: []string{"name", "size"}}, {Name: "args", Type: List}, {Name: "batch", Type: Lists}, {Name: "kwargs", Type: Object},
	{Name: "edits", Type: Records, Fields: Params{{Name: "oldText", Required: true}, {Name: "all", Type: Boolean}}},
}

// forgiven maps what clients send to what they meant.
var forgiven = map[string]string{
	`null`: `{}`, `""`: `{}`, `"{\"head\":1}"`: `{"head":1}`,
	`{"path":null,"head":null,"other":null}`:          `{}`,
	`{"head":"","sortBy":"","path":""}`:               `{"path":""}`,
	`{"head":"5","line":2.0,"timeout":" 1.5"}`:        `{"head":5,"line":2,"timeout":1.5}`,
	`{"dryRun":"True"}`:                               `{"dryRun":true}`,
	`{"dryRun":0}`:                                    `{"dryRun":false}`,
	`{"sortBy":"SIZE"}`:                               `{"sortBy":"size"}`,
	`{"paths":"[\"a\", \"b\"]"}`:                      `{"paths":["a","b"]}`,
	`{"paths":"[]"}`:                                  `{"paths":[]}`,
	`{"paths":"a.txt"}`:                               `{"paths":["a.txt"]}`,
	`{"paths":"[id].tsx"}`:                            `{"paths":["[id].tsx"]}`,
	`{"content":{"z":1.10,"a":[90071992547409931]}}`:  `{"content":"{\"z\":1.10,\"a\":[90071992547409931]}"}`,
	`{"content":"{ not json"}`:                        `{"content":"{ not json"}`,
	`{"edits":"[{\"oldText\":\"a\",\"all\":\"1\"}]"}`: `{"edits":[{"oldText":"a","all":true}]}`,
	`{"edits":{"oldText":"a"}}`:                       `{"edits":[{"oldText":"a"}]}`,
	`{"edits":["{\"oldText\":\"a\"}"]}`:               `{"edits":[{"oldText":"a"}]}`,
	`{"args":"[1.0]","kwargs":"{\"b\":1,\"a\":2}"}`:   `{"args":[1.0],"kwargs":{"b":1,"a":2}}`,
}

// refused maps bad arguments to what the error must say.
var refused = map[string]string{
	`[1]`:                        "arguments must be an object, not an array",
	`{"path":5}`:                 "path must be a string, not 5",
	`{"path":["a"]}`:             "path must be a string, not an array",
	`{"path":"a","path":"b"}`:    "path is given twice",
	`{"file_path":"a"}`:          `unknown argument "file_path"; did you mean "path"?`,
	`{"dry_run":true}`:           `did you mean "dryRun"?`,
	`{"zzzzzz":1}`:               "the arguments are path, content",
	`{"content":true}`:           "content must be a string, not true",
	`{"content":"a\ud800"}`:      "content holds half of a surrogate pair",
	"{\"content\":\"caf\xe9\"}":  "content holds bytes that are not UTF-8",
	"{\"args\":[\"\xe9\"]}":      "args holds bytes that are not UTF-8",
	`{"head":-1}`:                "head must be a whole number from 0, not -1",
	`{"head":1.5}`:               "whole number",
	`{"head":"NaN"}`:             "whole number",
	`{"head":1e300}`:             "whole number",
	`{"line":0}`:                 "line must be a whole number from 1",
	`{"timeout":"Inf"}`:          "timeout must be a number of seconds",
	`{"dryRun":"maybe"}`:         `dryRun must be true or false, not "maybe"`,
	`{"sortBy":"colour"}`:        "sortBy must be one of name, size",
	`{"paths":["a",null]}`:       "paths[1] must be a string, not null",
	`{"paths":"['a']"}`:          "paths must be an array, but is a string that is not valid JSON",
	`{"edits":[{}]}`:             "edits[0].oldText is required",
	`{"edits":[{"old_text":1}]}`: `unknown argument "edits[0].old_text"; did you mean "oldText"?`,
	`{"kwargs":[]}`:              "kwargs must be an object, not an array",
}

func TestDecodeForgivesClients(t *testing.T) {
	for sent, meant := range forgiven {
		values, err := everyType.Decode(rawjson.Of([]byte(sent)))
		require.NoError(t, err, sent)
		got, err := values.MarshalJSON()
		require.NoError(t, err)
		assert.Equal(t, meant, string(got), sent)
	}
}

func TestDecodeNamesTheFault(t *testing.T) {
	for sent, want := range refused {
		_, err := everyType.Decode(rawjson.Of([]byte(sent)))
		require.ErrorIs(t, err, domain.InvalidArgument, sent)
		assert.ErrorContains(t, err, want)
	}
	_, err := everyType.Decode(rawjson.Of([]byte(`{"paths":[` + strings.Repeat(`"a",`, maxElements) + `"a"]}`)))
	assert.ErrorContains(t, err, "at most 10000")
}

func TestValues(t *testing.T) {
	values, err := everyType.Decode(rawjson.Of([]byte(`{"head":0,"timeout":1e30,"path":"a"}`)))
	require.NoError(t, err)
	assert.True(t, values.Has("head"))
	assert.Zero(t, values.integer("line"))
	assert.Greater(t, values.Duration("timeout"), 24*time.Hour)
	next, err := With(values.Without("timeout"), "head", int64(7)).MarshalJSON()
	require.NoError(t, err)
	assert.JSONEq(t, `{"path":"a","head":7}`, string(next))
	assert.Zero(t, values.integer("head"), "With makes a copy")
	assert.True(t, json.Valid(everyType.AppendSchema(nil)))
}

func FuzzDecode(f *testing.F) {
	for _, table := range []map[string]string{forgiven, refused} {
		for sent := range table {
			f.Add([]byte(sent))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sent, err := rawjson.Parse(data)
		if err != nil {
			return
		}
		values, err := everyType.Decode(sent)
		if err != nil {
			require.ErrorIs(t, err, domain.InvalidArgument)
			require.True(t, utf8.ValidString(err.Error()))
			return
		}
		proper, err := values.MarshalJSON()
		require.NoError(t, err)
		again, err := everyType.Decode(rawjson.Of(proper))
		require.NoError(t, err)
		same, err := again.MarshalJSON()
		require.NoError(t, err)
		require.Equal(t, string(proper), string(same), "what is typed properly decodes to itself")
	})
}
