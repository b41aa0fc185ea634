package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// parsedFlag is a flag that is typed as people write it, such as 10MB/s.
type parsedFlag[T any] struct {
	kind, typed string
	parse       func(string) (T, error)
	set         func(T)
}

func (f *parsedFlag[T]) Type() string   { return f.kind }
func (f *parsedFlag[T]) String() string { return f.typed }

func (f *parsedFlag[T]) Set(typed string) error {
	value, err := f.parse(typed)
	if err == nil {
		f.typed = typed
		f.set(value)
	}
	return err
}

// flagOf parses a flag into target. kind is what help calls its value.
func flagOf[T any](target *T, kind string, parse func(string) (T, error)) pflag.Value {
	return &parsedFlag[T]{kind: kind, parse: parse, set: func(value T) { *target = value }}
}

// optionalFlagOf leaves target nil unless the flag is given.
func optionalFlagOf[T any](target **T, kind string, parse func(string) (T, error)) pflag.Value {
	return &parsedFlag[T]{kind: kind, parse: parse, set: func(value T) { *target = &value }}
}

// choiceOf takes one of the choices, the first of which is the default.
func choiceOf[T ~string](target *T, choices ...T) pflag.Value {
	*target = choices[0]
	return &parsedFlag[T]{kind: "name", typed: string(choices[0]), set: func(value T) { *target = value }, parse: func(typed string) (T, error) {
		if choice := T(strings.ToLower(typed)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("it is not one of %v", choices)
	}}
}

// words splits lists that are written with commas, spaces or both.
func words(lists ...string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func parseBrokerIDs(lists ...string) ([]int32, error) {
	var ids []int32
	for _, word := range words(lists...) {
		id, err := strconv.ParseUint(word, 10, 31)
		if err != nil {
			return nil, usageErrorf("%q is not a broker's id; give ids such as 4,5,6", word)
		}
		ids = append(ids, int32(id))
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
