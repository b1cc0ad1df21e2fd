// Package budget shares one mount's threads and memory among all its work.
//
// Memory is cut into fixed shares, so that no user of one share can starve another
// and waiting cannot go round in a circle. Only Parquet writers, joins and scans ever wait
// for memory: each reserves once, in that order, and before it takes a thread.
// Operators and spools ask without waiting, and move their data to disk when refused. So does
// a scan or a writer that outgrows what it reserved.
//
// Threads and scan memory are shared fairly among views, which are told apart by their
// contexts (WithView). Long work calls Yield now and then, and work that has to wait
// for a network or a reader calls Wait, so a thread is never kept from a view for long.
package budget

import (
	"math"
	"sync"
	"sync/atomic"
)

// Budget is the threads and memory of one mount.
type Budget struct {
	Threads   int
	Scans     *ScanPool   // pages and fetched ranges of the parts now running
	Writers   *ScanPool   // Parquet row groups that are being encoded
	Operators *MemoryPool // rows held by sorts and aggregates
	Tables    *TablePool  // the right sides of joins
	Spool     *MemoryPool // produced bytes of output files
	Spill     *MemoryPool // not memory but disk: the bytes in all spill files
	Metadata  int64       // the size of the cache of footers, listings and snapshots

	threads scheduler
	offers  coreOffers
	pools   sync.Map // by type, for PoolsOf
}

// New divides memory bytes into shares. They are hardly ever all full, and add up to 110%,
// which leaves the Go runtime a quarter of the 1.5 times that the process may hold.
func New(threads int, memory int64) *Budget {
	share := func(percent int64) int64 { return max(memory/100*percent, 1) }
	operators := newMemoryPool(share(30))
	outgrownLimit.Store(share(2))
	return &Budget{
		Threads:   threads,
		Scans:     newScanPool(share(25), share(25)/2),
		Writers:   newScanPool(share(20), math.MaxInt64),
		Operators: operators,
		Tables:    newTablePool(operators),
		Spool:     newMemoryPool(share(20)),
		Spill:     newMemoryPool(math.MaxInt64),
		Metadata:  share(15),
		threads:   scheduler{free: threads},
	}
}

// LimitSpill sets the size of Spill, before any work starts. Zero is no limit.
func (b *Budget) LimitSpill(size int64) {
	if size > 0 {
		b.Spill = newMemoryPool(size)
	}
}

// Reserved returns the memory that scans, writers and operators hold now.
func (b *Budget) Reserved() int64 {
	return b.Scans.reserved() + b.Writers.reserved() + b.Operators.used.Load()
}

// MemoryPool is a share of the memory that nobody waits for.
type MemoryPool struct {
	size int64
	used atomic.Int64
}

func newMemoryPool(size int64) *MemoryPool { return &MemoryPool{size: size} }

// Size returns the pool's size in bytes.
func (p *MemoryPool) Size() int64 { return p.size }

// TryReserve takes n bytes if they are free now. Release gives them back.
func (p *MemoryPool) TryReserve(n int64) bool { return p.TryReserveLeaving(n, 0) }

// TryReserveLeaving is TryReserve that also fails unless so many bytes stay free for others.
func (p *MemoryPool) TryReserveLeaving(n, free int64) bool {
	for used := p.used.Load(); n <= p.size-used-free; used = p.used.Load() {
		if p.used.CompareAndSwap(used, used+n) {
			return true
		}
	}
	return false
}

// Release returns bytes taken by TryReserve.
func (p *MemoryPool) Release(n int64) { p.used.Add(-n) }
