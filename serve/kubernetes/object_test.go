package kubernetes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/job"
	"github.com/allot-sched/allot/serve"
)

var options = Options{GPUResource: DefaultGPUResource, GPULabel: "type"}

// pods returns the fields of a group of replicas, each of which has the given number of GPUs.
func pods(replicas, gpus int) string {
	return fmt.Sprintf(`replicas: %d, template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: %d}}}]}}`,
		replicas, gpus)
}

func read(kind kube.Kind, annotations, body string) *jobObject {
	text := fmt.Sprintf(`{kind: Job, metadata: {name: job, namespace: team, uid: job, resourceVersion: "7", `+
		`annotations: {%s}}, %s}`, annotations, body)
	u := &unstructured.Unstructured{}
	if err := u.UnmarshalJSON(fixture.Must(yaml.YAMLToJSON([]byte(text)))); err != nil {
		panic(err)
	}
	return options.readJob(kind, u)
}

func pyTorch(groups, more string) string {
	return fmt.Sprintf(`spec: {pytorchReplicaSpecs: {%s}, %s}`, groups, more)
}

var (
	fourWorkers = "Worker: {" + pods(4, 1) + "}"
	withMaster  = "Master: {" + pods(1, 2) + "}, Worker: {" + pods(3, 2) + "}"
	tfWithPS    = "tfReplicaSpecs: {PS: {" + pods(2, 0) + "}, Evaluator: {" + pods(1, 0) + "}, " + fourWorkers + "}"
	indexed     = "spec: {completionMode: Indexed, parallelism: 4, completions: 4, " + pods(0, 1) + "}"
)

func volcano(tasks, more string) string {
	return fmt.Sprintf("spec: {tasks: [%s], %s}", tasks, more)
}

const wideRange = `allot/min-gpus: "1", allot/max-gpus: " 16"`

func TestAJobsRangeIsWhatItsOwnerAndItsObjectAllow(t *testing.T) {
	check := func(want string, kind kube.Kind, annotations, body string) {
		t.Helper()
		j := read(kind, annotations, body)
		fewest, most := j.Range()
		got := fmt.Sprintf("%v, %d to %d", j.Record.Request, fewest, most)
		if j.Elastic {
			got += ", elastic"
		}
		if got != want || j.Fault != nil {
			t.Errorf("got %s and the fault %v, want %s", got, j.Fault, want)
		}
	}
	const twoToSix = "elasticPolicy: {minReplicas: 2, maxReplicas: 6}"
	neverRestarted := "Worker: {restartPolicy: Never, " + pods(4, 1) + "}"
	check("4 workers, 4 to 4", kube.PyTorchJob, "", pyTorch(fourWorkers, ""))
	check("4 workers, 2 to 4", kube.PyTorchJob, `allot/min-gpus: "2"`, pyTorch(fourWorkers, ""))
	check("4 workers, 4 to 9", kube.IndexedJob, `allot/max-gpus: "9"`, indexed)
	check("3 workers, 3 to 3", kube.IndexedJob, wideRange+`, allot/terms: Pinned, allot/request: "3"`, indexed)
	check("8 workers, 4 to 16", kube.PyTorchJob, wideRange, pyTorch(withMaster, ""))
	check("2 workers, 2 to 2", kube.PyTorchJob, wideRange, pyTorch("Master: {"+pods(1, 2)+"}", ""))
	check("4 workers, 2 to 6, elastic", kube.PyTorchJob, wideRange, pyTorch(fourWorkers, twoToSix))
	check("4 workers, 2 to 6", kube.PyTorchJob, "", pyTorch(neverRestarted, twoToSix))
	check("4 workers and 2 PS, 1 to 16", kube.TFJob, wideRange+`, allot/elastic: "true"`, "spec: {"+tfWithPS+"}")
	check("4 workers and 2 PS, 4 to 4, elastic", kube.TFJob, "", "spec: {enableDynamicWorker: true, "+tfWithPS+"}")
	check("5 workers, 1 to 16", kube.Volcano, wideRange+`, allot/request: "5"`,
		volcano("{name: master, "+pods(0, 1)+"}, {name: rest, "+pods(0, 1)+"}", ""))
}

func TestAJobThatCannotBeScheduledSaysWhy(t *testing.T) {
	check := func(want string, kind kube.Kind, annotations, body string) {
		t.Helper()
		fixture.Refused(t, read(kind, annotations, body).Fault, want)
	}
	plain := pyTorch(fourWorkers, "")
	worker := "{name: worker, " + pods(2, 1) + "}"
	check("no such annotation", kube.PyTorchJob, `allot/max-gpu: "4"`, plain)
	check("write a whole number", kube.PyTorchJob, `allot/max-gpus: "4.5"`, plain)
	check("write a time", kube.PyTorchJob, `allot/duration: soon`, plain)
	check("its range is empty", kube.PyTorchJob, `allot/min-gpus: "5", allot/max-gpus: "4"`, plain)
	check("cannot be read", kube.PyTorchJob, "", `spec: {pytorchReplicaSpecs: 3}`)
	check("no limit of nvidia.com/gpu", kube.PyTorchJob, "", pyTorch("Worker: {"+pods(4, 0)+"}", ""))
	check("another number of GPUs", kube.PyTorchJob, "", pyTorch("Master: {"+pods(1, 2)+"}, "+fourWorkers, ""))
	check("an autoscaler", kube.PyTorchJob, "", pyTorch(fourWorkers, "elasticPolicy: {metrics: [{}]}"))
	check("only its workers", kube.TFJob, "", "spec: {tfReplicaSpecs: {PS: {"+pods(1, 1)+"}, "+fourWorkers+"}}")
	check("as many completions", kube.IndexedJob, "", strings.Replace(indexed, "completions: 4", "completions: 9", 1))
	check("it has no replicas", kube.Volcano, "", volcano("{name: worker, "+pods(0, 1)+"}", ""))
	check("would end it", kube.Volcano, "", volcano(worker, "policies: [{event: '*', action: AbortJob}]"))
	check("one retry left", kube.Volcano, "",
		volcano(worker, "policies: [{event: PodEvicted, action: RestartJob}]")+", status: {retryCount: 2}")
}

