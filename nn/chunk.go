package nn

import "iter"

// A Chunk is a range of consecutive rows of a batch that a device processes together.
// In a network with mean pooling, a chunk consists of whole groups.
type Chunk struct {
	First  int   // First is the index of the chunk's first row in the batch.
	Rows   int   // Rows is the number of rows in the chunk.
	Groups []int // Groups holds the number of rows in each group. It is nil without mean pooling.
}

// Chunks cuts the rows of a batch into chunks of at most maxRows rows. In a network
// with mean pooling, a group of more than maxRows rows becomes a chunk of its own.
func (s Spec) Chunks(rows int, groups []int, maxRows int) iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		for first := 0; first < rows; {
			chunk := Chunk{First: first, Rows: min(maxRows, rows-first)}
			if s.Pooled {
				chunk.Groups, chunk.Rows = leadingGroups(groups, maxRows)
				groups = groups[len(chunk.Groups):]
			}
			if !yield(chunk) {
				return
			}
			first += chunk.Rows
		}
	}
}

// leadingGroups returns the longest prefix of groups that has at most maxRows rows,
// and the number of rows in that prefix. The prefix always includes the first group.
func leadingGroups(groups []int, maxRows int) (prefix []int, rows int) {
	rows = groups[0]
	n := 1
	for n < len(groups) && rows+groups[n] <= maxRows {
		rows += groups[n]
		n++
	}
	return groups[:n], rows
}
