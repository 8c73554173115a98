package settings

import (
	"encoding"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/table"
)

// exactIntegerLimit is the number below which a float64 holds every integer exactly.
const exactIntegerLimit = 1 << 53

// set replaces the field's value by that of an assignment.
func (f Field) set(a Assignment) error {
	texts, err := f.expand(a)
	if err != nil {
		return err
	}
	if !f.accepts(len(texts)) {
		return fmt.Errorf("%s takes one value, not %d", f.Key, len(texts))
	}
	if len(texts) == 0 && len(f.Choices) > 0 {
		return nil // The empty string is not a choice, so the earlier choice stays.
	}

	f.value.SetZero()
	for _, text := range texts {
		dst := f.value
		if f.IsList() {
			dst = appendZero(f.value)
		}
		if err := f.parse(dst, strings.TrimSpace(text)); err != nil {
			return err
		}
	}
	return nil
}

// expand returns the separate values of an assignment. It drops empty values, resolves
// paths, and splits the values of other lists at commas. A value of the form NAME=VALUE
// is not split, since its VALUE may contain a comma.
func (f Field) expand(a Assignment) ([]string, error) {
	var texts []string
	for _, text := range a.Values {
		switch {
		case text == "":
			continue
		case f.isPath:
			paths, err := resolvePath(a.Dir, text)
			if err != nil {
				return nil, err
			}
			texts = append(texts, paths...)
		case f.IsList() && !strings.Contains(text, "="):
			texts = append(texts, strings.Split(text, ",")...)
		default:
			texts = append(texts, text)
		}
	}
	return texts, nil
}

// accepts reports whether the field can be given a number of values.
func (f Field) accepts(count int) bool {
	switch {
	case f.IsList():
		return true
	case f.value.Kind() == reflect.String:
		return count <= 1
	default:
		return count == 1
	}
}

// appendZero appends a zero element to a slice, and returns that element.
func appendZero(slice reflect.Value) reflect.Value {
	slice.Set(reflect.Append(slice, reflect.Zero(slice.Type().Elem())))
	return slice.Index(slice.Len() - 1)
}

// parse sets dst, which is the field or an element of the field, from text.
func (f Field) parse(dst reflect.Value, text string) error {
	if unmarshaler, ok := dst.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := unmarshaler.UnmarshalText([]byte(text)); err != nil {
			return err
		}
		// A type such as a duration accepts negative values, which parseNumber goes on to refuse.
		if !strings.HasPrefix(text, "-") {
			return nil
		}
	}
	switch {
	case len(f.Choices) > 0:
		return f.parseChoice(dst, text)
	case dst.Kind() == reflect.String:
		dst.SetString(text)
		return nil
	default:
		return f.parseNumber(dst, text)
	}
}

// parseChoice sets dst to the choice that text names, in upper or lower case.
func (f Field) parseChoice(dst reflect.Value, text string) error {
	choice := strings.ToLower(text)
	if !slices.Contains(f.Choices, choice) {
		return fmt.Errorf("%s cannot be %q; use one of %s", f.Key, text, strings.Join(f.Choices, ", "))
	}
	dst.SetString(choice)
	return nil
}

// parseNumber sets dst to a number that is not negative. A signed integer may be written as a float, as in 1e6.
func (f Field) parseNumber(dst reflect.Value, text string) error {
	// An unsigned integer, such as a seed, may have more digits than a float64 holds.
	if dst.CanUint() {
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			dst.SetUint(n)
			return nil
		}
	}

	x, isFinite := table.Finite(text)
	switch {
	case !isFinite || x < 0:
		return fmt.Errorf("%s cannot be %q; write a finite number that is not negative", f.Key, text)
	case dst.CanFloat():
		dst.SetFloat(x)
	case dst.CanInt() && x < exactIntegerLimit && x == math.Trunc(x):
		dst.SetInt(int64(x))
	default:
		return fmt.Errorf("%s cannot be %q; write a whole number", f.Key, text)
	}
	return nil
}

// resolvePath returns the absolute paths that a path stands for, where a relative path
// starts from dir. It expands variables, and then wildcards unless a file has that very
// name. A pattern that matches nothing is kept, for whoever opens the file to report.
func resolvePath(dir, path string) ([]string, error) {
	path, err := expandVariables(path)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}

	if _, err := os.Stat(path); err == nil {
		return []string{path}, nil
	}
	matches, err := filepath.Glob(path)
	if err != nil || len(matches) == 0 {
		return []string{path}, nil
	}
	return matches, nil
}

var variablePattern = regexp.MustCompile(`\$\{\w+\}`)

// expandVariables replaces each ${VARIABLE} in a path by the variable's value as an
// absolute path. A relative value starts from the working folder, as it would in a shell.
func expandVariables(path string) (string, error) {
	var failure error
	expanded := variablePattern.ReplaceAllStringFunc(path, func(variable string) string {
		value := os.ExpandEnv(variable)
		if value == "" {
			failure = fmt.Errorf("set the environment variable %s", variable)
			return ""
		}
		absolute, err := filepath.Abs(value)
		if err != nil {
			failure = err
		}
		return absolute
	})
	return expanded, failure
}
