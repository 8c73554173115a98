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
