package tourney

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/internal/fixture"
)

func TestWinnerIsTheFirstBest(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		var high, low Tree
		n, scores := rapid.IntRange(1, 20).Draw(r, "entrants"), map[int]float64{}
		high.Reset(n)
		low.Reset(n)
		for range 50 {
			i, score := rapid.IntRange(0, n-1).Draw(r, "entrant"), float64(rapid.IntRange(-2, 5).Draw(r, "score"))/3
			if delete(scores, i); score < 0 {
				high.Remove(i)
				low.Remove(i)
			} else {
				scores[i] = score
				high.Highest(i, score)
				low.Lowest(i, score)
			}
			most, least := -1, -1
			for k := range n {
				if s, in := scores[k]; in && (most < 0 || s > scores[most]) {
					most = k
				}
				if s, in := scores[k]; in && (least < 0 || s < scores[least]) {
					least = k
				}
			}
			if high.Winner() != most || low.Winner() != least {
				r.Fatalf("of %v, %d is highest and %d lowest", scores, high.Winner(), low.Winner())
			}
		}
	})
}
