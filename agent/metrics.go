package agent

import (
	"path/filepath"

	"github.com/allot-sched/allot/internal/table"
	"github.com/allot-sched/allot/stats"
)

// Metrics describe one iteration: a row of metrics.csv.
type Metrics struct {
	Iteration       int            `csv:"iteration"`
	Elapsed         float64        `csv:"elapsed_s"`
	Decisions       int64          `csv:"job_decisions"` // so far, in training episodes
	TrainScore      stats.Optional `csv:"train_score"`
	ValidationScore stats.Optional `csv:"validation_score"`

	// Of the window agent.
	ImitationLoss     stats.Optional `csv:"imitation_loss"`
	Entropy           stats.Optional `csv:"entropy"`
	KL                stats.Optional `csv:"kl"`
	ClipFraction      stats.Optional `csv:"clip_fraction"`
	ExplainedVariance stats.Optional `csv:"explained_variance"`
}

func (m *Metrics) scalars() map[string]*stats.Optional {
	return map[string]*stats.Optional{
		"train_score": &m.TrainScore, "validation_score": &m.ValidationScore, "imitation_loss": &m.ImitationLoss,
		"entropy": &m.Entropy, "kl": &m.KL, "clip_fraction": &m.ClipFraction, "explained_variance": &m.ExplainedVariance,
	}
}

func newMetrics(iteration int) Metrics {
	m := Metrics{Iteration: iteration}
	for _, x := range m.scalars() {
		*x = stats.None
	}
	return m
}

// ReadMetrics returns the metrics in a run's folder.
func ReadMetrics(dir string) ([]Metrics, error) {
	return table.ReadBack[Metrics](filepath.Join(dir, MetricsFile))
}
