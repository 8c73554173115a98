package profile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/allot-sched/allot/internal/fixture"
)

// tgsLog has two warm-up steps, and a last line that is cut short.
const tgsLog = "100.0 10.0\n103.0 40.0\n104.0 100.0\n106.0 50.0\n107.0 100.0\n109.0 50.0\n110.0 1"

func TestTGS(t *testing.T) {
	run := Run{Path: fixture.File(t, "job_1_net.txt", tgsLog), Workers: 2}
	fixture.Refused(t, run.Read(""), "`batch: global`")
	fixture.Check(t, run.Read(PerWorkerBatch))
	fixture.Near(t, "the speed", run.Speed, 2*400.0/6, 1e-12)
	fixture.Near(t, "the step time", run.StepTime, 1.5, 1e-12)
}

func TestTGSWithoutThroughputs(t *testing.T) {
	run := Run{Path: fixture.File(t, "gcn.txt", "0 0.000000\n9 0.000000\n11 0.000000\n13 0.000000\n"), Workers: 1}
	fixture.Check(t, run.Read(""))
	fixture.Near(t, "epochs a second", run.Speed, 0.5, 1e-12)
}

func TestALogOfOneStepIsTooShort(t *testing.T) {
	for _, log := range []string{"1 8\n", "1 0\n"} {
		run := Run{Path: fixture.File(t, "log.txt", log), Workers: 1}
		fixture.Refused(t, run.Read(""), "too few whole steps")
	}
}

func appendBytesField(message []byte, number protowire.Number, data []byte) []byte {
	message = protowire.AppendTag(message, number, protowire.BytesType)
	return protowire.AppendBytes(message, data)
}

// encodeMarker encodes a profile that has one marker event, at a time in seconds.
func encodeMarker(detail string, at float64) string {
	event := appendBytesField(nil, eventName, []byte("marker/compute/MarkerCUDA"))
	event = protowire.AppendTag(event, eventStart, protowire.VarintType)
	event = protowire.AppendVarint(event, uint64(1e9*at))
	event = appendBytesField(event, eventDetail, []byte(detail))
	return string(appendBytesField(nil, profileEvents, event))
}

// paddleProfile encodes a profile with steps of the given lengths, in seconds.
func paddleProfile(start float64, steps ...float64) string {
	return scheduledProfile("FB", start, steps...)
}

// scheduledProfile is like paddleProfile for steps of several passes. Each letter of the
// schedule takes an equal time. F is a forward pass, B a backward pass, and a dot a pause.
// The events are written last first, so that the reader has to sort them.
func scheduledProfile(schedule string, start float64, steps ...float64) string {
	details := map[rune][]string{
		'F': {"marker_forward_B", "marker_forward_E"},
		'B': {"marker_backward_B", "marker_backward_E"},
	}
	steps = append(steps, 1) // A step ends where the next one begins.
	profile := ""
	for _, step := range steps {
		for i, letter := range schedule {
			for half, detail := range details[letter] {
				at := start + step*float64(2*i+half)/float64(2*len(schedule))
				profile = encodeMarker(detail, at) + profile
			}
		}
		start += step
	}
	return profile
}

func TestStepsAreToldFromMicroBatches(t *testing.T) {
	firstStage := "FF" + strings.Repeat("BF", 6) + "BB"
	lastStage := strings.Repeat("FB", 8) + "."
	tests := []struct {
		name         string
		schedules    []string
		microBatches int
		refusal      string
	}{
		{name: "one forward, one backward", schedules: []string{firstStage, lastStage}},
		{name: "all forward, all backward", schedules: []string{"FFFFBBBB"}},
		{name: "accumulated gradients", schedules: []string{lastStage}, refusal: "`micro-batches`"},
		{name: "accumulated gradients, counted", schedules: []string{lastStage}, microBatches: 8},
	}
	for _, test := range tests {
		run := Run{Path: t.TempDir(), Workers: 2, MicroBatches: test.microBatches}
		for rank, schedule := range test.schedules {
			fixture.Write(t, run.Path, fmt.Sprint("profile/p.", rank), scheduledProfile(schedule, 1000, 1, 1, 1, 1))
		}
		err := run.Read(GlobalBatch)
		if test.refusal != "" {
			fixture.Refused(t, err, test.refusal)
			continue
		}
		fixture.Check(t, err)
		fixture.Near(t, test.name, run.Speed, 1, 1e-6)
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

	run := Run{Path: dir, Workers: 2}
	fixture.Check(t, run.Read(GlobalBatch))
	fixture.Near(t, "the slowest rank's speed", run.Speed, 0.4, 1e-9)
	fixture.Near(t, "GPU utilisation", float64(run.GPUUtilisation), 0.85, 1e-9)
	fixture.Near(t, "memory used", float64(run.MemoryUsed), 0.6, 1e-9)
	want := Step{Path: dir, Rank: 10, Start: 3, Duration: 4}
	if run.Steps[4] != want {
		t.Errorf("the second rank's first step is %+v, want %+v", run.Steps[4], want)
	}

	fixture.Write(t, dir, "profile/p.10", paddleProfile(1002, 4, 2)[:50])
	fixture.Refused(t, run.Read(GlobalBatch), "p.10", "cut short")
}

func TestReadingARunAgainGivesTheSameResult(t *testing.T) {
	run := Run{Path: t.TempDir(), Workers: 4}
	fixture.Write(t, run.Path, "profile/p.0", paddleProfile(1000, 2, 2, 2))
	for range 2 {
		fixture.Check(t, run.Read(PerWorkerBatch))
		fixture.Near(t, "the speed", run.Speed, 2, 1e-9)
		if len(run.Steps) != 3 {
			t.Errorf("the run has %d steps, want 3", len(run.Steps))
		}
	}
}

func FuzzRun(f *testing.F) {
	f.Add(tgsLog, paddleProfile(1001, 5, 2, 2), dcgmLog)
	f.Fuzz(func(t *testing.T, log, profile, dcgm string) {
		// One text serves both as a TGS log and as the folder's start times.
		tgs := fixture.File(t, "time/time.txt.0.0", log)
		dir := filepath.Dir(filepath.Dir(tgs))
		fixture.Write(t, dir, "profile/p.0", profile)
		fixture.Write(t, dir, "dcgm/d.0", dcgm)
		for _, path := range []string{tgs, dir} {
			run := Run{Path: path, Workers: 1}
			if err := run.Read(""); err == nil && !(run.Speed >= 0) {
				t.Errorf("measured a speed of %g", run.Speed)
			}
		}
	})
}
