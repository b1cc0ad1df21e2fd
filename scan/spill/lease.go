package spill

import "prunefs/scan/budget"

// Lease is one holder's claim on a pool. It grows without ever waiting.
type Lease struct {
	pool *budget.MemoryPool
	free int64 // granted even from an empty pool, so that work can always go on
	most int64
	used int64
	held int64
}

// WorkLease returns the lease of one thread's buffer or table. Those of all threads
// together take at most the half of the pool that a Store leaves.
func WorkLease(b *budget.Budget) Lease {
	const always = 256 << 10
	return Lease{pool: b.Operators, free: always, most: b.Operators.Size() / int64(2*b.Threads)}
}

// Cover reports whether the holder may use size bytes in all.
func (l *Lease) Cover(size int64) bool {
	if missing := size - l.free - l.held; missing > 0 {
		if size > l.most || !l.pool.TryReserve(missing) {
			return false
		}
		l.held += missing
	}
	l.used = size
	return true
}

// Release gives everything back. The lease can be used again.
func (l *Lease) Release() {
	l.pool.Release(l.held)
	l.held, l.used = 0, 0
}
