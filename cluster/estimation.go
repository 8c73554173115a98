package cluster

import (
	"slices"

	"github.com/allot-sched/allot/cluster/speeds"
	"github.com/allot-sched/allot/job"
)

// Estimation holds the settings that say how a scheduler comes to know the speeds of jobs.
type Estimation struct {
	Estimates Estimates `yaml:"estimates,omitempty" help:"whether speeds are given, or learned (default oracle)"`

	// ReportNoise is the standard deviation of the logarithm of the factor by which each reported number is off.
	ReportNoise float64 `yaml:"report-noise,omitempty" help:"relative error of what jobs report, such as 0.1"`

	SpeedPrior SpeedPrior `yaml:"speed-prior,omitempty" help:"what online estimates start from (default named)"`

	// SpeedEstimator, which only a Go program can set, returns an estimator to use in place of the built-in one.
	// The simulator tells such an estimator the true speeds, and trusts it to use only what it should.
	SpeedEstimator func(builtin speeds.Estimator) speeds.Estimator `yaml:"-"`
}

// Estimates says whether speeds are given or learned. The zero value means [OracleEstimates].
type Estimates string

// The values of [Estimates].
const (
	OracleEstimates Estimates = "oracle" // Policies see the speeds in each job's [Spec].
	OnlineEstimates Estimates = "online" // Policies see what [speeds.Online] has learned from each job's reports.
)

// Choices lists the values that the setting may have.
func (Estimates) Choices() []string {
	return []string{string(OracleEstimates), string(OnlineEstimates)}
}

// SpeedPrior says how much online estimates take from the training jobs. The zero value means [NamedPrior].
type SpeedPrior string

// The values of [SpeedPrior].
const (
	NamedPrior   SpeedPrior = "named"   // A job starts from the speeds of its model, if a training job had that model.
	GenericPrior SpeedPrior = "generic" // Every job starts from the mean over the training jobs' models.
	NoPrior      SpeedPrior = "none"    // Every job starts from a fixed guess, in which all types of GPU are equal.
)

// Choices lists the values that the setting may have.
func (SpeedPrior) Choices() []string {
	return []string{string(NamedPrior), string(GenericPrior), string(NoPrior)}
}

// Online reports whether speeds are learned. Only the zero value and [OracleEstimates] reveal the truth.
func (e *Estimation) Online() bool {
	return e.Estimates != "" && e.Estimates != OracleEstimates
}

// estimator returns the estimator of speeds that goes with the settings and a prior, which may be nil.
func (e *Estimation) estimator(prior *Prior) speeds.Estimator {
	if e.SpeedEstimator != nil {
		return e.SpeedEstimator(e.builtinEstimator(prior))
	}
	return e.builtinEstimator(prior)
}

func (e *Estimation) builtinEstimator(prior *Prior) speeds.Estimator {
	if !e.Online() {
		return speeds.Oracle{}
	}
	online := speeds.Online{Generic: e.SpeedPrior == GenericPrior, Noise: e.ReportNoise}
	if prior != nil && e.SpeedPrior != NoPrior {
		online.Prior = prior.Speeds
	}
	return online
}

// track gives a new job its first menu, and a tracker if its speeds are to be estimated.
func (e *entry) track(classes []*job.Class) {
	e.tracker = e.state.speeds.Track(classes, e.spareTracker)
	if e.tracker == nil {
		e.setMenu(classes, e.state.classes)
		return
	}
	e.spareTracker = e.tracker
	e.tracked = append(e.tracked, e.tracker.Menu(0)...)
	e.setMenu(e.tracked, e.state.classes)
	e.reported = true
}

// ReportTraining notes what a running job of an adaptive model has measured of its steps and its gradient. The
// state fills in the report's option and placement. It returns the batch size that the job should want from now on,
// which changes unless the policy chose it. Such a change needs no restart.
func (s *State) ReportTraining(h Handle, r *speeds.Report) (batch int) {
	e := s.byHandle[h]
	if e.tracker == nil || !e.Running() {
		return e.Batch
	}
	e.tellTracker(r)
	if e.adaptive && !e.batchIsGranted() {
		e.Batch = e.tracker.Batch(e.option, e.Placement)
	}
	return e.Batch
}

func (e *entry) tellTracker(r *speeds.Report) {
	r.Option = e.option
	r.Placement = e.Placement
	e.tracker.Report(r)
	e.reported = true
}

// batchIsGranted reports whether the policy chose a batch size for just what the job holds.
func (e *entry) batchIsGranted() bool {
	return e.grant.batch != 0 && e.grant.shape == e.Placement.Shape() && e.grant.pool == e.Pool
}

// followTracker brings a job's menu up to date with its reports.
func (e *entry) followTracker() {
	e.reported = false
	if menu := e.tracker.Menu(e.workDone); !slices.Equal(menu, e.tracked) {
		e.tracked = append(e.tracked[:0], menu...)
		e.revise(e.tracked, e.state.classes)
		return
	}
	e.shown.Batch = e.Batch
	e.shown.Uncertainty = e.uncertainty()
}

// uncertainty returns the value of [Job.Uncertainty].
func (e *entry) uncertainty() float64 {
	switch {
	case e.tracker == nil:
		return 0
	case e.Running():
		return e.tracker.Uncertainty(e.option, e.Held.Shape)
	}
	return e.tracker.Uncertainty(e.option, e.class.Request.Shape)
}

// UncertaintyAt returns the standard deviation of the natural logarithm of the speed that the job's menu
// gives for a shape in a pool. It is 0 if speeds are given, or if the job cannot run so.
func (j *Job) UncertaintyAt(pool int, s job.Shape) float64 {
	e := j.entry
	if e == nil || e.tracker == nil || s.Workers < 1 {
		return 0
	}
	option := e.optionIn(pool)
	if option < 0 {
		return 0
	}
	return e.tracker.Uncertainty(option, s)
}
