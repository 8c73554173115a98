package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// An Entry is a key of a YAML mapping, with its value. A scalar or a list of scalars is
// kept in Values just as it was typed, and a nested mapping is kept in Entries.
type Entry struct {
	Assignment

	// Name is the key as it was typed. Key is the same in lower case, with hyphens for underscores and spaces.
	Name    string
	Entries []Entry
}

// ReadFile returns the entries of a YAML file whose top level is a mapping.
func ReadFile(path string) ([]Entry, error) {
	text, err := table.ReadText(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse is like [ReadFile], but takes the text of the file. The path appears in
// messages, and relative paths in the text start from its folder.
func Parse(path string, text []byte) ([]Entry, error) {
	file, err := parser.ParseBytes(text, 0)
	if err != nil {
		const colored, withSource = false, false
		return nil, fmt.Errorf("%s is not valid YAML: %s", path, yaml.FormatError(err, colored, withSource))
	}
	var entries []Entry
	for _, document := range file.Docs {
		var root Entry
		if err := root.read(path, document.Body); err != nil {
			return nil, err
		}
		if len(root.Values) > 0 {
			return nil, fmt.Errorf("%s: write one setting a line, as KEY: VALUE", path)
		}
		entries = append(entries, root.Entries...)
	}
	return entries, nil
}

// read adds the contents of a node to the entry's values or nested entries.
func (e *Entry) read(path string, node ast.Node) error {
	switch n := node.(type) {
	case nil, *ast.NullNode, *ast.CommentGroupNode, *ast.DirectiveNode:
		// These nodes hold no value.
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		e.Values = append(e.Values, n.GetToken().Value)
	case *ast.SequenceNode:
		for _, item := range n.Values {
			if err := e.readItem(path, item); err != nil {
				return err
			}
		}
	case *ast.MappingNode:
		for _, pair := range n.Values {
			child := newEntry(path, pair.Key)
			if err := child.read(path, pair.Value); err != nil {
				return err
			}
			e.Entries = append(e.Entries, child)
		}
	default:
		return &fault.LineError{
			Path: path,
			Line: n.GetToken().Position.Line,
			Err:  fmt.Errorf("write plain values, lists and mappings, not a YAML %s", n.Type().YAMLName()),
		}
	}
	return nil
}

// readItem is like [Entry.read] for an item of a list.
func (e *Entry) readItem(path string, item ast.Node) error {
	switch n := item.(type) {
	case *ast.SequenceNode:
		return &fault.LineError{
			Path: path,
			Line: n.GetToken().Position.Line,
			Err:  errors.New("a list cannot hold a list; to compare lists in a sweep, give each its own scenario"),
		}
	case *ast.MappingNode:
		if text, ok := cutScalar(n); ok {
			e.Values = append(e.Values, text)
			return nil
		}
	}
	return e.read(path, item)
}

// cutScalar returns the text of a scalar that the parser has cut at its colon, and reports whether a mapping is one.
// Between braces, as in {pool: [a100:2x8]}, the parser takes a colon for a key's even if no space follows it.
func cutScalar(n *ast.MappingNode) (string, bool) {
	if n.IsFlowStyle || len(n.Values) != 1 {
		return "", false
	}
	key := n.Values[0].Key.GetToken()
	value, isScalar := n.Values[0].Value.(ast.ScalarNode)
	if !isScalar || !strings.HasPrefix(value.GetToken().Origin, value.GetToken().Value) {
		return "", false
	}
	return key.Value + ":" + value.GetToken().Value, true
}

var hyphenator = strings.NewReplacer("_", "-", " ", "-")

// newEntry returns the entry for a key of a mapping, without its value.
func newEntry(path string, key ast.Node) Entry {
	token := key.GetToken()
	return Entry{
		Name: token.Value,
		Assignment: Assignment{
			Key:    hyphenator.Replace(strings.ToLower(token.Value)),
			Origin: fmt.Sprintf("%s, line %d", path, token.Position.Line),
			Dir:    filepath.Dir(path),
		},
	}
}

// Flat returns the assignments of entries. It returns an error if an entry has a nested mapping.
func Flat(entries []Entry) ([]Assignment, error) {
	var assignments []Assignment
	for _, e := range entries {
		if len(e.Entries) > 0 {
			return nil, fmt.Errorf("%s: %s takes a value or a list, not a mapping; write pairs as NAME=VALUE",
				e.Origin, e.Key)
		}
		assignments = append(assignments, e.Assignment)
	}
	return assignments, nil
}
