package web_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
	"github.com/allot-sched/allot/serve/access"
	"github.com/allot-sched/allot/serve/web"
)

// A stillCluster has one job that could start, and one whose fault quotes its owner's text.
type stillCluster struct {
	serve.Cluster
	err error
}

func (c *stillCluster) Look() (*serve.View, error) {
	record := job.Record{ID: "team/good", Request: job.Shape{Workers: 3}, Elasticity: job.Rigid}
	fault := errors.New("<script>x</script>")
	return &serve.View{
		Nodes: []serve.Node{{Node: cluster.Node{Name: "a", Resources: job.Resources{CPUs: 8, GPUs: 4}}}},
		Jobs: []serve.Job{
			{Object: &serve.Object{UID: "1", UsesGPUs: true, Record: record}},
			{Object: &serve.Object{UID: "2", Record: job.Record{ID: "team/bad"}, Fault: fault}},
		},
	}, c.err
}

func newService(c *stillCluster) *serve.Service {
	s := serve.New(serve.Options{Cluster: c, Policy: fixture.Must(serve.PolicySource{Name: "fifo"}.Open())})
	s.Step(context.Background())
	return s
}

func expect(t *testing.T, server *http.Server, r *http.Request, code int, texts ...string) {
	t.Helper()
	w := httptest.NewRecorder()
	server.Handler.ServeHTTP(w, r)
	if w.Code != code {
		t.Errorf("%s %s gave %d, want %d", r.Method, r.URL, w.Code, code)
	}
	for _, text := range texts {
		if !strings.Contains(w.Body.String(), text) {
			t.Errorf("%s lacks %q:\n%s", r.URL, text, w.Body)
		}
	}
}

func get(path string) *http.Request {
	return httptest.NewRequest(http.MethodGet, "http://localhost:6890"+path, nil)
}

func TestThePageTheMetricsAndTheProbes(t *testing.T) {
	c := &stillCluster{}
	s := newService(c)
	server := web.NewServer(s, &access.Guard{})
	expect(t, server, get("/"), 200, "dry run", "team/good", "would be Started", "&lt;script&gt;", "</html>")
	expect(t, server, get("/"), 200, "<td>nothing", "<td>3 workers")
	expect(t, server, get("/status.json"), 200, `"Name":"team/good"`)
	expect(t, server, get("/metrics"), 200, `allot_jobs{phase="waiting"} 1`, `allot_gpus{holder="nobody"} 4`,
		"allot_round_seconds_count 1", "allot_scheduling 1", `allot_failures_total{of="save"} 0`)
	expect(t, server, get("/readyz"), 200)
	expect(t, server, httptest.NewRequest(http.MethodPost, "http://localhost/", nil), 405)
	expect(t, server, httptest.NewRequest(http.MethodGet, "http://elsewhere.example/", nil), 403)

	c.err = errors.New("an outage")
	s.Step(t.Context())
	expect(t, server, get("/healthz"), 200)
	expect(t, server, get("/readyz"), 503)
	expect(t, server, get("/metrics"), 200, "allot_scheduling 0")
	expect(t, server, get("/"), 200, "Not scheduling: an outage")

	c.err = serve.ErrStandby
	s.Step(t.Context())
	for _, family := range fixture.Must(s.Metrics().Gather()) {
		if name := family.GetName(); name == "allot_jobs" || name == "allot_gpus" {
			t.Errorf("a copy that is not the leader still has %v", family)
		}
	}
}

func TestWithTokensOnlyTheProbesAreOpen(t *testing.T) {
	key := access.Key(strings.Repeat("k", 32))
	server := web.NewServer(newService(&stillCluster{}), &access.Guard{Key: key})
	expect(t, server, get("/healthz"), 200)
	for _, path := range []string{"/", "/status.json", "/metrics"} {
		r := get(path)
		expect(t, server, r, 401)
		r.Header.Set("Authorization", "Bearer "+key.Token("team/good"))
		expect(t, server, r, 401)
		r.Header.Set("Authorization", "Bearer "+key.Token(access.Viewer))
		expect(t, server, r, 200)
		r.SetBasicAuth("anyone", key.Token(access.Viewer))
		expect(t, server, r, 200)
	}
}
