package config

import (
	"maps"
	"slices"
	"strings"
)

// key is a place in the configuration that takes a value.
type key interface{ set(value) error }

type setter func(value) error

func (s setter) set(v value) error { return s(v) }

// section is a mapping with a closed set of keys, which may be written in any letter case.
type section map[string]key

func (s section) set(v value) error {
	given := map[string]bool{}
	return v.each(func(name, content value) error {
		text, err := name.text()
		lower := strings.ToLower(text)
		switch {
		case err != nil:
			return err
		case s[lower] == nil:
			return name.errorf("there is no key %q; the nearest is %q", text, s.nearest(lower))
		case given[lower]:
			return name.errorf("the key %q is given twice", lower)
		}
		if given[lower] = true; content.empty() {
			return nil
		}
		return s[lower].set(content)
	})
}

// nearest also finds a key that is spelt right, and belongs one level down.
func (s section) nearest(name string) string {
	names := slices.Sorted(maps.Keys(s))
	near, distance := nearest(name, names)
	for _, outer := range names {
		if inner, ok := s[outer].(section); ok && inner[name] != nil && distance > 1 {
			return outer + "." + name
		}
	}
	return near
}

// variables collects the keys under the names of their variables.
func (s section) variables(prefix string, all map[string]key) {
	for name, k := range s {
		variable := prefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if inner, ok := k.(section); ok {
			inner.variables(variable+"_", all)
		} else {
			all[variable] = k
		}
	}
}

// parsed is a key whose one value is handed to use.
func parsed[T any](parse func(string) (T, error), use func(T)) setter {
	return func(v value) error {
		text, err := v.text()
		if err != nil {
			return err
		}
		result, err := parse(text)
		if err != nil {
			return v.errorf("%w", err)
		}
		use(result)
		return nil
	}
}

func scalar[T any](field *T, parse func(string) (T, error)) setter {
	return parsed(parse, func(result T) { *field = result })
}

// list is a key that takes a list, which replaces the field.
func list[T any](field *[]T, parse func(string) ([]T, error)) setter {
	return func(v value) error {
		*field = nil
		for _, item := range v.items() {
			if err := parsed(parse, func(more []T) { *field = append(*field, more...) })(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// commaSeparated reads one item of a list as several.
func commaSeparated[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) (all []T, err error) {
		for item := range strings.SplitSeq(text, ",") {
			one, err := parse(strings.TrimSpace(item))
			if err != nil {
				return nil, err
			}
			all = append(all, one)
		}
		return all, nil
	}
}

// nearest picks the candidate that takes the fewest edits to reach, and tells how many.
func nearest(name string, candidates []string) (best string, least int) {
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		d := editDistance(strings.ToLower(name), strings.ToLower(candidate))
		if best == "" || d < least || d == least && len(candidate) == len(name) { // as when two letters are swapped
			best, least = candidate, d
		}
	}
	return best, least
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
