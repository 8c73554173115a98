package job

import (
	"maps"
	"slices"
)

// A polyline maps the x of each of its points to the point's y. The line runs straight
// between the points, and its first and last segments go on beyond them.
type polyline map[float64]float64

// xs returns the x of each point, in rising order.
func (l polyline) xs() []float64 {
	return slices.Sorted(maps.Keys(l))
}

// at returns the line's y at any x. The line must have a point.
func (l polyline) at(x float64) float64 {
	xs := l.xs()
	if len(xs) == 1 {
		return l[xs[0]]
	}
	i, _ := slices.BinarySearch(xs, x)
	i = min(max(i, 1), len(xs)-1)
	left, right := xs[i-1], xs[i]
	return l[left] + (l[right]-l[left])*(x-left)/(right-left)
}
