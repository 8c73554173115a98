package serve

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	registry *prometheus.Registry

	scheduling prometheus.Gauge
	jobs, gpus *prometheus.GaugeVec

	actions, failures, policies *prometheus.CounterVec

	rounds     prometheus.Histogram
	completion *prometheus.HistogramVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	gauge := func(name, help, label string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{label})
	}
	// Each counter starts at 0, since Prometheus sees no increase in a series that begins at 1.
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		counters := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			counters.WithLabelValues(value)
		}
		return counters
	}
	return &metrics{
		registry: registry,
		scheduling: factory.NewGauge(prometheus.GaugeOpts{
			Name: "allot_scheduling", Help: "1 if this copy is in charge and sees the cluster.",
		}),
		jobs: gauge("allot_jobs", "Unfinished jobs that have opted in.", "phase"),
		gpus: gauge("allot_gpus", "GPUs, by who holds them.", "holder"),
		actions: counter("allot_actions_total", "Changes that were made to jobs.", "reason",
			string(Started), string(Resumed), string(Resized), string(Suspended)),
		failures: counter("allot_failures_total", "Decisions, changes, events and saves that failed.", "of",
			"decision", "change", "event", "save"),
		policies: counter("allot_policy_reloads_total", "Newly published policies.", "outcome", "loaded", "refused"),
		rounds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "allot_round_seconds", Help: "Time from looking at the cluster to having saved a decision.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 14),
		}),
		completion: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "allot_job_completion_seconds", Help: "Time from a job's submission to its end.",
			Buckets: prometheus.ExponentialBuckets(60, 2, 15),
		}, []string{"outcome"}),
	}
}

// measure brings the metrics up to date, in a step that began at some time.
func (s *Service) measure(began time.Time, decided bool) {
	m := s.metrics
	if decided {
		m.rounds.Observe(time.Since(began).Seconds())
	}
	jobs := make(map[Phase]int, len(Phases))
	for _, j := range s.jobs {
		jobs[j.phase()]++
	}
	for _, phase := range Phases {
		m.jobs.WithLabelValues(string(phase)).Set(float64(jobs[phase]))
	}
	gpus := s.countGPUs()
	m.gpus.WithLabelValues("jobs").Set(float64(gpus.Jobs))
	m.gpus.WithLabelValues("others").Set(float64(gpus.Others))
	m.gpus.WithLabelValues("nobody").Set(float64(max(gpus.Total-gpus.Jobs-gpus.Others, 0)))
}
