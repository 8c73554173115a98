// Package settings treats the tagged fields of a struct as named settings, so that one
// declaration gives a flag, a key of a YAML file and an axis of a sweep.
//
// A field is a setting if it has the tag help. The fields of embedded structs count too.
//
//	type Options struct {
//		Nodes  int      `yaml:"nodes" help:"machines in the cluster"`
//		Order  string   `yaml:"order" help:"order of service" choices:"fifo|lifo"`
//		Traces []string `yaml:"traces" help:"files of jobs" path:"true"`
//	}
//
// The tags have these meanings:
//
//   - yaml gives the setting's key.
//   - help describes the setting to the user.
//   - choices lists, in lower case, the only values that a string may have.
//   - section, on an embedded struct, is the title under which help lists that struct's settings.
//   - path marks the values as names of files, in which ${VARIABLES} and wildcards are expanded.
//
// In place of the tag choices, the field's type may have the method
//
//	Choices() []string
//
// A setting may be a string, a number, a type that implements [encoding.TextUnmarshaler],
// or a slice of one of those. A number must be finite and not negative.
package settings

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Field is one setting of a particular struct.
type Field struct {
	Key     string
	Help    string
	Section string   // Section is empty if the setting is in none.
	Choices []string // Choices is empty if the setting may have any value of its type.

	isPath bool
	value  reflect.Value
}

// An enum is a type that lists the values that it may have.
type enum interface {
	Choices() []string
}

// Fields returns the settings of the structs that targets point to.
func Fields(targets ...any) []Field {
	var fields []Field
	for _, target := range targets {
		structValue := reflect.ValueOf(target).Elem()
		for _, f := range reflect.VisibleFields(structValue.Type()) {
			help, isSetting := f.Tag.Lookup("help")
			if !isSetting {
				continue
			}
			key, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
			fields = append(fields, Field{
				Key:     key,
				Help:    help,
				Section: sectionOf(structValue.Type(), f),
				Choices: choicesOf(f),
				isPath:  f.Tag.Get("path") != "",
				value:   structValue.FieldByIndex(f.Index),
			})
		}
	}
	return fields
}

// sectionOf returns the section of the innermost embedded struct that has one and holds a field.
func sectionOf(outermost reflect.Type, f reflect.StructField) (section string) {
	for depth := 1; depth < len(f.Index); depth++ {
		section = cmp.Or(outermost.FieldByIndex(f.Index[:depth]).Tag.Get("section"), section)
	}
	return section
}

// choicesOf returns the choices that a field's type lists, or else those in the field's tag.
func choicesOf(f reflect.StructField) []string {
	if e, ok := reflect.Zero(f.Type).Interface().(enum); ok {
		return e.Choices()
	}
	if tag := f.Tag.Get("choices"); tag != "" {
		return strings.Split(tag, "|")
	}
	return nil
}

// IsList reports whether the setting takes several values.
func (f Field) IsList() bool {
	return f.value.Kind() == reflect.Slice
}

// Kind returns the word that stands for the setting's value in help: PATH, NAME, TIME, TEXT or N.
func (f Field) Kind() string {
	t := f.value.Type()
	if f.IsList() {
		t = t.Elem()
	}
	switch {
	case f.isPath:
		return "PATH"
	case len(f.Choices) > 0:
		return "NAME"
	case t.Name() == "Seconds":
		return "TIME"
	case t.Kind() == reflect.String || t.Kind() == reflect.Struct && t.Name() != "Number":
		return "TEXT"
	default:
		return "N"
	}
}

// Usage returns the setting's help, followed by its choices if it has any.
func (f Field) Usage() string {
	if len(f.Choices) == 0 {
		return f.Help
	}
	return f.Help + " [" + strings.Join(f.Choices, ", ") + "]"
}

// An Assignment gives a setting its values, as the user typed them.
type Assignment struct {
	Key    string
	Values []string
	Origin string // Origin tells the user where the assignment was made, such as a file and a line.
	Dir    string // Dir is the folder that relative paths start from.
}

// Apply makes assignments, in order, to the structs that targets point to. An assignment
// replaces the whole of a list. An empty value clears a list or a string, except that
// a setting with choices keeps its earlier value.
func Apply(assignments []Assignment, targets ...any) error {
	fields := Fields(targets...)
	for _, a := range assignments {
		i := indexOf(fields, a.Key)
		if i < 0 {
			return fmt.Errorf("%s: there is no setting %q; use one of %s", a.Origin, a.Key, listKeys(fields))
		}
		if err := fields[i].set(a); err != nil {
			return fmt.Errorf("%s: %w", a.Origin, err)
		}
	}
	return nil
}

// Partition separates the assignments to the settings of target from the other assignments.
func Partition(assignments []Assignment, target any) (matching, others []Assignment) {
	fields := Fields(target)
	for _, a := range assignments {
		if indexOf(fields, a.Key) >= 0 {
			matching = append(matching, a)
		} else {
			others = append(others, a)
		}
	}
	return matching, others
}

// Differing returns the keys of the settings whose values differ between the like structs that a and b point to.
func Differing(a, b any) []string {
	var keys []string
	others := Fields(b)
	for i, f := range Fields(a) {
		if fmt.Sprint(f.value) != fmt.Sprint(others[i].value) {
			keys = append(keys, f.Key)
		}
	}
	return keys
}

// indexOf returns the index of the field with a key, or -1 if there is none.
func indexOf(fields []Field, key string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.Key == key })
}

// listKeys returns the keys of fields, separated by commas.
func listKeys(fields []Field) string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Key
	}
	return strings.Join(keys, ", ")
}
