package kube

import (
	"encoding/json"
	"testing"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
)

func TestPatches(t *testing.T) {
	for _, c := range []struct {
		manifest      string
		before, after job.Shape
		patch         string
		restart       bool
	}{
		{`{"elastic":true}`, job.Shape{Workers: 2, PS: 1}, job.Shape{Workers: 6, PS: 1}, `{"spec":{"tfReplicaSpecs":{"PS":{"replicas":1},"Worker":{"replicas":6}}}}`, false},
		{`{"elastic":true}`, job.Shape{Workers: 2, PS: 1}, job.Shape{Workers: 2, PS: 3}, `{"spec":{"tfReplicaSpecs":{"PS":{"replicas":3},"Worker":{"replicas":2}}}}`, true},
		{`{}`, job.Shape{Workers: 2}, job.Shape{}, `{"spec":{"runPolicy":{"suspend":true}}}`, true},
		{`{"kind":"PyTorchJob","leaders":1}`, job.Shape{}, job.Shape{Workers: 4}, `{"spec":{"pytorchReplicaSpecs":{"Worker":{"replicas":3}},"runPolicy":{"suspend":false}}}`, false},
		{`{"kind":"volcano","tasks":["chief","worker"]}`, job.Shape{Workers: 8}, job.Shape{Workers: 4},
			`[{"op":"test","path":"/spec/tasks/1/name","value":"worker"},{"op":"replace","path":"/spec/tasks/1/replicas","value":4},` +
				`{"op":"add","path":"/spec/tasks/1/minAvailable","value":4},{"op":"add","path":"/spec/minAvailable","value":4}]`, true},
	} {
		p := fixture.Must(newPatch(&env.JobState{ID: "a", Manifest: []byte(c.manifest)}, c.before, c.after, "tfjob"))
		if got := string(fixture.Must(json.Marshal(p.Patch))); got != c.patch || p.Restart != c.restart {
			t.Errorf("%s, from %v to %v: got %s with restart %t", c.manifest, c.before, c.after, got, p.Restart)
		}
	}
}