func TestTheTypesThatAJobsPodsAccept(t *testing.T) {
	check := func(want string, kind kube.Kind, body, podSpec string) {
		t.Helper()
		j := read(kind, "", strings.Replace(body, "{spec: {", "{spec: {"+podSpec+", ", 1))
		got := slices.DeleteFunc([]string{"A", "B", "C"}, func(name string) bool { return !j.Affinity.Accepts(name) })
		if strings.Join(got, "") != want || j.Fault != nil {
			t.Errorf("with %s, got %v and the fault %v, want %s", podSpec, got, j.Fault, want)
		}
	}
	anyOf := func(terms ...string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " +
			"[{matchExpressions: [" + strings.Join(terms, "]}, {matchExpressions: [") + "]}]}}}"
	}
	const (
		aOrB   = "{key: type, operator: In, values: [A, B]}"
		notA   = "{key: type, operator: NotIn, values: [A]}"
		inZone = "{key: zone, operator: In, values: [A]}"
	)
	plain := pyTorch(fourWorkers, "")
	check("ABC", kube.PyTorchJob, plain, "nodeSelector: {type: A}") // A patch can replace the selector.
	check("A", kube.IndexedJob, indexed, "nodeSelector: {type: A}")
	check("", kube.IndexedJob, indexed, "nodeSelector: {type: A}, "+anyOf(notA))
	check("BC", kube.PyTorchJob, plain, anyOf(notA))
	check("B", kube.PyTorchJob, plain, anyOf(aOrB+", "+notA))
	check("ABC", kube.PyTorchJob, plain, anyOf(aOrB, inZone))

	selecting := strings.Replace(plain, "{spec: {", "{spec: {nodeSelector: {type: A}, ", 1)
	if read(kube.PyTorchJob, "allot/gpu-types: any", selecting).SelectedType != "A" {
		t.Error("an annotation hides the node selector")
	}
	if j := read(kube.IndexedJob, `allot/gpu-types: "A,B"`, indexed); j.Record.AllowedGPUTypes != "A|B" {
		t.Errorf("the annotation of an indexed Job allows %q", j.Record.AllowedGPUTypes)
	}
}

func TestEachKindShowsHowItEnded(t *testing.T) {
	condition := func(kind string) string {
		return `, status: {conditions: [{type: Running, status: "True"}, {type: ` + kind + `, status: "True"}]}`
	}
	for want, j := range map[serve.Outcome]*jobObject{
		"":              read(kube.PyTorchJob, "", pyTorch(fourWorkers, "")+condition("Suspended")),
		serve.Completed: read(kube.IndexedJob, "", indexed+condition("Complete")),
		serve.Failed:    read(kube.PyTorchJob, "allot/typo: x", pyTorch(fourWorkers, "")+condition("Failed")),
		serve.Cancelled: read(kube.Volcano, "", "status: {state: {phase: Terminated}}"),
	} {
		if j.Outcome != want {
			t.Errorf("got the outcome %q, want %q", j.Outcome, want)
		}
	}
}

func TestAPatchKeepsWhatTheOwnerAskedForAndTheVersionThatWasSeen(t *testing.T) {
	body := strings.Replace(pyTorch(fourWorkers, ""), "{spec: {", "{spec: {nodeSelector: {type: T4}, ", 1)
	to := serve.Allocation{Shape: job.Shape{Workers: 6}, GPUType: "T4"}
	for j, parts := range map[*jobObject][]string{
		read(kube.PyTorchJob, wideRange, body): {
			`"annotations":{"allot/gpu-types":"T4","allot/request":"4"},"resourceVersion":"7"`, `"replicas":6`,
		},
		read(kube.PyTorchJob, `allot/gpu-types: any`, body): {`"metadata":{"resourceVersion":"7"}`},
		read(kube.Volcano, "", volcano("{name: worker, "+pods(2, 1)+"}", "")): {
			`"path":"/metadata/resourceVersion","value":"7"`, `"path":"/metadata/annotations","value":{}`,
			`"path":"/metadata/annotations/allot~1request","value":"2"`,
		},
	} {
		_, patch, err := j.patch(to, options.GPULabel)
		fixture.Check(t, err)
		for _, part := range parts {
			if !strings.Contains(string(patch), part) {
				t.Errorf("%s lacks %s", patch, part)
			}
		}
	}
}
