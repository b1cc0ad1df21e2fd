package hashagg

import "prunefs/scan/vector"

// A large table pays for its memory and its cache misses only if keys come back. That is judged from
// the rows that it has taken, and from the groups that it has flushed.

// repeats counts the rows of a table since it was last empty.
type repeats struct {
	rows     int
	revisits int // about how many of them went to a group that an earlier batch began, and that is not hot
}

// hotGroups is how many of the first groups hold the commonest keys, which a small table finds as well.
const hotGroups = smallGroups / 8

// add takes the group of each row of a batch, and how many groups there were before it.
func (r *repeats) add(groups []int32, earlier int) {
	const stride = 15
	for row := 0; row < len(groups); row += stride {
		r.revisits += stride * vector.Bit(int(groups[row]) < earlier) * vector.Bit(groups[row] >= hotGroups)
	}
	r.rows += len(groups)
}

// areFew reports whether nearly every row began one of so many groups.
func (r *repeats) areFew(groups int) bool { return r.rows < groups+groups/32 }

// suitSmallTable reports whether the keys that repeat are hot, or do so within a batch as sorted ones do.
func (r *repeats) suitSmallTable() bool { return r.revisits < r.rows/32 }

// keySample has one in 1,024 of the keys that a table has flushed, by their hashes. It shows keys that come back
// only after a small table has forgotten them, as where each day has a row for every customer.
type keySample struct {
	seen map[uint64]bool
	lead int // of the keys that had been seen over those that had not, since it was last zero
}

// add takes the hashes of some groups of one partition.
func (s *keySample) add(hashes []uint64) {
	const rate = 1024 / partitionCount
	const most = 1024 // which stand for a million keys. A table that holds more is no faster than a small one.
	if s.seen == nil {
		s.seen = make(map[uint64]bool)
	}
	for _, hash := range hashes {
		if hash%rate == 0 && len(s.seen) < most && !s.recurs() {
			s.lead, s.seen[hash] = max(s.lead+2*vector.Bit(s.seen[hash])-1, 0), true
		}
	}
}

// recurs reports whether most groups have lately been ones that were flushed before.
func (s *keySample) recurs() bool { return s.lead >= 16 }
