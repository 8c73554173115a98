package job

import (
	"fmt"
	"math"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
)

func TestPolluxProfiles(t *testing.T) {
	models, _, err := ReadSpeeds(fixture.Data(t, "pollux/traces"), SpeedOptions{})
	fixture.Check(t, err)
	tests := []struct {
		model     string
		placement string // The placement has a digit for each node's workers.
		steps     float64
		stepTime  float64
	}{
		{model: "ncf/32768", placement: "1", steps: 1553, stepTime: 0.02960},
		{model: "cifar10/2048", placement: "42", steps: 3345, stepTime: 0.26848},
		{model: "yolov3/64", placement: "4", steps: 15971, stepTime: 0.88289},
		{model: "yolov3/64", placement: "22", steps: 15971, stepTime: 1.55609},
		{model: "bert/384", placement: "44", steps: 477, stepTime: 5.16727},
		{model: "bert/384", placement: "2222", steps: 477, stepTime: 4.23510},
		{model: "imagenet/3200", placement: "24444", steps: 42850, stepTime: 0.92114},
		{model: "imagenet/6400", placement: "4444444444", steps: 25096, stepTime: 0.85622},
	}
	for _, test := range tests {
		var p Placement
		for node, digit := range test.placement {
			p = p.With(node, Shape{Workers: int(digit - '0')})
		}
		m := models[test.model]
		fixture.Near(t, test.model+"'s steps", math.Round(m.Work), test.steps, 1e-4)
		fixture.Near(t, fmt.Sprint(test.model, " on ", test.placement), 1/m.Curve.Speed(p), test.stepTime, 2e-4)
	}
	checkCeiling(t, models)
}

func FuzzPollux(f *testing.F) {
	f.Add("1,4,1,0.5\n1,8,2,0.5\n2,4,2,1\n11,4,3,2\n", "6,6,4,2,1\n", "10,1,2\n")
	f.Fuzz(func(t *testing.T, placements, scalability, validation string) {
		dir := t.TempDir()
		fixture.Write(t, dir, "placements.csv", "placement,local_bsz,step_time,sync_time\n"+placements)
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
