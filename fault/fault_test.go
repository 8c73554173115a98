package fault_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/allot-sched/allot/fault"
)

func TestIsAndAsSeeThroughWrapping(t *testing.T) {
	cause := fault.InSetting("nodes", "the cluster is %w", fault.ErrLimit)
	err := fmt.Errorf("loading: %w", &fault.LineError{Path: "run.yaml", Line: 3, Err: cause})

	const want = "loading: run.yaml, line 3: `nodes`: the cluster is past Allot's limit"
	if err.Error() != want {
		t.Errorf("the message is %q, want %q", err, want)
	}
	if !errors.Is(err, fault.ErrLimit) || errors.Is(err, fault.ErrDamaged) {
		t.Error("errors.Is should match ErrLimit, and not ErrDamaged")
	}

	var lineErr *fault.LineError
	if !errors.As(err, &lineErr) || lineErr.Path != "run.yaml" || lineErr.Line != 3 {
		t.Errorf("errors.As found %v, want line 3 of run.yaml", lineErr)
	}
	var settingErr *fault.SettingError
	if !errors.As(err, &settingErr) || settingErr.Setting != "nodes" {
		t.Errorf("errors.As found %v, want the setting nodes", settingErr)
	}
}

func TestOutOfRange(t *testing.T) {
	for _, value := range []float64{1, 1.5, 2} {
		if err := fault.OutOfRange("load", value, 1, 2); err != nil {
			t.Errorf("%v was refused: %v", value, err)
		}
	}
	for _, value := range []float64{0.5, 2.5, math.NaN()} {
		err := fault.OutOfRange("load", value, 1, 2)
		var settingErr *fault.SettingError
		if !errors.As(err, &settingErr) || settingErr.Setting != "load" {
			t.Errorf("%v gave the error %v, want one about the setting load", value, err)
		}
	}
}
