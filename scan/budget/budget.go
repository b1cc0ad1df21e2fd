// Package budget shares one mount's threads and memory among all its work.
//
// Memory is cut into fixed shares, so that no user of one share can starve
// another and waiting cannot go round in a circle. Only scans ever wait for
// memory: each reserves once, before it takes a thread, and then runs to its end
// without waiting for a reader. Operators and spools ask without waiting, and
// move their data to disk when refused.
package budget

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Budget is the threads and memory of one mount.
type Budget struct {
	Threads   int
	Scans     *MemoryPool // pages and fetched ranges of the parts now running
	Operators *MemoryPool // rows held by sorts and aggregates
	Spool     *MemoryPool // produced bytes of output files
	Metadata  int64       // the size of the cache of footers, listings and snapshots

	threads *semaphore.Weighted
}

// New divides memory bytes into shares. A tenth is left to the Go runtime.
func New(threads int, memory int64) *Budget {
	share := func(percent int64) int64 { return max(memory/100*percent, 1) }
	return &Budget{
		Threads:   threads,
		Scans:     newMemoryPool(share(25)),
		Operators: newMemoryPool(share(30)),
		Spool:     newMemoryPool(share(20)),
		Metadata:  share(15),
		threads:   semaphore.NewWeighted(int64(threads)),
	}
}

// Work runs compute on one of the mount's threads, first come first served.
// compute must not wait for a reader, for memory or for other Work.
func (b *Budget) Work(ctx context.Context, compute func() error) error {
	if err := b.threads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.threads.Release(1)
	return Guard(compute)
}

// MemoryPool is one share of the memory.
type MemoryPool struct {
	size int64
	free *semaphore.Weighted
}

func newMemoryPool(size int64) *MemoryPool {
	return &MemoryPool{size: size, free: semaphore.NewWeighted(size)}
}

// Size returns the pool's size in bytes.
func (p *MemoryPool) Size() int64 { return p.size }

// Reserve waits for n bytes. A request larger than the pool waits for all of it,
// so that an outsize row group runs alone instead of never.
func (p *MemoryPool) Reserve(ctx context.Context, n int64) (release func(), err error) {
	n = min(max(n, 0), p.size)
	if err := p.free.Acquire(ctx, n); err != nil {
		return nil, err
	}
	return func() { p.free.Release(n) }, nil
}

// TryReserve takes n bytes if they are free now. Release gives them back.
func (p *MemoryPool) TryReserve(n int64) bool { return p.free.TryAcquire(n) }

// Release returns bytes taken by TryReserve.
func (p *MemoryPool) Release(n int64) { p.free.Release(n) }
