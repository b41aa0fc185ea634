package model

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	classic "github.com/go-json-experiment/json/v1"
)

// dialect is that of encoding/json, in a library that streams, takes half the time and tells where an error is.
var dialect = json.JoinOptions(classic.DefaultOptionsV1(), classic.ReportErrorsWithLegacySemantics(false))

// encode writes a value as one line.
func encode[T any](w io.Writer, value T) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, dialect), value)
}

// decode gives errors that name the line and, since a file may have only one, the field.
func decode[T any](data []byte) (*T, error) {
	var value T
	err := json.Unmarshal(data, &value, dialect)
	if err == nil {
		return &value, nil
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the file is empty")
	}
	place := func(offset int64, field jsontext.Pointer) string {
		return fmt.Sprintf("line %d: %s", 1+bytes.Count(data[:offset], []byte("\n")), fieldName(field))
	}
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("%s is not valid JSON: %w", place(broken.ByteOffset, broken.JSONPointer), broken.Err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, fmt.Errorf("%s %s", place(wrong.ByteOffset, wrong.JSONPointer), complaint(wrong))
	}
	return nil, err
}

// fieldName gives a name such as topics[3].partitions.
func fieldName(field jsontext.Pointer) string {
	var name strings.Builder
	for step := range field.Tokens() {
		if _, err := strconv.Atoi(step); err == nil {
			name.WriteString("[" + step + "]")
		} else {
			name.WriteString("." + step)
		}
	}
	return fmt.Sprintf("%.100s", cmp.Or(strings.TrimPrefix(name.String(), "."), "the file"))
}

func complaint(wrong *json.SemanticError) string {
	switch {
	case errors.Is(wrong.Err, strconv.ErrRange):
		return "is out of range"
	case wrong.Err != nil && !errors.Is(wrong.Err, strconv.ErrSyntax):
		return "is wrong: " + wrong.Err.Error()
	}
	wanted := "must be " + cmp.Or(kindNames[wrong.GoType.Kind()], "a string")
	if wrong.JSONKind == '"' {
		return wanted + ", without quotes"
	} else if len(wrong.JSONValue) > 0 {
		return fmt.Sprintf("%s, not %.30s", wanted, wrong.JSONValue)
	}
	return wanted
}

var kindNames = map[reflect.Kind]string{
	reflect.Struct: "an object", reflect.Slice: "a list", reflect.Bool: "true or false",
	reflect.Float64: "a number", reflect.Int: "a whole number", reflect.Int32: "a whole number",
}
