package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
)

// embeddedName matches the Go name of an embedded struct in a field's path. The file has no such level.
var embeddedName = regexp.MustCompile(`\b[A-Z]\w*\.`)

// decode is json.Unmarshal with errors that name the line.
func decode[T any](data []byte) (*T, error) {
	var value T
	err := json.Unmarshal(data, &value)
	if err == nil {
		return &value, nil
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the file is empty")
	}
	line := func(offset int64) int { return 1 + bytes.Count(data[:max(0, offset-1)], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: not valid JSON: %w", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(embeddedName.ReplaceAllString(wrong.Field, ""), "the file")
		return nil, fmt.Errorf("line %d: %s must be %s, not %s", line(wrong.Offset), field, kindName(wrong.Type.Kind()), wrong.Value)
	}
	return nil, err
}

func kindName(kind reflect.Kind) string {
	switch kind {
	case reflect.Struct:
		return "an object"
	case reflect.Slice:
		return "a list"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	case reflect.Int, reflect.Int32:
		return "a whole number"
	}
	return "a string"
}
