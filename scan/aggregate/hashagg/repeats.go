package hashagg

import (
	"slices"

	"prunefs/scan/vector"
)

// A large table pays for its memory and its cache misses only if keys come back. That is judged from
// the rows that it has taken, and from the groups that it has flushed.

// repeats counts the rows of a table since it was last empty.
type repeats struct {
	rows     int
	cold     int // about how many of them went to a group that is not hot
	revisits int // about how many of them went to a group that an earlier batch began, and that is not hot
}

// hotGroups is how many of the first groups hold the commonest keys, which a small table finds as well.
const hotGroups = smallGroups / 8

// add takes the group of each row of a batch, and how many groups there were before it. It looks at a sample of
// the rows, or at all if revisits are still few and must be counted closely.
func (r *repeats) add(groups []int32, earlier int, closely bool) {
	stride := 15
	if closely && r.rows < smallGroups {
		stride = 1
	}
	var cold, revisits int
	for row := 0; row < len(groups); row += stride {
		isCold := vector.Bit(groups[row] >= hotGroups)
		cold, revisits = cold+isCold, revisits+isCold&vector.Bit(int(groups[row]) < earlier)
	}
	r.rows, r.cold, r.revisits = r.rows+len(groups), r.cold+stride*cold, r.revisits+stride*revisits
}

// keys returns about how many keys there are, if all are as common. Each pair of cold rows is a revisit with a
// chance of one in that many, and about a third of the square of the rows are pairs from different batches.
func (r *repeats) keys() int { return r.cold * r.cold / (3*r.revisits + 1) }

// areFew reports whether nearly every row began one of so many groups.
func (r *repeats) areFew(groups int) bool { return r.rows < groups+groups/32 }

// areMany reports whether, of so many groups, those that are not hot have had several rows each.
func (r *repeats) areMany(groups int) bool { return r.cold > 2*groups }

// areSkewed reports whether most rows went to hot groups.
func (r *repeats) areSkewed() bool { return r.cold < r.rows/2 }

// suitSmallTable reports whether the keys that repeat are hot, or do so within a batch as sorted ones do.
func (r *repeats) suitSmallTable() bool { return r.revisits < r.rows/32 }

// keySample has one in 1,024 of the keys that a table has flushed, by their hashes. It shows keys that come back
// only after a small table has forgotten them, as where each day has a row for every customer.
type keySample struct {
	seen     map[uint64]bool
	lead     int // of the keys that had been seen over those that had not, since it was last zero
	deferred int // how many of all those keys came with deferred rows
}

const keysPerSample = 1024

// add takes the hashes of some keys of one partition, and overwrites them. A key that is there twice has not come back.
func (s *keySample) add(hashes []uint64) {
	if s.seen == nil {
		s.seen = make(map[uint64]bool)
	}
	hashes = slices.DeleteFunc(hashes, func(hash uint64) bool { return hash%(keysPerSample/partitionCount) != 0 })
	slices.Sort(hashes)
	for _, hash := range slices.Compact(hashes) {
		if s.isFull() {
			return
		}
		if !s.recurs() {
			s.lead = max(s.lead+2*vector.Bit(s.seen[hash])-1, 0)
		}
		s.seen[hash] = true
	}
}

// keys returns about how many different keys it has seen.
func (s *keySample) keys() int { return keysPerSample * len(s.seen) }

// isFull reports whether those are a million. A table that holds more is no faster than a small one.
func (s *keySample) isFull() bool { return s.keys() >= 1<<20 }

// recurs reports whether most groups have lately been ones that were flushed before.
func (s *keySample) recurs() bool { return s.lead >= 16 }
