package traces

import (
	"cmp"
	"slices"
)

// One in heldOutOneIn of the training jobs is held out for validation.
const heldOutOneIn = 4

// HoldOut divides training parts into the earlier jobs, to learn from, and the latest quarter, to validate on.
//
// It cuts the end off each part. If there are many parts and all are short, so that their ends would hold no
// backlog, it holds out the latest parts whole. If there are too few jobs to divide, both results have them all.
func HoldOut(parts []Episode) (earlier, latest []Episode) {
	if len(parts) >= heldOutOneIn && longest(parts) < minWindowJobs {
		byDate := slices.Clone(parts)
		slices.SortStableFunc(byDate, func(a, b Episode) int {
			return cmp.Compare(a.date(), b.date())
		})
		n := len(parts) - len(parts)/heldOutOneIn
		return byDate[:n:n], byDate[n:]
	}
	for _, part := range parts {
		n := len(part.Jobs) - len(part.Jobs)/heldOutOneIn
		earlier = append(earlier, Episode{Name: part.Name, Jobs: part.Jobs[:n:n]})
		if n < len(part.Jobs) {
			latest = append(latest, Episode{Name: part.Name, Jobs: part.Jobs[n:]})
		}
	}
	if latest == nil {
		return parts, parts
	}
	return earlier, latest
}

// date returns when the episode's first job was submitted, or 0 if its trace has no dates.
func (e Episode) date() float64 {
	if submit := e.Jobs[0].Record.Submit; submit >= firstDate {
		return submit
	}
	return 0
}
