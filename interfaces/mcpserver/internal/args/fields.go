package args

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

var (
	pathType     = reflect.TypeFor[domain.RelativePath]()
	durationType = reflect.TypeFor[time.Duration]()

	plainTypes = map[reflect.Type]Type{
		reflect.TypeFor[string](): String, pathType: String, reflect.TypeFor[bool](): Boolean, reflect.TypeFor[int](): Count, reflect.TypeFor[int64](): Count,
		reflect.TypeFor[domain.ChangeID](): Position, durationType: Seconds, reflect.TypeFor[[]string](): Strings,
	}
	// Each of these options in a tag gives a field of one Go type another Type.
	options = map[string]struct {
		of reflect.Type
		is Type
	}{
		"content": {reflect.TypeFor[string](), Content}, "position": {reflect.TypeFor[int](), Position},
		"list": {rawType, List}, "lists": {rawType, Lists}, "object": {rawType, Object},
	}
	rawType = reflect.TypeFor[json.RawMessage]()
)

// ParamsOf declares one argument for each field of a struct, from its type and its tags.
// enclosing is the structs that it is a record in.
func ParamsOf(t reflect.Type, enclosing ...reflect.Type) (params Params, err error) {
	if slices.Contains(enclosing, t) {
		return nil, fmt.Errorf("%s holds itself", t)
	}
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("arguments are the fields of a struct, and %s is none", t)
	}
	for field := range t.Fields() {
		p, err := paramOf(field, append(enclosing, t))
		if err == nil && (p.Name == "" || !field.IsExported() || slices.Contains(params.Names(), p.Name)) {
			err = errors.New(`it must be exported, and have a tag arg:"name" of its own`)
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		params = append(params, p)
	}
	return params, nil
}

func paramOf(field reflect.StructField, enclosing []reflect.Type) (p Param, err error) {
	words, t := strings.Split(field.Tag.Get("arg"), ","), field.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	p = Param{Name: words[0], Help: field.Tag.Get("help")}
	if choices := field.Tag.Get("choices"); choices != "" {
		p.Choices = strings.Split(choices, ",")
	}
	var known bool
	p.Type, known = plainTypes[t]
	for _, word := range words[1:] {
		switch option := options[word]; {
		case word == "required":
			p.Required = true
		case option.of == t:
			p.Type, known = option.is, true
		default:
			return p, fmt.Errorf("%q is no option for a %s", word, t)
		}
	}
	if !known && t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct && t.Elem() != pathType {
		p.Type = Records
		p.Fields, err = ParamsOf(t.Elem(), enclosing...)
	} else if !known {
		err = fmt.Errorf("an argument cannot be a %s", t)
	}
	if p.Choices != nil && p.Type != String {
		err = errors.New("only a string can have choices")
	}
	return p, err
}

// Fill sets the fields of the struct that the params were declared from. An optional path that is empty counts as absent,
// for which a pointer stays nil. locate parses each path.
func (ps Params) Fill(record reflect.Value, values Values, locate func(string) (domain.RelativePath, error)) error {
	for i, p := range ps {
		field, decoded := record.Field(i), get[any](values, p.Name)
		if decoded == nil || decoded == "" && (field.Type() == reflect.PointerTo(pathType) || field.Type() == pathType && !p.Required) {
			continue
		}
		if field.Kind() == reflect.Pointer {
			field.Set(reflect.New(field.Type().Elem()))
			field = field.Elem()
		}
		switch {
		case field.Type() == pathType:
			path, err := locate(get[string](values, p.Name))
			if err != nil {
				return err
			}
			field.Set(reflect.ValueOf(path))
		case p.Type == Records:
			for n, element := range get[[]Values](values, p.Name) {
				field.Set(reflect.Append(field, reflect.Zero(field.Type().Elem())))
				if err := p.Fields.Fill(field.Index(n), element, locate); err != nil {
					return err
				}
			}
		case p.Type == Seconds:
			field.SetInt(int64(values.Duration(p.Name)))
		case field.CanInt():
			field.SetInt(values.integer(p.Name))
		default:
			field.Set(reflect.ValueOf(decoded))
		}
	}
	return nil
}
