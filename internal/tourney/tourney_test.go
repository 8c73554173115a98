package tourney

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/allot-sched/allot/internal/fixture"
)

// scan returns the first item with the highest score and the first with the lowest, or -1 if there are no scores.
func scan(scores map[int]float64, items int) (highest, lowest int) {
	highest, lowest = -1, -1
	for item := range items {
		score, ok := scores[item]
		if !ok {
			continue
		}
		if highest < 0 || score > scores[highest] {
			highest = item
		}
		if lowest < 0 || score < scores[lowest] {
			lowest = item
		}
	}
	return highest, lowest
}

func TestWinnerIsTheFirstBest(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		items := rapid.IntRange(1, 20).Draw(r, "items")
		scores := map[int]float64{}
		var high, low Tree
		high.Reset(items)
		low.Reset(items)

		for range 50 {
			// There are few distinct scores, so that ties are common. A negative score stands for a removal.
			item := rapid.IntRange(0, items-1).Draw(r, "item")
			score := float64(rapid.IntRange(-2, 5).Draw(r, "score")) / 3
			if score < 0 {
				delete(scores, item)
				high.Remove(item)
				low.Remove(item)
			} else {
				scores[item] = score
				high.SetHighWins(item, score)
				low.SetLowWins(item, score)
			}

			highest, lowest := scan(scores, items)
			if high.Winner() != highest || low.Winner() != lowest {
				r.Fatalf("of %v, the trees have %d highest and %d lowest, want %d and %d",
					scores, high.Winner(), low.Winner(), highest, lowest)
			}
		}
	})
}

func TestEnteringEqualsSetting(t *testing.T) {
	fixture.Property(t, func(r *rapid.T) {
		scores := rapid.SliceOfN(rapid.Float64Range(0, 1e6), 1, 20).Draw(r, "scores")
		var entered, set Tree
		entered.Reset(len(scores))
		set.Reset(len(scores))
		for item, score := range scores {
			entered.Enter(item, score)
			set.SetHighWins(item, score)
		}
		entered.Play()

		for winner := set.Winner(); winner >= 0; winner = set.Winner() {
			if entered.Winner() != winner || entered.HighScore() != Cut(scores[winner]) {
				r.Fatalf("item %d wins with %g, want item %d with %g",
					entered.Winner(), entered.HighScore(), winner, scores[winner])
			}
			entered.Remove(winner)
			set.Remove(winner)
		}
	})
}
