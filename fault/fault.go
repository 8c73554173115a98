// Package fault has the errors that several of Allot's packages return, for use
// with [errors.Is] and [errors.As].
//
// A message that advises a setting writes it in backquotes as a scenario file would,
// as in `nodes` or `decimal: point`. The allot command turns those into its flags.
package fault

import (
	"errors"
	"fmt"
)

// These errors are wrapped by those about input.
var (
	ErrLimit   = errors.New("past Allot's limit")
	ErrColumn  = errors.New("missing column")
	ErrDamaged = errors.New("the file is damaged or cut short")
)

// These errors are wrapped by those for a file that will not be replaced.
var (
	ErrExists  = errors.New("already exists")
	ErrInput   = errors.New("is an input of this command")
	ErrForeign = errors.New("is not a file that Allot wrote, or has been changed since")
)

// A LineError is a fault at a line of a file.
type LineError struct {
	Path string
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("%s, line %d: %v", e.Path, e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// A SettingError is a fault in the value of a setting.
type SettingError struct {
	Setting string // The setting is named as in a scenario file.
	Err     error
}

func (e *SettingError) Error() string { return fmt.Sprintf("`%s`: %v", e.Setting, e.Err) }
func (e *SettingError) Unwrap() error { return e.Err }

// InSetting returns a [*SettingError] whose cause is formatted as by [fmt.Errorf].
func InSetting(setting, format string, args ...any) error {
	return &SettingError{Setting: setting, Err: fmt.Errorf(format, args...)}
}

// OutOfRange returns a [*SettingError] unless a value is from least to most.
func OutOfRange[T ~int | ~float64](setting string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return InSetting(setting, "it is %v, and must be from %v to %v", value, least, most)
}
