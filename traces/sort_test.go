package traces

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

func TestSortRecordsEqualsAPlainSort(t *testing.T) {
	rng := seed.Rand(1)
	submits := map[string]func(i int) float64{
		"spread":          func(int) float64 { return 1e6 * rng.NormFloat64() },
		"in bursts":       func(int) float64 { return 1.7e9 + float64(rng.IntN(500)) },
		"within a tick":   func(int) float64 { return 1e8*float64(rng.IntN(3)) + rng.Float64()/1000 },
		"at once":         func(int) float64 { return math.Copysign(0, rng.NormFloat64()) },
		"nearly in order": func(i int) float64 { return float64(i + rng.IntN(5)) },
		"too far apart":   func(int) float64 { return math.MaxFloat64 * (2*rng.Float64() - 1) },
	}
	ids := map[string]func(i int) string{
		"unique":   func(i int) string { return strconv.Itoa(i ^ 0x155) },
		"repeated": func(int) string { return strconv.Itoa(rng.IntN(50)) },
		"no":       func(int) string { return "" },
	}
	for submitKind, submit := range submits {
		for idKind, id := range ids {
			for _, n := range []int{1, 2, anchorGap, 5*anchorGap + 1} {
				rng = seed.Rand(uint64(n))
				got := make([]job.Record, n)
				for i := range got {
					got[i] = job.Record{ID: id(i), Submit: submit(i), Duration: float64(rng.IntN(3)), Line: int32(i)}
				}
				want := slices.Clone(got)
				slices.SortFunc(want, func(a, b job.Record) int {
					return cmp.Or(cmp.Compare(a.Submit, b.Submit), compareSimultaneous(&a, &b))
				})
				sortRecords(got)
				if !slices.Equal(got, want) {
					t.Errorf("%d records, %s, with %s ids, are in another order", n, submitKind, idKind)
				}
			}
		}
	}
}

// Two jobs that differ in any one field come in the same order, whichever row is first.
func TestOrderOfRowsNeverBreaksATie(t *testing.T) {
	for field := range reflect.TypeFor[job.Record]().Fields() {
		var other job.Record
		switch value := reflect.ValueOf(&other).Elem().FieldByIndex(field.Index); {
		case field.Name == "Line", field.Name == "Submit":
			continue
		case field.Name == "Request":
			other.Request.PS = 1
		case value.Kind() == reflect.String:
			value.SetString("x")
		case value.Kind() == reflect.Bool:
			value.SetBool(true)
		default:
			value.Set(reflect.ValueOf(1).Convert(field.Type))
		}
		otherIsFirst := func(line int32) bool {
			other.Line = line
			return compareSimultaneous(&other, &job.Record{Line: 2}) < 0
		}
		if otherIsFirst(1) != otherIsFirst(3) {
			t.Errorf("jobs that differ only in %s are in the order of their rows", field.Name)
		}
	}
}
