package experiments

import (
	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/stats"
)

// Measures sum up a policy's jobs: a row of summary.csv or episodes.csv.
type Measures struct {
	Episodes   int            `csv:"episodes"`
	Jobs       int            `csv:"jobs"`
	Unfinished int            `csv:"unfinished"`
	MeanJCT    stats.Optional `csv:"mean_jct_s"`
	P99JCT     stats.Optional `csv:"p99_jct_s"`
	Makespan   stats.Optional `csv:"makespan_s"` // the mean over episodes
	GPUHours   stats.Optional `csv:"gpu_hours"`
	Restarts   stats.Optional `csv:"restarts_per_job"`

	MedianJCT     stats.Optional `csv:"median_jct_s"`
	MeanSlowdown  stats.Optional `csv:"mean_slowdown"`
	WorstFairness stats.Optional `csv:"worst_fairness"`
	MeanQueue     stats.Optional `csv:"mean_queue_s"`
	LongestWait   stats.Optional `csv:"longest_wait_s"`
	Utilisation   stats.Optional `csv:"utilisation"`

	Score     stats.Optional `csv:"score"` // by the objective
	ScoreLow  stats.Optional `csv:"score_low"`
	ScoreHigh stats.Optional `csv:"score_high"`
	Gap       stats.Optional `csv:"gap_to_bound"` // of the mean JCT, as a share of the bound

	TrainedOn int `csv:"trained_on_jobs"`
	Assumed   int `csv:"assumed_curves"`
}

func (m *Measures) numbers() []*stats.Optional {
	return []*stats.Optional{
		&m.MeanJCT, &m.P99JCT, &m.Makespan, &m.GPUHours, &m.Restarts, &m.MedianJCT, &m.MeanSlowdown, &m.WorstFairness,
		&m.MeanQueue, &m.LongestWait, &m.Utilisation, &m.Score, &m.ScoreLow, &m.ScoreHigh, &m.Gap,
	}
}

func blankMeasures(episodes int) Measures {
	m := Measures{Episodes: episodes}
	for _, x := range m.numbers() {
		*x = stats.None
	}
	return m
}

func meanMeasures(rows []*Row) Measures {
	mean := rows[0].Summary
	for n, row := range rows[1:] {
		mean.Unfinished = max(mean.Unfinished, row.Summary.Unfinished)
		for i, x := range mean.numbers() {
			*x += (*row.Summary.numbers()[i] - *x) / stats.Optional(n+2)
		}
	}
	return mean
}

func (ev *Evaluation) measure(row *Row) {
	for i := range ev.Test {
		row.Episodes = append(row.Episodes, ev.measures(row, i, i+1))
	}
	if row.Summary = row.Episodes[0]; len(ev.Test) > 1 {
		row.Summary = ev.measures(row, 0, len(ev.Test))
	}
}

// measures pools the jobs of a run of episodes.
func (ev *Evaluation) measures(row *Row, first, end int) Measures {
	m, s := blankMeasures(end-first), ev.Scenario
	var jcts []float64
	var jct, slowdown, queue, gpuSeconds, restarts, longest, unfairest, spans float64
	for i := first; i < end; i++ {
		results := row.Results[i]
		for k := range results {
			r, j := &results[k], ev.Test[i].Jobs[k]
			jcts, longest = append(jcts, r.JCT()), max(longest, r.LongestWait)
			jct, slowdown, queue = jct+r.JCT(), slowdown+r.Slowdown(), queue+r.Start-r.Submit
			gpuSeconds, restarts = gpuSeconds+r.GPUSeconds, restarts+float64(r.Restarts)
			m.Unfinished += count(!r.Finished)
			m.Assumed += count(j.Class.Assumed)
			m.TrainedOn += count(row.Learned != nil && row.Learned.TrainedOn(j))
		}
		unfairest = max(unfairest, worstFairness(s.Config, ev.Test[i].Jobs, results))
		spans += env.Makespan(results)
	}
	m.Jobs = len(jcts)
	perJob, perEpisode := 1/float64(m.Jobs), 1/float64(m.Episodes)
	m.MeanJCT, m.MeanSlowdown, m.MeanQueue, m.Restarts = stats.Optional(jct*perJob), stats.Optional(slowdown*perJob), stats.Optional(queue*perJob), stats.Optional(restarts*perJob)
	m.MedianJCT, m.P99JCT = stats.Optional(stats.Quantile(0.5, jcts)), stats.Optional(stats.Quantile(0.99, jcts))
	m.Makespan, m.GPUHours, m.LongestWait = stats.Optional(spans*perEpisode), stats.Optional(gpuSeconds/3600), stats.Optional(longest)
	if row.Kind != Reference { // the real cluster's size is not known
		m.WorstFairness, m.Utilisation = stats.Optional(unfairest), stats.Optional(gpuSeconds/spans/float64(s.Cluster().Capacity().GPUs))
	}
	m.Score = stats.Optional(env.Score(s.Objective(), row.Results[first:end]...))
	return m
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// addBound adds the row of the lower bound, and each policy's gap to it.
func (ev *Evaluation) addBound(bounds []float64) {
	row := &Row{Entrant: Entrant{Name: LowerBound, Kind: Reference}, Summary: blankMeasures(len(bounds))}
	total := 0.0
	for i, b := range bounds {
		m, played := blankMeasures(1), ev.Subject().Played().Episodes[i]
		m.Jobs, m.Assumed, m.MeanJCT = played.Jobs, played.Assumed, stats.Optional(b)
		row.Episodes, total = append(row.Episodes, m), total+b*float64(m.Jobs)
		row.Summary.Jobs, row.Summary.Assumed = row.Summary.Jobs+m.Jobs, row.Summary.Assumed+m.Assumed
	}
	row.Summary.MeanJCT = stats.Optional(total / float64(row.Summary.Jobs))
	for _, other := range ev.Rows {
		if other.Kind == Reference {
			continue
		}
		other.Summary.Gap = other.Summary.MeanJCT/row.Summary.MeanJCT - 1
		for i := range other.Episodes {
			other.Episodes[i].Gap = other.Episodes[i].MeanJCT/stats.Optional(bounds[i]) - 1
		}
	}
	ev.Rows = append(ev.Rows, row)
}
