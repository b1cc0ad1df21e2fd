package store

import "sync"

// maxTies is how many files a Ties is sure to remember.
const maxTies = 1 << 15

// Ties remembers, by Claim, what a store has learnt about files that have no Version,
// so that a footer read now and pages read later come from the same bytes. It forgets
// the files used longest ago. The zero value is ready, and may be used in parallel.
type Ties[V any] struct {
	mu           sync.Mutex
	newer, older map[string]V
}

// Update replaces what is known of a file, zero at first, and returns the result.
func (t *Ties[V]) Update(o Object, change func(known V) V) V {
	claim := o.Claim()
	t.mu.Lock()
	defer t.mu.Unlock()
	known, ok := t.newer[claim]
	if !ok {
		known = t.older[claim]
		if t.newer == nil || len(t.newer) >= maxTies {
			t.older, t.newer = t.newer, map[string]V{}
		}
	}
	known = change(known)
	t.newer[claim] = known
	return known
}
