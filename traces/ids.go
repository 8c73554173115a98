package traces

import (
	"hash/maphash"
	"math/bits"
	"strconv"
	"strings"

	"github.com/allot-sched/allot/internal/bitset"
	"github.com/allot-sched/allot/job"
)

// storeIDs numbers the records that have no id by their positions, of which the first is given. It also stores
// the ids in the order of the records, in which later passes over the records read them much faster.
func storeIDs(records []job.Record, firstNumber int) {
	var ids textStore
	var number []byte
	for i := range records {
		r := &records[i]
		if r.ID == "" {
			number = strconv.AppendInt(number[:0], int64(firstNumber+i), 10)
			r.ID = ids.keep(string(number))
		} else {
			r.ID = ids.keep(r.ID)
		}
	}
}

// idsRise reports whether each record's id comes after that of the record before it.
func idsRise(records []job.Record) bool {
	for i := 1; i < len(records); i++ {
		if compareIDs(records[i-1].ID, records[i].ID) >= 0 {
			return false
		}
	}
	return true
}

// rerunMark stands between a reused id and the number of its use.
const rerunMark = "#"

// An idCounter counts the uses of each id. Schedulers rerun jobs under their old ids, and also reuse ids.
type idCounter map[string]int

// unique returns an id that has not been used before. It returns 7 for the first use of 7, then 7#2, and so on.
func (uses idCounter) unique(id string) string {
	candidate := id
	for uses[candidate] > 0 {
		uses[id]++
		candidate = id + rerunMark + strconv.Itoa(uses[id])
	}
	uses[candidate] = 1
	return candidate
}

// renameReruns makes the ids of records unique, as an [idCounter] does. A map of all the ids would take longer
// than reading them. So renameReruns hashes each id to one of many buckets, and leaves out of the
// count each id that is alone in its bucket.
func renameReruns(records []job.Record) {
	const bucketsForID = 16
	numBuckets := uint32(1) << bits.Len(uint(bucketsForID*len(records)))
	used, shared := bitset.New(int(numBuckets)), bitset.New(int(numBuckets))

	buckets := make([]uint32, len(records))
	_ = forChunks(records, func(start, end int) error {
		for i := start; i < end; i++ {
			// An id with the mark may be the same as one that the counter makes, so it goes by what precedes the mark.
			stem, _, _ := strings.Cut(records[i].ID, rerunMark)
			buckets[i] = uint32(maphash.String(nameSeed, stem)) & (numBuckets - 1)
		}
		return nil
	})
	for _, bucket := range buckets {
		if used.Has(int(bucket)) {
			shared.Put(int(bucket), true)
		}
		used.Put(int(bucket), true)
	}
	uses := idCounter{}
	for i, bucket := range buckets {
		if shared.Has(int(bucket)) {
			records[i].ID = uses.unique(records[i].ID)
		}
	}
}
