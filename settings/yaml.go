package settings

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/table"
)

// An Entry is a key of a YAML mapping. Its value is scalars, kept as they were
// typed, or else a further mapping.
type Entry struct {
	Assignment
	Name    string // the key as it was typed
	Entries []Entry
}

// ReadFile reads a YAML file that is a mapping.
func ReadFile(path string) ([]Entry, error) {
	text, err := table.ReadText(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse is like [ReadFile] for the text of a file.
func Parse(path string, text []byte) ([]Entry, error) {
	file, err := parser.ParseBytes(text, 0)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid YAML: %s", path, yaml.FormatError(err, false, false))
	}
	var all []Entry
	for _, doc := range file.Docs {
		var e Entry
		if err := e.read(path, doc.Body); err != nil {
			return nil, err
		}
		if len(e.Values) > 0 {
			return nil, fmt.Errorf("%s: write one setting a line, as KEY: VALUE", path)
		}
		all = append(all, e.Entries...)
	}
	return all, nil
}

func (e *Entry) read(path string, node ast.Node) error {
	switch n := node.(type) {
	case nil, *ast.NullNode, *ast.CommentGroupNode, *ast.DirectiveNode:
	case *ast.MappingNode:
		for _, pair := range n.Values {
			token := pair.Key.GetToken()
			child := Entry{Name: token.Value, Assignment: Assignment{
				Key:    strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(token.Value)),
				Origin: fmt.Sprintf("%s, line %d", path, token.Position.Line), Dir: filepath.Dir(path),
			}}
			if err := child.read(path, pair.Value); err != nil {
				return err
			}
			e.Entries = append(e.Entries, child)
		}
	case *ast.SequenceNode:
		for _, item := range n.Values {
			if err := e.read(path, item); err != nil {
				return err
			}
		}
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		e.Values = append(e.Values, n.GetToken().Value)
	default:
		return &fault.LineError{Path: path, Line: n.GetToken().Position.Line, Err: fmt.Errorf("write plain values, lists and mappings, not a YAML %s", n.Type().YAMLName())}
	}
	return nil
}

// Flat returns the assignments of entries that have no further mappings.
func Flat(entries []Entry) (assignments []Assignment, err error) {
	for _, e := range entries {
		if len(e.Entries) > 0 {
			return nil, fmt.Errorf("%s: %s takes a value or a list, not a mapping; write pairs as NAME=VALUE", e.Origin, e.Key)
		}
		assignments = append(assignments, e.Assignment)
	}
	return assignments, nil
}
