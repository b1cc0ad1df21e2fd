package store

import "sync"

// maxPins is how many files a VersionPins is sure to remember.
const maxPins = 1 << 15

// VersionPins remembers which version a store saw of each file that a table's log names
// without one, so that a footer read now and pages read later come from the same bytes.
// It forgets the files used longest ago. The zero value is ready, and may be used in parallel.
type VersionPins[V any] struct {
	mu           sync.Mutex
	newer, older map[string]V
}

// Update replaces what is known of a file, zero at first, and returns the result.
func (p *VersionPins[V]) Update(o Object, change func(known V) V) V {
	claim := o.Claim()
	p.mu.Lock()
	defer p.mu.Unlock()
	known, ok := p.newer[claim]
	if !ok {
		known = p.older[claim]
		if p.newer == nil || len(p.newer) >= maxPins {
			p.older, p.newer = p.newer, map[string]V{}
		}
	}
	known = change(known)
	p.newer[claim] = known
	return known
}
