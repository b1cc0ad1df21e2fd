package order

import (
	"strings"
	"sync"
	"sync/atomic"

	"prunefs/scan/order/sortkey"
)

const (
	// mostLeaders is the largest limit for which a cutoff is kept. Past it, runs
	// are only cut short.
	mostLeaders     = 1 << 16
	mostLeaderBytes = 8 << 20
)

// leaders holds the keys of the best rows so far. Once there are as many as are
// wanted, no row behind the last of them can be in the result.
type leaders struct {
	wanted int

	mu          sync.Mutex
	best, spare []leader
	last        atomic.Pointer[leader]
}

type leader struct {
	key  string
	part int
}

// beats reports whether the leader comes before a row that was read after it.
func (l *leader) beats(key string, part int) bool {
	return l.key < key || l.key == key && l.part <= part
}

// cutoff returns the last leader, or nil if there are too few yet.
func (l *leaders) cutoff() *leader {
	if l == nil {
		return nil
	}
	return l.last.Load()
}

// offer enters rows of a part, given in key order.
func (l *leaders) offer(part int, keys *sortkey.List, order []int32) {
	if l == nil || len(order) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	merged, old := l.spare[:0], l.best
	for len(merged) < l.wanted && len(old)+len(order) > 0 {
		if len(order) == 0 || len(old) > 0 && old[0].beats(keys.At(order[0]), part) {
			merged, old = append(merged, old[0]), old[1:]
			continue
		}
		// Leaving out a row only makes the cutoff less tight.
		if key := keys.At(order[0]); len(key)*l.wanted <= mostLeaderBytes {
			merged = append(merged, leader{strings.Clone(key), part})
		}
		order = order[1:]
	}
	l.best, l.spare = merged, l.best
	if len(merged) == l.wanted {
		last := merged[l.wanted-1]
		l.last.Store(&last)
	}
}
