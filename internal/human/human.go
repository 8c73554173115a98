// Package human writes quantities as people read them.
package human

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A Unit is a length of time with a symbol.
type Unit struct {
	Symbol  string
	Seconds float64
}

// UnitFor returns the unit in which a time reads best: days from 2 days, hours from 1 hour, minutes from 2 minutes.
func UnitFor(seconds float64) Unit {
	const minute, hour, day = 60, 3600, 86400
	switch size := math.Abs(seconds); {
	case size >= 2*day:
		return Unit{Symbol: "d", Seconds: day}
	case size >= hour:
		return Unit{Symbol: "h", Seconds: hour}
	case size >= 2*minute:
		return Unit{Symbol: "min", Seconds: minute}
	}
	return Unit{Symbol: "s", Seconds: 1}
}

// Duration writes a time to three significant digits, as in "45 s", "12.3 min", "1.77 h" or "3.1 d".
// It returns "" for NaN.
func Duration(seconds float64) string {
	if math.IsNaN(seconds) {
		return ""
	}
	unit := UnitFor(seconds)
	return Number(seconds/unit.Seconds) + " " + unit.Symbol
}

// Number writes a number to three significant digits or, if it has more before the point, as a [Count].
// It returns "" for NaN.
func Number(x float64) string {
	const digits = 3
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return ""
	case size >= 99.95 && size < math.MaxInt64:
		return Count(int(math.Round(x)))
	case size < 0.001:
		return "0"
	}
	return strconv.FormatFloat(x, 'g', digits, 64)
}

var english = message.NewPrinter(language.English)

// Count writes a whole number with its thousands grouped, as in "18,549".
func Count(n int) string {
	return english.Sprint(n)
}

// Percent writes a share as a percentage with no sign, as in "36%". A share under 10% has one decimal.
func Percent(share float64) string {
	if math.Abs(share) < 0.0995 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return Number(math.Round(100*share)) + "%"
}

// Change writes a relative change in words, as in "36% lower". The two words are for a fall and for a rise.
func Change(change float64, lower, higher string) string {
	text := Percent(math.Abs(change))
	switch {
	case strings.HasPrefix(text, "0.0"):
		return "unchanged"
	case change < 0:
		return text + " " + lower
	}
	return text + " " + higher
}

// Plural writes a number with a noun, which is in the plural unless the number is 1.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Shorten cuts a text that has more than most characters to that length, with an ellipsis as the last character.
func Shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
