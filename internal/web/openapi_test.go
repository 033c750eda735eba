package web

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

type schema struct {
	Ref        string `json:"$ref"`
	Type       any
	Items      *schema
	Properties map[string]schema
	Required   []string
}

type content struct {
	Content map[string]struct{ Schema schema }
}

type description struct {
	Paths map[string]map[string]struct {
		RequestBody content
		Responses   map[string]content
	}
	Components struct{ Schemas map[string]schema }
}

func TestOpenAPIDescribesEveryRouteAndField(t *testing.T) {
	var d description
	if err := json.Unmarshal(openAPI, &d); err != nil {
		t.Fatal(err)
	}
	d.compare(t, "Problem", schema{Ref: "/Problem"}, reflect.TypeFor[failure]())
	for _, r := range routes() {
		where, method := r.method+" "+r.path, strings.ToLower(r.method)
		operation, ok := d.Paths[r.path][method]
		if !ok {
			t.Errorf("%s is not described", where)
			continue
		}
		delete(d.Paths[r.path], method)
		d.compare(t, where+" body", operation.RequestBody.Content["application/json"].Schema, r.body)
		delete(operation.Responses, "default")
		if len(operation.Responses) != 1 {
			t.Errorf("%s has %d kinds of success", where, len(operation.Responses))
		}
		for _, response := range operation.Responses {
			d.compare(t, where, response.Content["application/json"].Schema, r.result)
		}
	}
	for path, methods := range d.Paths {
		for method := range methods {
			t.Errorf("%s %s is described, and has no route", method, path)
		}
	}
}

func (d description) compare(t *testing.T, where string, s schema, typ reflect.Type) {
	if s.Ref != "" {
		s = d.Components.Schemas[s.Ref[strings.LastIndex(s.Ref, "/")+1:]]
	}
	if nullable, ok := s.Type.([]any); ok && typ.Kind() == reflect.Pointer {
		s.Type = nullable[0]
	}
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	switch want := jsonType(typ); {
	case s.Type != want:
		t.Errorf("%s is described as %v, and is %v", where, s.Type, want)
	case want == "array":
		d.compare(t, where+"[]", *s.Items, typ.Elem())
	case want == "object":
		fields := map[string]reflect.Type{}
		for _, field := range reflect.VisibleFields(typ) {
			if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				if fields[name] = field.Type; options != "" && slices.Contains(s.Required, name) {
					t.Errorf("%s.%s is described as required, and may be left out", where, name)
				}
			}
		}
		if got, want := slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(maps.Keys(fields)); !slices.Equal(got, want) {
			t.Errorf("%s is described with %v, and has %v", where, got, want)
			return
		}
		for name, field := range fields {
			d.compare(t, where+"."+name, s.Properties[name], field)
		}
	}
}

func jsonType(typ reflect.Type) any {
	switch kind := typ.Kind(); {
	case typ == reflect.TypeFor[none]():
		return nil
	case kind == reflect.String, typ == reflect.TypeFor[time.Time](), typ == reflect.TypeFor[[]byte]():
		return "string"
	case kind == reflect.Slice:
		return "array"
	case kind == reflect.Struct:
		return "object"
	case kind == reflect.Bool:
		return "boolean"
	case kind == reflect.Float64:
		return "number"
	}
	return "integer"
}
