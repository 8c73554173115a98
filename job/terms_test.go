package job_test

import (
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

// The A100s are three times as fast as the V100s, and two workers twice as fast as one.
func TestJobsThatAreNotElasticNeverFinishSooner(t *testing.T) {
	for _, c := range []struct {
		name, ranOn string
		elasticity  job.Elasticity
		pools       int
	}{
		{"a rigid job stays on its type", "v100", job.Rigid, 1},
		{"a pinned job stays on its type", "v100", job.Pinned, 1},
		{"a pinned job with no type lasts as long on any", "", job.Pinned, 2},
		{"a pinned job whose type the cluster lacks lasts as long on any", "k80", job.Pinned, 2},
	} {
		sized := fixture.Must(mixedSizer(t, "a100:1x4x8", "v100:1x4x8").Size(&job.Record{
			Model: "net/64", Duration: 300, Request: job.Shape{Workers: 1}, GPUType: c.ranOn, Elasticity: c.elasticity,
		}))
		if got := len(sized.InEachPool()); got != c.pools || sized.Terms.Elasticity != c.elasticity {
			t.Errorf("%s: it has %d pools and the terms %+v", c.name, got, sized.Terms)
		}
		for _, in := range sized.InEachPool() {
			fixture.Near(t, c.name+": its shortest time", sized.Work/in.Class.Peak().Speed, 300, 1e-12)
		}
	}
}

func TestRealJobsAreSelectedByFieldsAndLabels(t *testing.T) {
	settings := job.TermSettings{Rigid: []string{"User=ann", "team=red"}, Pinned: []string{"JobName=demo"}}
	selector := fixture.Must(settings.Selector())
	for _, c := range []struct {
		record job.Record
		labels map[string]string
		want   job.Elasticity
	}{
		{job.Record{User: "bo"}, nil, job.Elastic},
		{job.Record{User: "ann"}, nil, job.Rigid},
		{job.Record{User: "bo"}, map[string]string{"Team": "red"}, job.Rigid},
		{job.Record{User: "ann", Name: "demo"}, nil, job.Pinned},
		{job.Record{User: "ann", Elasticity: job.Pinned}, nil, job.Pinned},
		{job.Record{Name: "jupyter"}, nil, job.Pinned},
	} {
		if got := selector.ElasticityOf(&c.record, c.labels); got != c.want {
			t.Errorf("%+v with %v is %v, want %v", c.record, c.labels, got, c.want)
		}
	}
}

func TestSecondsHaveUnits(t *testing.T) {
	for text, want := range map[string]job.Seconds{"90": 90, "1h30m": 5400, "30d": 2_592_000, "1.5d2h": 136_800} {
		var got job.Seconds
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%s gives %v and the error %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"d", "1dd", "2h1d", "1d-2h", "soon"} {
		fixture.Refused(t, new(job.Seconds).UnmarshalText([]byte(text)), "not a length of time")
	}
}
