package spill

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"prunefs/scan/budget"
)

// Lease is one holder's claim on the operators' memory. It grows without ever waiting, and
// is for one goroutine at a time.
type Lease struct {
	pool      *budget.MemoryPool
	allowance int64 // granted even from an empty pool, so that work can always go on
	limit     int64
	leaveFree int64 // the part of the pool that it does not take from
	held      int64
}

// WorkLease returns the lease of a buffer or a hash table, of which each thread has so many.
// Those of all threads together take at most two thirds of the pool.
func WorkLease(b *budget.Budget, perThread int) Lease {
	const allowance = 256 << 10
	return Lease{pool: b.Operators, allowance: allowance, limit: b.Operators.Size() * 2 / int64(3*b.Threads*perThread)}
}

// StoreLease returns the lease of memory that the disk or more time could stand in for. It takes
// at most half of the pool and none of the last quarter, which it leaves to buffers and hash
// tables, since they are slow when they are small.
func StoreLease(b *budget.Budget) Lease {
	pool := b.Operators
	return Lease{pool: pool, limit: pool.Size() / 2, leaveFree: pool.Size() / 4}
}

// Cover reports whether the holder may use size bytes in all. If not, it should spill.
func (l *Lease) Cover(size int64) bool { return size <= l.allowance+l.limit && l.reserve(size) }

// Require is Cover for memory that cannot be spilled. It may take the whole pool, and
// its error says that what needs more.
func (l *Lease) Require(size int64, what string) error {
	if l.reserve(size) {
		return nil
	}
	return fmt.Errorf("%s must fit in memory, and %s is more than is free of the %s that --memory leaves for sorts and aggregates; "+
		"raise --memory, or add a filter", what, humanize.IBytes(uint64(size)), humanize.IBytes(uint64(l.pool.Size())))
}

func (l *Lease) reserve(size int64) bool {
	missing := size - l.allowance - l.held
	if missing <= 0 {
		return true
	}
	if !l.pool.TryReserveLeaving(missing, l.leaveFree) {
		return false
	}
	l.held += missing
	return true
}

// Release gives everything back. The lease can be used again.
func (l *Lease) Release() {
	l.pool.Release(l.held)
	l.held = 0
}
