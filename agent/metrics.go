package agent

import (
	"path/filepath"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/stats"
)

// Metrics describe one iteration. They are a row of metrics.csv.
type Metrics struct {
	Iteration int     `csv:"iteration"`
	Elapsed   float64 `csv:"elapsed_s"`

	// Decisions is the total so far of the training episodes: one for each job in each round.
	Decisions int64 `csv:"job_decisions"`

	TrainScore      stats.Optional `csv:"train_score"`
	ValidationScore stats.Optional `csv:"validation_score"`

	// Of the built-in learners, only [PPO] measures these.
	ImitationLoss     stats.Optional `csv:"imitation_loss"`
	Entropy           stats.Optional `csv:"entropy"`
	KL                stats.Optional `csv:"kl"`
	ClipFraction      stats.Optional `csv:"clip_fraction"`
	ExplainedVariance stats.Optional `csv:"explained_variance"`
}

// A scalar is a metric that an iteration may leave unmeasured, with its tag in TensorBoard.
type scalar struct {
	tag   string
	value *stats.Optional
}

func (m *Metrics) scalars() []scalar {
	return []scalar{
		{"train_score", &m.TrainScore},
		{"validation_score", &m.ValidationScore},
		{"imitation_loss", &m.ImitationLoss},
		{"entropy", &m.Entropy},
		{"kl", &m.KL},
		{"clip_fraction", &m.ClipFraction},
		{"explained_variance", &m.ExplainedVariance},
	}
}

// newMetrics returns the metrics of an iteration in which nothing has been measured yet.
func newMetrics(iteration int) Metrics {
	m := Metrics{Iteration: iteration}
	for _, s := range m.scalars() {
		*s.value = stats.None
	}
	return m
}

// ReadMetrics returns the metrics in a run's folder.
func ReadMetrics(dir string) ([]Metrics, error) {
	return table.ReadBack[Metrics](filepath.Join(dir, MetricsFile))
}
