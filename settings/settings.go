// Package settings treats the tagged fields of a struct as named settings, so
// that a flag, a key of a YAML file and an axis of a sweep are one thing.
//
// The tag yaml names a field and help describes it. The tag choices lists the
// values that a string may have, and path marks names of files.
package settings

import (
	"encoding"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// A Field is one setting.
type Field struct {
	Key, Help string
	Choices   []string
	path      bool
	value     reflect.Value
}

// Fields returns the settings of the structs that targets point to.
func Fields(targets ...any) (fields []Field) {
	for _, target := range targets {
		v := reflect.ValueOf(target).Elem()
		for _, f := range reflect.VisibleFields(v.Type()) {
			if help, ok := f.Tag.Lookup("help"); ok {
				choices := strings.FieldsFunc(f.Tag.Get("choices"), func(r rune) bool { return r == '|' })
				if enum, ok := reflect.Zero(f.Type).Interface().(interface{ Choices() []string }); ok {
					choices = enum.Choices()
				}
				key, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
				fields = append(fields, Field{key, help, choices, f.Tag.Get("path") != "", v.FieldByIndex(f.Index)})
			}
		}
	}
	return fields
}

// IsList reports whether the setting takes several values.
func (f Field) IsList() bool { return f.value.Kind() == reflect.Slice }

// Kind names the type of the setting's values, for help.
func (f Field) Kind() string {
	t := f.value.Type()
	if f.IsList() {
		t = t.Elem()
	}
	switch {
	case f.path:
		return "PATH"
	case len(f.Choices) > 0:
		return "NAME"
	case t.Name() == "Seconds":
		return "TIME"
	case t.Kind() == reflect.String:
		return "TEXT"
	}
	return "N"
}

// Usage returns the setting's help, with its choices.
func (f Field) Usage() string {
	if len(f.Choices) == 0 {
		return f.Help
	}
	return strings.Join(f.Choices, "|") + ": " + f.Help
}

// An Assignment gives a setting its values.
type Assignment struct {
	Key    string
	Values []string
	Origin string // the flag, or the file and line, for messages
	Dir    string // that relative paths start from
}

// Apply makes assignments, in order, to the structs that targets point to.
func Apply(assignments []Assignment, targets ...any) error {
	fields := Fields(targets...)
	for _, a := range assignments {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Key == a.Key })
		if i < 0 {
			var keys []string
			for _, f := range fields {
				keys = append(keys, f.Key)
			}
			return fmt.Errorf("%s: there is no setting %q; use one of %s", a.Origin, a.Key, strings.Join(keys, ", "))
		}
		if err := fields[i].set(a); err != nil {
			return fmt.Errorf("%s: %w", a.Origin, err)
		}
	}
	return nil
}

// Partition returns the assignments to the settings of target, and the others.
func Partition(assignments []Assignment, target any) (its, others []Assignment) {
	fields := Fields(target)
	for _, a := range assignments {
		if slices.ContainsFunc(fields, func(f Field) bool { return f.Key == a.Key }) {
			its = append(its, a)
		} else {
			others = append(others, a)
		}
	}
	return its, others
}

func (f Field) set(a Assignment) error {
	var values []string
	for _, v := range a.Values {
		switch {
		case v == "":
		case f.path:
			paths, err := resolve(a.Dir, v)
			if err != nil {
				return err
			}
			values = append(values, paths...)
		case f.IsList() && !strings.Contains(v, "="):
			values = append(values, strings.Split(v, ",")...)
		default:
			values = append(values, v)
		}
	}
	switch text := f.value.Kind() == reflect.String; {
	case !f.IsList() && (len(values) > 1 || len(values) == 0 && !text):
		return fmt.Errorf("%s takes one value, not %d", f.Key, len(values))
	case len(values) > 0 || len(f.Choices) == 0: // no choice leaves the earlier one
		f.value.SetZero()
	}
	for _, text := range values {
		v := f.value
		if f.IsList() {
			f.value.Set(reflect.Append(f.value, reflect.Zero(v.Type().Elem())))
			v = f.value.Index(f.value.Len() - 1)
		}
		if err := f.parse(v, strings.TrimSpace(text)); err != nil {
			return err
		}
	}
	return nil
}

func (f Field) parse(v reflect.Value, text string) error {
	if u, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := u.UnmarshalText([]byte(text)); err != nil || !strings.HasPrefix(text, "-") {
			return err
		}
	}
	x, isNumber := table.Finite(text)
	switch n, err := strconv.ParseUint(text, 10, 64); {
	case len(f.Choices) > 0 && !slices.Contains(f.Choices, strings.ToLower(text)):
		return fmt.Errorf("%s cannot be %q; use one of %s", f.Key, text, strings.Join(f.Choices, ", "))
	case len(f.Choices) > 0:
		v.SetString(strings.ToLower(text))
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.CanUint() && err == nil:
		v.SetUint(n)
	case !isNumber || x < 0:
		return fmt.Errorf("%s cannot be %q; write a finite number that is not negative", f.Key, text)
	case v.CanFloat():
		v.SetFloat(x)
	case v.CanInt() && x < 1<<53 && x == float64(int64(x)):
		v.SetInt(int64(x))
	default:
		return fmt.Errorf("%s cannot be %q; write a whole number", f.Key, text)
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// resolve makes a path absolute, with ${VARIABLES} and wildcards expanded.
func resolve(dir, path string) ([]string, error) {
	var unset error
	path = variable.ReplaceAllStringFunc(path, func(v string) string {
		value := os.ExpandEnv(v)
		if value == "" {
			unset = fmt.Errorf("set the environment variable %s", v)
		}
		value, _ = filepath.Abs(value) // fails only with no working folder, as the next call then does
		return value
	})
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	if _, missing := os.Stat(path); missing != nil {
		if matches, _ := filepath.Glob(path); len(matches) > 0 {
			return matches, unset
		}
	}
	return []string{path}, errors.Join(unset, err)
}
