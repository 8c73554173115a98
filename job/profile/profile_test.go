package profile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

const tgsLog = "100.0 10.0\n103.0 40.0\n104.0 100.0\n106.0 50.0\n107.0 100.0\n109.0 50.0\n110.0 1"

func TestTGS(t *testing.T) {
	r := Run{Path: fixture.File(t, "job_1_net.txt", tgsLog), Workers: 2}
	fixture.Refused(t, r.Read(""), "`batch: global`")
	fixture.Check(t, r.Read("per-worker"))
	fixture.Near(t, "the speed", r.Speed, 2*400.0/6, 1e-12)
	fixture.Near(t, "the step time", r.StepTime, 1.5, 1e-12)

	r = Run{Path: fixture.File(t, "gcn.txt", "0 0.000000\n9 0.000000\n11 0.000000\n13 0.000000\n"), Workers: 1}
	fixture.Check(t, r.Read(""))
	fixture.Near(t, "epochs a second", r.Speed, 0.5, 1e-12)
}

// paddleProfile encodes a profile with steps of the given lengths, in seconds.
func paddleProfile(start float64, steps ...float64) string {
	return scheduledProfile("FB", start, steps...)
}

// scheduledProfile is like paddleProfile for steps of several passes. Each letter of the
// schedule takes an equal time, and is a forward pass, a backward pass, or a pause.
func scheduledProfile(schedule string, start float64, steps ...float64) string {
	var profile []byte
	field := func(b []byte, n protowire.Number, data string) []byte {
		return protowire.AppendString(protowire.AppendTag(b, n, protowire.BytesType), data)
	}
	phases := map[rune][]string{'F': {"forward_B", "forward_E"}, 'B': {"backward_B", "backward_E"}}
	for _, step := range append(steps, 1) {
		for i, letter := range schedule {
			for half, phase := range phases[letter] {
				at := start + step*float64(2*i+half)/float64(2*len(schedule))
				event := protowire.AppendTag(field(nil, eventName, "marker/compute/MarkerCUDA"), eventStart, protowire.VarintType)
				event = protowire.AppendVarint(event, uint64(1e9*at))
				profile = append(field(nil, profileEvents, string(field(event, eventDetail, "marker_"+phase))), profile...)
			}
		}
		start += step
	}
	return string(profile)
}

func TestStepsAreToldFromMicroBatches(t *testing.T) {
	first, last := "FF"+strings.Repeat("BF", 6)+"BB", strings.Repeat("FB", 8)+"."
	for _, c := range []struct {
		name         string
		schedules    []string
		microBatches int
		refusal      string
	}{
		{name: "one forward, one backward", schedules: []string{first, last}},
		{name: "all forward, all backward", schedules: []string{"FFFFBBBB"}},
		{name: "accumulated gradients", schedules: []string{last}, refusal: "`micro-batches`"},
		{name: "accumulated gradients, counted", schedules: []string{last}, microBatches: 8},
	} {
		r := Run{Path: t.TempDir(), Workers: 2, MicroBatches: c.microBatches}
		for rank, schedule := range c.schedules {
			fixture.Write(t, r.Path, fmt.Sprint("profile/p.", rank), scheduledProfile(schedule, 1000, 1, 1, 1, 1))
		}
		if err := r.Read("global"); c.refusal != "" {
			fixture.Refused(t, err, c.refusal)
		} else {
			fixture.Check(t, err)
			fixture.Near(t, c.name, r.Speed, 1, 1e-6)
		}
	}
}

const dcgmLog = `Host Engine Listener Started
# Entity TIMESTAMP GPUTL SMACT FBTTL FBUSD TENSO
GPU 0 1001.0 5 0.1 100 10 0.0
GPU 0 1007.0 80 0.5 100 50 0.25
# Entity TIMESTAMP GPUTL SMACT FBTTL FBUSD TENSO
GPU 1 1007.0 N/A 0.5 100 50 0.25
GPU 1 1008.0 90 0.7 100 70 0.25
GPU 1 1009.0 1
`

