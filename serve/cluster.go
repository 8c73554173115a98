package serve

import (
	"context"
	"errors"

	"github.com/allot-sched/allot/cluster"
	"github.com/allot-sched/allot/decide/kube"
	"github.com/allot-sched/allot/job"
)

// A Cluster is where jobs run. The packages kubernetes and simulated have one each.
type Cluster interface {
	// Look returns the cluster as it is now. The view is valid until the next call.
	// After an error, nothing is decided or changed until a later call succeeds.
	Look() (*View, error)

	// Change gives a job of the last view an allocation, or suspends the job if the allocation is zero.
	// It must fail if the job's object has changed since that view. It is called from many goroutines.
	Change(ctx context.Context, o *Object, to Allocation) error

	// Record leaves a note for a job's owner. It is called from many goroutines.
	Record(ctx context.Context, o *Object, e Event) error
}

// A cluster wraps these errors where they apply.
var (
	// ErrStandby is the error of a look while another copy of the service is in charge.
	ErrStandby = errors.New("another copy is the leader")

	// ErrOutdated is the error of a change to an object that has changed since it was seen.
	ErrOutdated = errors.New("the job has changed meanwhile")

	// ErrRefused is the error of a change that would fail again if it were repeated.
	ErrRefused = errors.New("the change was refused")
)

// An Allocation is a shape on a type of GPU. The zero value is that of a suspended job.
type Allocation = kube.Allocation

// A View is a cluster at one moment.
type View struct {
	Nodes  []Node // Nodes is in the same order in each view.
	Jobs   []Job  // Jobs has the jobs that opted in, the oldest first.
	Others []Pod  // Others has the pods that are on nodes and belong to none of those jobs.
}

// A Node is a machine and its capacity.
type Node struct {
	cluster.Node

	// Closed tells that the node takes no new pods. The pods that it has may stay.
	Closed bool
}

// A Job is a job's object and the pods of it that have not ended.
type Job struct {
	*Object
	Pods []Pod

	// Finishing tells that some of the job's pods have done their work. Such a job is left as it is.
	Finishing bool

	// Settling tells that the job has just lost pods, and must get no new ones yet.
	Settling bool
}

// An Object is what a job's owner has written, and what the job's operator has added.
// It is never written to. A job whose object changes gets a new one.
type Object struct {
	UID  string // UID tells the job from any other that has, or had, its name.
	Kind string

	// Record has the job's request, range and terms. Its ID is NAMESPACE/NAME, and its Submit is when the
	// object was made. Its Duration is 0 unless the owner stated it. Its Model may be unknown to Allot.
	Record job.Record

	// Labels are what the settings rigid and pinned can select the job by, besides the fields of its record.
	Labels map[string]string

	UsesGPUs       bool // UsesGPUs tells that each worker is a GPU. Otherwise workers need only CPUs.
	Elastic        bool // Elastic tells that workers can come and go while the job runs.
	CanSelectNodes bool // CanSelectNodes tells that a change can choose the job's type of GPU.

	// SelectedType is the type of GPU that the node selector of the job's workers names now, if any.
	SelectedType string

	// Affinity limits the types of GPU that the job's pods can get, whatever a change chooses.
	Affinity Affinity

	// HasFinalTerms tells that the settings rigid and pinned have been applied to the record already.
	HasFinalTerms bool

	// TotalSteps is 0 unless the owner stated it. TGSID is nil unless the job has TGS's trainers.
	TotalSteps float64
	TGSID      *uint32

	// Wanted is what the job's operator is told to run.
	Wanted Allocation

	// Outcome is empty until the job has ended. Ended is 0 if its time is not known.
	Outcome Outcome
	Ended   float64

	// Fault, if it is not nil, says why the job cannot be scheduled.
	Fault error
}

// Range returns the fewest and the most workers that the job may have. Those are its request unless it is elastic.
func (o *Object) Range() (fewest, most int) {
	if r := &o.Record; r.Elasticity == job.Elastic {
		return int(r.MinGPUs), int(r.MaxGPUs)
	}
	return o.Record.Request.Workers, o.Record.Request.Workers
}

// Allows reports whether a shape is within the job's range.
func (o *Object) Allows(shape job.Shape) bool {
	fewest, most := o.Range()
	return shape.Workers >= fewest && shape.Workers <= most
}

// An Outcome says how a job ended, in the words of Slurm's logs.
type Outcome string

// The values of [Outcome].
const (
	Completed Outcome = "COMPLETED"
	Failed    Outcome = "FAILED"
	Cancelled Outcome = "CANCELLED" // The job was deleted, or opted out, before it ended.
)

// A Pod is some tasks of a job, or any other work, that run together on a node.
type Pod struct {
	Node  string    // Node is empty until the pod has one.
	Tasks job.Shape // Tasks is zero unless the pod works for a job that opted in.
	Needs job.Resources

	Running bool
	Failing bool    // Failing tells that the pod's program cannot be started, or has just crashed.
	Leaving bool    // Leaving tells that the pod has been told to stop. It holds its resources until it has.
	Started float64 // Started is 0 if the pod has not started, or if the time is not known.
}

// An Event is something that the service did to a job, or could not do.
type Event struct {
	Reason  Reason
	Message string
}

// A Reason is the kind of an [Event].
type Reason string

// The values of [Reason].
const (
	Started   Reason = "Started"
	Resumed   Reason = "Resumed"
	Resized   Reason = "Resized"
	Suspended Reason = "Suspended"
	LeftAlone Reason = "LeftAlone" // This is a warning that the job is not being scheduled.
)
