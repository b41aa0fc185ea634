package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// value is a piece of YAML, or a variable's content, that knows where it was written.
type value struct {
	source string // the file or the variable
	line   int    // zero in a variable
	path   string // the keys that lead to it
	node   ast.Node
	plain  string // in place of a node
}

func parseFile(path string, data []byte) (value, error) {
	tokens := lexer.Tokenize(strings.ReplaceAll(string(data), "\r\n", "\n"))
	if line := tooDeep(tokens); line > 0 {
		return value{}, fmt.Errorf("%s, line %d: it is nested more deeply than any key is", path, line)
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return value{}, fmt.Errorf("%s, line %d: %s", path, syntax.GetToken().Position.Line, syntax.GetMessage())
	} else if err != nil {
		return value{}, fmt.Errorf("%s: %w", path, err)
	}
	whole := value{source: path, line: 1}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); document.Body == nil || directive {
			continue
		} else if whole.node != nil {
			return value{}, whole.at(document.Body).errorf("a second YAML document begins; the configuration is one")
		}
		whole = whole.at(document.Body)
	}
	return whole, nil
}

// tooDeep gives the line at which nesting passes a limit, or zero. The parser's memory grows with the square of the depth.
func tooDeep(tokens token.Tokens) int {
	const limit = 200
	brackets := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		}
		if brackets > limit || t.Type == token.SequenceEntryType && t.Position.Column > limit {
			return t.Position.Line
		}
	}
	return 0
}

// parseVariable takes the content as it is, unless it is a YAML list or mapping in brackets.
func parseVariable(name, content string) (value, error) {
	if !strings.HasPrefix(content, "[") && !strings.HasPrefix(content, "{") || !strings.HasSuffix(content, "]") && !strings.HasSuffix(content, "}") {
		return value{source: name, plain: content}, nil
	}
	v, err := parseFile(name, []byte(content))
	v.line = 0
	return v, err
}

func (v value) at(node ast.Node) value {
	if anchor, ok := node.(*ast.AnchorNode); ok {
		node = anchor.Value
	}
	if v.node = node; v.line > 0 {
		v.line = node.GetToken().Position.Line
	}
	return v
}

func (v value) errorf(format string, args ...any) error {
	where := v.source
	if v.line > 0 {
		where += fmt.Sprintf(", line %d", v.line)
	}
	if v.path != "" {
		where += ": " + v.path
	}
	return fmt.Errorf("%s: %w", where, fmt.Errorf(format, args...))
}

// empty reports whether nothing is written, as under a key whose lines are all commented out.
func (v value) empty() bool {
	return v.plain == "" && (v.node == nil || v.node.Type() == ast.NullType)
}

func (v value) text() (string, error) {
	switch node := v.node.(type) {
	case nil:
		return v.plain, nil
	case *ast.NullNode:
		return "", v.errorf("the value is missing")
	case *ast.LiteralNode:
		return strings.TrimSpace(node.Value.Value), nil
	case *ast.AliasNode:
		return "", v.errorf("YAML aliases are not supported; write the value out, in quotes if it begins with *")
	case ast.ScalarNode:
		return node.GetToken().Value, nil
	}
	return "", v.errorf("one value is expected here")
}

// items gives the items of a list. A single value is a list of one.
func (v value) items() []value {
	list, ok := v.node.(*ast.SequenceNode)
	if !ok {
		return []value{v}
	}
	items := make([]value, len(list.Values))
	for i, node := range list.Values {
		items[i] = v.at(node)
	}
	return items
}

func (v value) texts() ([]string, error) {
	var texts []string
	for _, item := range v.items() {
		text, err := item.text()
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// each visits the keys of a mapping, with their values.
func (v value) each(visit func(name, content value) error) error {
	if v.empty() {
		return nil
	}
	mapping, ok := v.node.(*ast.MappingNode)
	if !ok {
		return v.errorf("keys are expected here, each as `key: value` with a space after the colon")
	}
	for _, pair := range mapping.Values {
		name, content := v.at(pair.Key), v.at(pair.Value)
		content.path = strings.TrimPrefix(v.path+"."+pair.Key.GetToken().Value, ".")
		if err := visit(name, content); err != nil {
			return err
		}
	}
	return nil
}