func TestCrossStack(t *testing.T) {
	dir := t.TempDir()
	fixture.Write(t, dir, "time/time.txt.0.0", "start time: 1000.5\nend time: 1020\n")
	fixture.Write(t, dir, "time/time.txt.0.1", "start time: 999\nend time: 1020\n")
	fixture.Write(t, dir, "profile/p.0", paddleProfile(1001, 5, 2, 2, 2))
	fixture.Write(t, dir, "profile/p.10", paddleProfile(1002, 4, 2.5, 2.5, 2.5))
	fixture.Write(t, dir, "dcgm/d.0", dcgmLog)
	r := Run{Path: dir, Workers: 2}
	fixture.Check(t, r.Read("global"))
	fixture.Near(t, "the slowest rank's speed", r.Speed, 0.4, 1e-9)
	fixture.Near(t, "GPU utilisation", float64(r.GPUUtilisation), 0.85, 1e-9)
	fixture.Near(t, "memory used", float64(r.MemoryUsed), 0.6, 1e-9)
	if want := (Step{dir, 10, 3, 4}); r.Steps[4] != want {
		t.Errorf("the second rank's first step is %+v, want %+v", r.Steps[4], want)
	}
	fixture.Write(t, dir, "profile/p.10", paddleProfile(1002, 4, 2)[:50])
	fixture.Refused(t, r.Read("global"), "p.10", "cut short")
}

func FuzzRun(f *testing.F) {
	f.Add(tgsLog, paddleProfile(1001, 5, 2, 2), dcgmLog)
	f.Fuzz(func(t *testing.T, log, profile, dcgm string) {
		tgs := fixture.File(t, "time/time.txt.0.0", log)
		dir := filepath.Dir(filepath.Dir(tgs))
		fixture.Write(t, dir, "profile/p.0", profile)
		fixture.Write(t, dir, "dcgm/d.0", dcgm)
		for _, path := range []string{tgs, dir} {
			if r := (Run{Path: path, Workers: 1}); r.Read("") == nil && !(r.Speed >= 0) {
				t.Errorf("measured a speed of %g", r.Speed)
			}
		}
	})
}

// The fit sees 12 random shapes of each DL2 model, and picks among all that DL2 measured.
func TestTwelveShapesFindAGoodOne(t *testing.T) {
	shortfall, trials := 0.0, 0.0
	for _, all := range job.ByModel(fixture.Must(job.ReadMeasurements(fixture.Data(t, "dl2/config_speed.txt"), job.SpeedOptions{}))) {
		all, _ = job.Clean(all)
		truth, best := map[job.Shape]float64{}, 0.0
		for _, p := range all {
			truth[p.Shape()], best = p.Speed, max(best, p.Speed)
		}
		for trial := range uint64(20) {
			var sample []job.Measurement
			for _, i := range seed.Rand(trial).Perm(len(all))[:12] {
				sample = append(sample, all[i])
			}
			speeds := slices.DeleteFunc(Advise(sample, job.Shape{Workers: 23, PS: 23}).Speeds, func(p job.Measurement) bool { return truth[p.Shape()] == 0 })
			pick := slices.MaxFunc(speeds, func(a, b job.Measurement) int { return int(1e9 * (a.Speed - b.Speed)) })
			shortfall, trials = shortfall+1-truth[pick.Shape()]/best, trials+1
		}
	}
	if t.Logf("mean shortfall %.1f%%", 100*shortfall/trials); shortfall/trials > 0.15 {
		t.Error("that is more than 15%")
	}
}

func ExampleAdvise() {
	var points []job.Measurement
	for _, w := range []int{1, 2, 4, 32} {
		points = append(points, job.Measurement{Model: "net", Workers: w, Speed: 1 / (1/float64(w) + 0.01*float64(w))})
	}
	a := Advise(points, job.Shape{})
	fmt.Println("fastest:", a.Best.Shape(), "measure next:", a.Next)
	// Output: fastest: 10 workers measure next: [10 workers 14 workers 7 workers]
}
