package budget

import (
	"slices"
	"sync/atomic"
	"time"
)

const noCore = -1

// keepApart moves a task that holds a thread off its core, if another was last seen there.
//
// Go hands work from one system thread to another. On a virtual machine, Linux often wakes that on
// a core that is busy while another sleeps, and takes milliseconds to part the two.
func (s *scheduler) keepApart(t *task) {
	core := currentCore()
	if int(t.core.Load()) == core { // it is for the one that came later to move
		return
	}
	if taken := s.claimCore(t, core); taken != nil {
		avoidCores(taken)
		s.claimCore(t, currentCore())
	}
}

// claimCore notes where a task runs. If another is there too, it returns the cores of all the others.
func (s *scheduler) claimCore(t *task, core int) (taken []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.core.Store(int32(core))
	for _, other := range s.running {
		if at := int(other.core.Load()); other != t && at != noCore {
			taken = append(taken, at)
		}
	}
	if !slices.Contains(taken, core) {
		return nil
	}
	return taken
}

// OfferCore lets any thread that waits for the caller's core run first. It is for after a block of
// output is handed on. The threads that bring that to the reader are often woken on a busy core, as
// keepApart describes, and would wait there for the kernel's next tick.
func (b *Budget) OfferCore() { b.offers.offer(time.Now, yieldCore) }

// coreOffers pauses the offers after one that took long. Other programs are then competing for the
// core, and would get more than their share.
type coreOffers struct{ pausedUntil atomic.Pointer[time.Time] }

func (o *coreOffers) offer(now func() time.Time, yield func()) {
	const slow, pause = 2 * time.Millisecond, 100 * time.Millisecond
	start := now()
	if until := o.pausedUntil.Load(); until != nil && start.Before(*until) {
		return
	}
	yield()
	if end := now(); end.Sub(start) >= slow {
		o.pausedUntil.Store(new(end.Add(pause)))
	}
}
