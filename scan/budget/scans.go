package budget

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// ScanPool is the memory of running scans, or of what writes their rows. Requests wait their
// turn, those of the view that holds least first. Three rules keep any one view or source
// from holding up the others:
//
//   - A scan is given at most half the pool, if it can keep the rest of its pages on disk.
//   - A view that holds nothing need not wait if it asks for little. It borrows from a
//     reserve of half the pool's size, and takes at most half of what is left there.
//   - A source that holds nothing need not wait for other sources, which may hang.
type ScanPool struct {
	size, largest int64

	mu       sync.Mutex
	used     int64
	bySource map[string]int64 // the parts of used
	byView   map[*view]int64  // those of used and borrowed
	borrowed int64            // from the reserve
	waiting  []*Reservation

	alone        chan struct{} // full while some work runs alone
	aloneHolder  *view
	waitingAlone []*view
}

// Local is the source of whatever does not come over a network.
const Local = ""

func newScanPool(size, largest int64) *ScanPool {
	return &ScanPool{size: size, largest: largest, bySource: map[string]int64{}, byView: map[*view]int64{}, alone: make(chan struct{}, 1)}
}

// Size returns the pool's size in bytes.
func (p *ScanPool) Size() int64 { return p.size }

// Largest returns the most that one request is given.
func (p *ScanPool) Largest() int64 { return p.largest }

func (p *ScanPool) reserved() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used + p.borrowed
}

// Contended reports whether any work is waiting for memory.
func (b *Budget) Contended() bool { return b.Scans.contended() || b.Writers.contended() }

func (p *ScanPool) contended() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiting) > 0 || len(p.waitingAlone) > 0
}

// StarvesOthers reports whether another view than the context's cannot start for want of
// memory, or waits for this one to stop running alone.
func (b *Budget) StarvesOthers(ctx context.Context) bool {
	own := taskOf(ctx).view
	return b.Scans.starvesOthers(own) || b.Writers.starvesOthers(own) || b.Tables.starvesOthers(own)
}

func (p *ScanPool) starvesOthers(own *view) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.waiting, func(r *Reservation) bool { return r.view != own && p.byView[r.view] == 0 }) ||
		p.aloneHolder == own && slices.ContainsFunc(p.waitingAlone, func(v *view) bool { return v != own })
}

// Reservation is the scan memory of one task. It must be released once.
type Reservation struct {
	pool     *ScanPool
	view     *view
	source   string
	bytes    int64
	borrowed bool
	granted  chan struct{}
}

// Reserve is ReserveFor work that waits for no network.
func (p *ScanPool) Reserve(ctx context.Context, n int64) (release func(), err error) {
	r, err := p.ReserveFor(ctx, Local, n)
	if err != nil {
		return nil, err
	}
	return r.Release, nil
}

// ReserveFor waits for n bytes, or for Largest if that is less. source names the bucket or
// server that the holder may wait for. The caller must not hold a thread.
func (p *ScanPool) ReserveFor(ctx context.Context, source string, n int64) (*Reservation, error) {
	return p.ReserveAtLeast(ctx, source, n, 0)
}

// ReserveAtLeast is ReserveFor work that cannot keep least of its bytes on disk. It is given
// those, up to the whole pool, so that it does not start beside others and then overdraw.
func (p *ScanPool) ReserveAtLeast(ctx context.Context, source string, n, least int64) (*Reservation, error) {
	r := &Reservation{
		pool: p, view: taskOf(ctx).view, source: source,
		bytes: max(min(n, p.Largest()), min(least, p.size), 0), granted: make(chan struct{}),
	}
	p.mu.Lock()
	p.waiting = append(p.waiting, r)
	p.grant()
	p.mu.Unlock()

	select {
	case <-r.granted:
		return r, nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !remove(&p.waiting, r) {
		r.add(-r.bytes)
	}
	p.grant()
	return nil, ctx.Err()
}

// grant admits every waiting request that the rules allow.
func (p *ScanPool) grant() {
	for p.grantOne() {
	}
}

func (p *ScanPool) grantOne() bool {
	queue := slices.Clone(p.waiting)
	slices.SortStableFunc(queue, func(a, b *Reservation) int { return cmp.Compare(p.byView[a.view], p.byView[b.view]) })
	for place, r := range queue {
		switch {
		case place == 0 && (p.used+r.bytes <= p.size || p.used == 0), p.admitsIdleSource(r):
		case p.mayBorrow(r):
			r.borrowed = true
		default:
			continue
		}
		remove(&p.waiting, r)
		r.add(r.bytes)
		close(r.granted)
		return true
	}
	return false
}

// admitsIdleSource overdraws the pool, by at most half for all remote sources together.
func (p *ScanPool) admitsIdleSource(r *Reservation) bool {
	return p.bySource[r.source] == 0 && (r.source == Local || p.used+r.bytes <= p.size+p.size/2)
}

// mayBorrow keeps half the reserve from remote sources, which may not give it back soon.
func (p *ScanPool) mayBorrow(r *Reservation) bool {
	reserve := p.size / 2
	if r.source != Local {
		reserve /= 2
	}
	return p.byView[r.view] == 0 && r.bytes <= (reserve-p.borrowed)/2
}

// add enters n more bytes of the reservation in the pool's books.
func (r *Reservation) add(n int64) {
	p := r.pool
	addTo(p.byView, r.view, n)
	if r.borrowed {
		p.borrowed += n
		return
	}
	p.used += n
	addTo(p.bySource, r.source, n)
}

func addTo[K comparable](sums map[K]int64, key K, n int64) {
	sums[key] += n
	if sums[key] == 0 {
		delete(sums, key)
	}
}

// Size returns the bytes reserved.
func (r *Reservation) Size() int64 { return r.bytes }

// TryGrow adds n bytes if they are free now. It never waits, so it may be called inside Work.
func (r *Reservation) TryGrow(n int64) bool {
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.borrowed || p.used+n > p.size {
		return false
	}
	r.bytes += n
	r.add(n)
	return true
}

// overdraw adds n bytes that are in use already, free or not. Later requests wait the longer.
func (r *Reservation) overdraw(n int64) {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.bytes += n
	r.add(n)
}

// Release gives the memory back.
func (r *Reservation) Release() {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.add(-r.bytes)
	r.pool.grant()
}

// Alone is called inside Work. It runs a step that needs more memory than can be reserved, such
// as writing one huge row. Only one such step runs at a time. It must not call Alone again.
func (b *Budget) Alone(ctx context.Context, step func() error) error {
	p := b.Scans
	select {
	case p.alone <- struct{}{}:
	default:
		if err := b.Wait(ctx, func() error { return p.waitToRunAlone(ctx) }); err != nil {
			return err
		}
	}
	p.setAloneHolder(taskOf(ctx).view)
	defer func() {
		p.setAloneHolder(nil)
		<-p.alone
	}()
	return step()
}

func (p *ScanPool) setAloneHolder(v *view) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.aloneHolder = v
}

func (p *ScanPool) waitToRunAlone(ctx context.Context) error {
	own := taskOf(ctx).view
	p.mu.Lock()
	p.waitingAlone = append(p.waitingAlone, own)
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		remove(&p.waitingAlone, own)
	}()
	select {
	case p.alone <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
