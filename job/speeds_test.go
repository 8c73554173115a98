package job

import (
	"reflect"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
)

func TestPublicSpeeds(t *testing.T) {
	tests := []struct {
		path           string
		models, failed int

		// One measurement in each source is checked.
		model string
		shape Shape
		speed float64
	}{
		{
			path: "dl2/config_speed.txt", models: 8, failed: 9,
			model: "resnet-50", shape: Shape{Workers: 2, PS: 20}, speed: 67.790,
		},
		{
			path: "elasticflow/throughputs_A100", models: 17, failed: 9,
			model: "resnet50/64", shape: Shape{Workers: 1}, speed: 6.8429775823889685,
		},
		{
			path: "gavel/simulation_throughputs.json", models: 26, failed: 0,
			model: "ResNet-50/64", shape: Shape{Workers: 1}, speed: 4.394774823323071,
		},
	}
	for _, test := range tests {
		models, failed, err := ReadSpeeds(fixture.Data(t, test.path), SpeedOptions{})
		fixture.Check(t, err)
		if len(models.Names()) != test.models || failed != test.failed {
			t.Errorf("%s has %d models and %d failed measurements, want %d and %d",
				test.path, len(models.Names()), failed, test.models, test.failed)
		}
		fixture.Near(t, test.path, models[test.model].Curve.Ceiling(test.shape, 1), test.speed, 1e-9)
	}
}

// germanSpeeds has an ambiguous number, and after it a number that shows the decimal mark.
const germanSpeeds = "model\tworkers\tspeed\nother\t1\t1.600\nnet/8\t1\t2,5\nnet/8\t4\t7\n"

// Each sample gives the model net/8 a speed of 2.5 with one worker, and of 7 with four.
var speedSamples = []struct{ name, text string }{
	{"s.csv", "model,ps,workers,speed\nnet/8,0,1,2.5\nnet/8,0,4,7\n"},
	{"s.csv", "Our speeds\r\nModel; GPUs ;Speed\r\nnet/8;4,0;7\r\n;;\r\nnet/8;1;2,5\r\n"},
	{"s.tsv", germanSpeeds},
	{"net.csv", "global_batch_size,1,2,4,8\n8,2.5,,7,0\n"},
	{"config_speed.txt", "('net/8', 'dist_sync', 8, 0, 1, [2.5], [], [1])\n" +
		"('net/8', 'dist_sync', 8, 0, 4, [1.75, 1.75, 1.75, 1.75], [], [])"},
	{"gavel.json", `{"v100": {"('net (batch size 8)', 1)": {"null": 2.5, "('x', 1)": [1, 2]}, ` +
		`"('net (batch size 8)', 4)": {"null": 7}}}`},
}

func TestSpeedFormats(t *testing.T) {
	for _, sample := range speedSamples {
		models, _, err := ReadSpeeds(fixture.File(t, sample.name, sample.text), SpeedOptions{})
		fixture.Check(t, err)
		fixture.Near(t, sample.name, models["net/8"].Curve.Ceiling(Shape{Workers: 2}, 1), 4, 1e-12)
	}
}

func TestLaterSpeedShowsTheDecimalMark(t *testing.T) {
	models, _, err := ReadSpeeds(fixture.File(t, "s.tsv", germanSpeeds), SpeedOptions{})
	fixture.Check(t, err)
	fixture.Near(t, "1.600 beside 2,5", models["other"].Curve.Ceiling(Shape{Workers: 1}, 1), 1600, 0)
}

func TestBadSpeeds(t *testing.T) {
	tests := []struct{ text, says string }{
		{"model,ps,workers\na,1,1\n", "named speed"},
		{"model,workers,speed\na,1,NaN\n", "line 2"},
		{"model,ps,workers,speed\na,0,1,1\na,1,1,1\n", "some rows have PS"},
		{"model,ps,workers,speed\na,9000,9000,1\n", "limit"},
		{"('a', 'dist_sync', 8, 1, 1, [inf], [], [])", "line 1"},
		{`{"k80": {}}`, "`gpu-type`"},
	}
	for _, test := range tests {
		_, _, err := ReadSpeeds(fixture.File(t, "s.csv", test.text), SpeedOptions{})
		fixture.Refused(t, err, test.says)
	}
}

func FuzzReadSpeeds(f *testing.F) {
	for _, sample := range speedSamples {
		f.Add(sample.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		models, _, err := ReadSpeeds(fixture.File(t, "s.csv", text), SpeedOptions{})
		if err == nil && len(models) == 0 {
			t.Error("neither models nor an error")
		}
	})
}

func TestStoredSpeedsAreTheSame(t *testing.T) {
	for _, path := range []string{"pollux/traces", "dl2/config_speed.txt", "elasticflow/throughputs_A100"} {
		models, _, err := ReadSpeeds(fixture.Data(t, path), SpeedOptions{})
		fixture.Check(t, err)
		encoded := fixture.Must(EncodeSpeeds(models))
		decoded := fixture.Must(DecodeSpeeds(encoded))
		if !reflect.DeepEqual(decoded, models) {
			t.Errorf("%s changed when it was stored", path)
		}
	}
}
