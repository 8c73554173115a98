package goodput

import (
	"encoding/csv"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
)

// A record is a row of one of the files that Sia's own code computed.
type record map[string]string

func (r record) number(column string) float64 { return fixture.Must(strconv.ParseFloat(r[column], 64)) }
func (r record) count(column string) int      { return int(r.number(column)) }

func (r record) placement() Layout {
	var l Layout
	for _, digit := range r["placement"] {
		l = l.With(int(digit - '0'))
	}
	return l
}

func (r record) throughput() Throughput {
	return Throughput{
		Compute: r.number("alpha_c"), PerSample: r.number("beta_c"),
		Remote: r.number("alpha_n"), RemotePerGPU: r.number("beta_n"),
		Local: r.number("alpha_r"), LocalPerGPU: r.number("beta_r"),
		Overlap: r.number("gamma"),
	}
}

func (r record) profile(networks map[string]*Network) *Profile {
	return networks[r["application"]].Profiles()[strings.TrimPrefix(r["gpu_type"], "aws")]
}

func readReference(t *testing.T, name string) []record {
	text := fixture.Read(t, fixture.Data(t, "sia/reference/"+name))
	rows := fixture.Must(csv.NewReader(strings.NewReader(text)).ReadAll())
	var records []record
	for _, row := range rows[1:] {
		r := record{}
		for i, column := range rows[0] {
			r[column] = row[i]
		}
		records = append(records, r)
	}
	return records
}

func readProfiles(t *testing.T) map[string]*Network {
	pollux, _ := Folders(fixture.Data(t, "pollux/traces"))
	sia, _ := Folders(fixture.Data(t, "sia/traces"))
	networks := map[string]*Network{}
	for _, n := range fixture.Must(Read(append(pollux, sia...), "")) {
		networks[n.Name] = n
	}
	return networks
}

func TestStepTimesMatchSia(t *testing.T) {
	networks := readProfiles(t)
	for _, r := range readReference(t, "step_time.csv") {
		p := r.profile(networks)
		times := p.Times(r.placement(), r.number("local_bsz"))
		what := r["application"] + " on " + r["gpu_type"] + " " + r["placement"]
		tolerance := 1e-9
		if r["lookup"] == "between" {
			tolerance = 0.05 // Sia triangulates these.
		} else {
			fixture.Near(t, what+": the step time", times.Step, r.number("step_time"), tolerance)
			fixture.Near(t, what+": the sync time", times.Sync, r.number("sync_time"), tolerance)
		}
		seconds := times.Seconds(r.count("accum_steps") + 1)
		fixture.Near(t, what+": a whole step", seconds, r.number("iteration_time"), tolerance)
		fixture.Near(t, what+": the largest batch", float64(p.MaxLocal(r.placement())), r.number("max_local_bsz"), 0)
	}
}

func TestGainsMatchSia(t *testing.T) {
	networks := readProfiles(t)
	for _, r := range readReference(t, "gain.csv") {
		n := networks[r["application"]]
		epoch, batch := r.count("epoch"), r.count("batch_size")
		fixture.Near(t, "the gain", n.Gain(epoch, batch), r.number("gain"), 1e-9)
		fixture.Near(t, "the variance", n.Gradient(epoch, batch).Var, r.number("grad_var"), 1e-9)
		fixture.Near(t, "the epoch's end", n.Epochs[epoch].End, r.number("progress_end"), 1e-9)
	}
}

func TestFitsAreAsGoodAsThoseOfPollux(t *testing.T) {
	var samples []Sample
	ours, theirs := 0.0, 0.0
	for _, r := range readReference(t, "fit.csv") {
		samples = append(samples[:r.count("observation")-1], Sample{
			Layout: Layout{Nodes: r.count("nodes"), GPUs: r.count("gpus")},
			Local:  r.count("local_bsz"),
			Times:  Times{Step: r.number("step_time"), Sync: r.number("sync_time")},
		})
		want := r.number("loss")
		if loss := r.throughput().Loss(samples); !(math.Abs(loss-want) <= 1e-6) {
			t.Errorf("%v: the loss at Pollux's parameters is %v", r, loss)
		}
		loss := Fit(samples).Loss(samples)
		if !(loss <= want+0.005) {
			t.Errorf("%v: the fit has a loss of %v", r, loss)
		}
		ours += loss
		theirs += want
	}
	t.Logf("the losses sum to %.4f, and Pollux's to %.4f", ours, theirs)
}

func TestBatchChoicesMatchPollux(t *testing.T) {
	networks := readProfiles(t)
	for _, r := range readReference(t, "batch_choice.csv") {
		p := Profile{Limits: r.profile(networks).Limits, Timer: r.throughput()}
		p.MinLocal = r.count("min_local_bsz")
		p.MaxLocal = func(Layout) int { return r.count("max_local_bsz") }
		noise := Gradient{Sqr: r.number("grad_sqr"), Var: r.number("grad_var")}.Share()
		split, goodput := p.Best(Layout{Nodes: r.count("nodes"), GPUs: r.count("gpus")}, noise)
		if split != (Split{Local: r.count("local_bsz"), Passes: r.count("accum_steps") + 1}) {
			t.Errorf("%v: the split is %+v", r, split)
		}
		fixture.Near(t, "the goodput in samples", goodput*float64(p.MinBatch), r.number("goodput"), 1e-6)
	}
}
