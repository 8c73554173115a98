package job

import (
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
)

func TestPublicSpeeds(t *testing.T) {
	for _, c := range []struct {
		path, model    string
		shape          Shape
		speed          float64
		models, failed int
	}{
		{"dl2/config_speed.txt", "resnet-50", Shape{2, 20}, 67.790, 8, 9},
		{"elasticflow/throughputs_A100", "resnet50/64", Shape{Workers: 1}, 6.8429775823889685, 17, 9},
		{"gavel/simulation_throughputs.json", "ResNet-50/64", Shape{Workers: 1}, 4.394774823323071, 26, 0},
	} {
		models, failed, err := ReadSpeeds(fixture.Data(t, c.path), SpeedOptions{})
		if fixture.Check(t, err); len(models) != c.models || failed != c.failed {
			t.Errorf("%s has %d models and %d failed measurements, want %d and %d", c.path, len(models), failed, c.models, c.failed)
		}
		fixture.Near(t, c.path, models[c.model].Curve.Ceiling(c.shape, 1), c.speed, 1e-9)
	}
}

func TestPolluxProfiles(t *testing.T) {
	models, _, err := ReadSpeeds(fixture.Data(t, "pollux/traces"), SpeedOptions{})
	fixture.Check(t, err)
	for _, c := range []struct {
		model, placement string
		steps, seconds   float64
	}{
		{"ncf/32768", "1", 1553, 0.02960}, {"cifar10/2048", "42", 3345, 0.26848}, {"yolov3/64", "4", 15971, 0.88289}, {"yolov3/64", "22", 15971, 1.55609},
		{"bert/384", "44", 477, 5.16727}, {"bert/384", "2222", 477, 4.23510}, {"imagenet/3200", "24444", 42850, 0.92114}, {"imagenet/6400", "4444444444", 25096, 0.85622},
	} {
		var p Placement
		for node, digit := range c.placement {
			p = p.With(node, Shape{Workers: int(digit - '0')})
		}
		fixture.Near(t, c.model+"'s steps", math.Round(models[c.model].Work), c.steps, 1e-4)
		fixture.Near(t, fmt.Sprint(c.model, " on ", c.placement), 1/models[c.model].Curve.Speed(p), c.seconds, 2e-4)
	}
	checkCeiling(t, models, 8)
}

var speedSamples = []struct{ name, text string }{
	{"s.csv", "model,ps,workers,speed\nnet/8,0,1,2.5\nnet/8,0,4,7\n"},
	{"s.csv", "Our speeds\r\nModel; GPUs ;Speed\r\nnet/8;4,0;7\r\n;;\r\nnet/8;1;2,5\r\n"},
	{"s.tsv", "model\tworkers\tspeed\nother\t1\t1.600\nnet/8\t1\t2,5\nnet/8\t4\t7\n"},
	{"net.csv", "global_batch_size,1,2,4,8\n8,2.5,,7,0\n"},
	{"config_speed.txt", "('net/8', 'dist_sync', 8, 0, 1, [2.5], [], [1])\n('net/8', 'dist_sync', 8, 0, 4, [1.75, 1.75, 1.75, 1.75], [], [])"},
	{"gavel.json", `{"v100": {"('net (batch size 8)', 1)": {"null": 2.5, "('x', 1)": [1, 2]}, "('net (batch size 8)', 4)": {"null": 7}}}`},
}

func TestSpeedFormats(t *testing.T) {
	for _, s := range speedSamples {
		models, _, err := ReadSpeeds(fixture.File(t, s.name, s.text), SpeedOptions{})
		fixture.Check(t, err)
		fixture.Near(t, s.name, models["net/8"].Curve.Ceiling(Shape{Workers: 2}, 1), 4, 1e-12)
	}
	german, _, err := ReadSpeeds(fixture.File(t, "s.tsv", speedSamples[2].text), SpeedOptions{})
	fixture.Check(t, err)
	fixture.Near(t, "1.600 beside 2,5", german["other"].Curve.Ceiling(Shape{Workers: 1}, 1), 1600, 0)
	for text, says := range map[string]string{
		"model,ps,workers\na,1,1\n":                  "named speed",
		"model,workers,speed\na,1,NaN\n":             "line 2",
		"model,ps,workers,speed\na,0,1,1\na,1,1,1\n": "some rows have PS",
		"model,ps,workers,speed\na,9000,9000,1\n":    "limit",
		"('a', 'dist_sync', 8, 1, 1, [inf], [], [])": "line 1",
		`{"k80": {}}`: "`gpu-type`",
	} {
		_, _, err := ReadSpeeds(fixture.File(t, "s.csv", text), SpeedOptions{})
		fixture.Refused(t, err, says)
	}
}

func FuzzReadSpeeds(f *testing.F) {
	for _, s := range speedSamples {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if models, _, err := ReadSpeeds(fixture.File(t, "s.csv", text), SpeedOptions{}); err == nil && len(models) == 0 {
			t.Error("neither models nor an error")
		}
	})
}

func FuzzPollux(f *testing.F) {
	f.Add("1,4,1,0.5\n1,8,2,0.5\n2,4,2,1\n11,4,3,2\n", "6,6,4,2,1\n", "10,1,2\n")
	f.Fuzz(func(t *testing.T, placements, scalability, validation string) {
		dir := filepath.Dir(fixture.File(t, "placements.csv", "placement,local_bsz,step_time,sync_time\n"+placements))
		fixture.Write(t, dir, "scalability.csv", "num_nodes,num_replicas,local_bsz,step_time,sync_time\n"+scalability)
		fixture.Write(t, dir, "validation-8.csv", "progress,grad_sqr,grad_var\n"+validation)
		models, _, _ := ReadSpeeds(dir, SpeedOptions{})
		for _, m := range models {
			if speed := m.Curve.Ceiling(m.Max, 4); !(speed > 0) {
				t.Errorf("accepted a speed of %g", speed)
			}
		}
	})
}

func TestStoredSpeedsAreTheSame(t *testing.T) {
	for _, path := range []string{"pollux/traces", "dl2/config_speed.txt", "elasticflow/throughputs_A100"} {
		models, _, err := ReadSpeeds(fixture.Data(t, path), SpeedOptions{})
		fixture.Check(t, err)
		if again := fixture.Must(DecodeSpeeds(fixture.Must(EncodeSpeeds(models)))); !reflect.DeepEqual(again, models) {
			t.Errorf("%s changed when it was stored", path)
		}
	}
}
