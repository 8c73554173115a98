package job

import (
	"errors"
	"fmt"
	"testing"

	"github.com/allot-sched/allot/fault"
	"github.com/allot-sched/allot/internal/fixture"
)

// newTestSizer returns a sizer for a cluster of 32 GPUs.
func newTestSizer() *Sizer {
	cluster := Cluster{Nodes: 4, Node: Resources{CPUs: 32, GPUs: 8}}
	return &Sizer{Sizing: DefaultSizing, Models: Builtin(), Cluster: cluster}
}

func TestSizes(t *testing.T) {
	tests := []struct {
		record               Record
		least, most, request int
	}{
		{record: Record{Request: Shape{Workers: 1}}, least: 1, most: 4, request: 1},
		{record: Record{Request: Shape{Workers: 6}}, least: 2, most: 24, request: 6},
		{record: Record{Request: Shape{Workers: 64}}, least: 16, most: 64, request: 32},
		{record: Record{Request: Shape{Workers: 4}, MinGPUs: 3, MaxGPUs: 5}, least: 3, most: 5, request: 4},
		{record: Record{Model: "wlm/160", Request: Shape{Workers: 2}}, least: 1, most: 16, request: 2},
		{record: Record{Model: "VGG16/256", Request: Shape{Workers: 2}}, least: 1, most: 64, request: 2},
	}
	sizer := newTestSizer()
	for _, test := range tests {
		test.record.Duration = 100
		class := fixture.Must(sizer.Size(&test.record)).Class
		if class.Min.Workers != test.least || class.Max.Workers != test.most {
			t.Errorf("%+v may take %v to %v", test.record, class.Min, class.Max)
		}
		if class.Request.Workers != test.request {
			t.Errorf("%+v asks for %v", test.record, class.Request.Shape)
		}
		if class.Assumed != (test.record.Model == "") {
			t.Errorf("%+v: Assumed is %v", test.record, class.Assumed)
		}
	}
}

func TestRecordsThatCannotBeSized(t *testing.T) {
	sizer := newTestSizer()
	_, err := sizer.Size(&Record{Request: Shape{Workers: 256}})
	fixture.Refused(t, err, "at least 64 workers", "`nodes`")

	tests := map[error]Record{
		ErrTooLarge:     {Request: Shape{Workers: 256}},
		ErrNoRequest:    {Duration: 100},
		ErrUnknownModel: {Model: "no-such-model"},
		fault.ErrLimit:  {Request: Shape{Workers: MaxTasks + 1}},
	}
	for want, record := range tests {
		if _, err := sizer.Size(&record); !errors.Is(err, want) {
			t.Errorf("%+v gave the error %v, want %v", record, err, want)
		}
	}
}

func TestElasticShare(t *testing.T) {
	sizer := newTestSizer()
	sizer.ElasticShare = 0.3
	elastic := 0
	for i := range 1000 {
		j := fixture.Must(sizer.Size(&Record{ID: fmt.Sprint(i), Request: Shape{Workers: 2}}))
		if len(j.Class.Frontier) > 1 {
			elastic++
		}
	}
	fixture.Near(t, "the elastic jobs", float64(elastic), 300, 0.15)
}

func TestFrontierHasTheFastestShapeAtEachCost(t *testing.T) {
	cluster := Cluster{Nodes: 6, Node: Resources{CPUs: 12, GPUs: 4}}
	for name, m := range Builtin() {
		class := NewClass(m, m.Min(), m.Max, Shape{}, cluster)
		for workers := m.Min().Workers; workers <= m.Max.Workers; workers++ {
			for ps := m.Min().PS; ps <= m.Max.PS; ps++ {
				p := class.At(Shape{Workers: workers, PS: ps})
				if p.Speed > class.Frontier[class.Within(p.Cost)].Speed*(1+1e-8) {
					t.Errorf("%s: %v is above the frontier", name, p.Shape)
				}
			}
		}
	}
}
