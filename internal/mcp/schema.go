package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// schemaOf describes T with one plain type for each value. Some clients refuse a tool that has a list of types, such as ["null", "number"].
func schemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err) // T is one of this package's own types
	}
	withoutNull(schema)
	return schema
}

func withoutNull(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Types) > 0 {
		s.Type, s.Types = s.Types[len(s.Types)-1], nil // "null" comes first
	}
	for name, property := range s.Properties {
		// A result can really have null here, which no plain type allows. So the field stays, and is not described.
		if slices.Contains(property.Types, "null") && slices.Contains(s.Required, name) {
			isName := func(other string) bool { return other == name }
			delete(s.Properties, name)
			s.Required, s.PropertyOrder, s.AdditionalProperties = slices.DeleteFunc(s.Required, isName), slices.DeleteFunc(s.PropertyOrder, isName), nil
		}
		withoutNull(property)
	}
	withoutNull(s.Items)
	withoutNull(s.AdditionalProperties)
}

// nullAsAbsent takes the arguments that are null out of a call, before they are checked against its schema.
func nullAsAbsent(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		var arguments map[string]json.RawMessage
		if call, ok := request.(*sdk.CallToolRequest); ok && call.Params != nil && json.Unmarshal(call.Params.Arguments, &arguments) == nil {
			before := len(arguments)
			maps.DeleteFunc(arguments, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
			if len(arguments) < before {
				call.Params.Arguments, _ = json.Marshal(arguments) // it has just been read
			}
		}
		return next(ctx, method, request)
	}
}
