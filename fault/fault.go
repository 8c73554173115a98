// Package fault has the errors that several of Allot's packages return, for use with
// [errors.Is] and [errors.As].
//
// A message that mentions a setting writes it in backquotes as a scenario file would,
// as in `nodes` or `decimal: point`. The allot command rewrites such settings as flags.
package fault

import (
	"errors"
	"fmt"
)

// An error about input that cannot be used may wrap one of these errors.
var (
	// ErrLimit means that the input is larger than Allot supports.
	ErrLimit = errors.New("past Allot's limit")

	// ErrColumn means that a table lacks a column that is needed.
	ErrColumn = errors.New("missing column")

	// ErrDamaged means that a file's contents are corrupt or incomplete.
	ErrDamaged = errors.New("the file is damaged or cut short")
)

// An error about a file that Allot refuses to replace wraps one of these errors.
var (
	// ErrExists means that the file is earlier output, which the setting `force` would replace.
	ErrExists = errors.New("already exists")

	// ErrInput means that the same command reads the file, which is therefore never replaced.
	ErrInput = errors.New("is an input of this command")

	// ErrForeign means that the file is not as Allot wrote it, and is therefore never replaced.
	ErrForeign = errors.New("is not a file that Allot wrote, or has been changed since")
)

// A LineError reports a problem at a line of a file.
type LineError struct {
	Path string
	Line int // Lines are counted from 1.
	Err  error
}

func (e *LineError) Error() string {
	return fmt.Sprintf("%s, line %d: %v", e.Path, e.Line, e.Err)
}

func (e *LineError) Unwrap() error { return e.Err }

// A SettingError reports a problem with the value of a setting.
type SettingError struct {
	Setting string // Setting is the key that a scenario file would use, such as "gpus-per-node".
	Err     error
}

func (e *SettingError) Error() string {
	return fmt.Sprintf("`%s`: %v", e.Setting, e.Err)
}

func (e *SettingError) Unwrap() error { return e.Err }

// InSetting returns a [*SettingError] whose cause is formatted as by [fmt.Errorf].
func InSetting(setting, format string, args ...any) error {
	return &SettingError{Setting: setting, Err: fmt.Errorf(format, args...)}
}

// OutOfRange returns nil if least <= value <= most, and otherwise a [*SettingError].
// A NaN is never in range.
func OutOfRange[T ~int | ~float64](setting string, value, least, most T) error {
	if least <= value && value <= most {
		return nil
	}
	return InSetting(setting, "it is %v, and must be from %v to %v", value, least, most)
}
