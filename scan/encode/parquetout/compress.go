package parquetout

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/s2"

	"prunefs/scan/budget"
	"prunefs/scan/snappy"
)

// compress returns Snappy's elements for data, without the size. block is room for compressedRoom bytes.
func compress(block, data []byte) []byte {
	if elements, ok := snappy.AppendAscending(block[:0], data); ok {
		return elements
	}
	block = s2.EncodeSnappy(block[:cap(block)], data)
	_, sizeBytes := binary.Uvarint(block)
	return block[sizeBytes:]
}

func compressedRoom(data []byte) int { return s2.MaxEncodedLen(len(data)) }

// queueLength is how many pages may wait to be compressed: about as many as a batch of long text fills.
const queueLength = 16

// compressQueue lets idle threads compress pages while their writer goes on with the next rows. That
// matters where one column of one row group is most of the work. If none is idle, no page waits.
// Its methods are for the writer's goroutine.
type compressQueue struct {
	ctx    context.Context
	budget *budget.Budget
	memory *budget.Allocator

	pending   []*queuedPage    // oldest first
	unstarted chan *queuedPage // the last of those
	helpers   *atomic.Int32
	err       error
}

// queuedPage is the values of a page, and what becomes of them.
type queuedPage struct {
	plain, block, elements []byte
	err                    error
	done                   chan struct{}
	finish                 func(elements []byte)
}

func newCompressQueue(ctx context.Context, b *budget.Budget, memory *budget.Allocator) compressQueue {
	return compressQueue{ctx: ctx, budget: b, memory: memory, unstarted: make(chan *queuedPage, queueLength), helpers: new(atomic.Int32)}
}

// add takes over a slice from budget.Grow. It or a later call passes the elements to finish.
func (q *compressQueue) add(plain []byte, finish func(elements []byte)) {
	page := &queuedPage{plain: plain, done: make(chan struct{}), finish: finish}
	q.memory.Charge(page.memory())
	q.pending = append(q.pending, page)
	q.unstarted <- page
	unstarted, helpers := q.unstarted, q.helpers
	helpers.Add(1)
	q.budget.WorkWhileIdle(q.ctx, func() bool { return compressNext(unstarted) }, func() { helpers.Add(-1) })
	if helpers.Load() > 0 && q.memory.Fits(page.memory()) {
		q.finishAllBut(queueLength - 1)
	} else {
		q.finishAllBut(0)
	}
}

func (p *queuedPage) memory() int64 { return int64(cap(p.plain) + compressedRoom(p.plain)) }

// compressNext reports false if no page was waiting.
func compressNext(unstarted <-chan *queuedPage) bool {
	select {
	case p := <-unstarted:
		defer close(p.done)
		p.err = budget.Guard(func() error {
			p.block = budget.Buffer(compressedRoom(p.plain))
			p.elements = compress(p.block, p.plain)
			return nil
		})
		return true
	default:
		return false
	}
}

// finishAllBut finishes the pages that are compressed, and more until only so many are pending.
// A failure is left in q.err.
func (q *compressQueue) finishAllBut(most int) {
	for len(q.pending) > 0 {
		p := q.pending[0]
		select {
		case <-p.done:
		default:
			if len(q.pending) <= most {
				return
			}
			if compressNext(q.unstarted) {
				continue
			}
			<-p.done
		}
		q.pending, q.err = slices.Delete(q.pending, 0, 1), cmp.Or(q.err, p.err)
		q.memory.Charge(-p.memory())
		p.finish(p.elements)
		budget.Recycle(p.plain)
		budget.Recycle(p.block)
	}
}

// pendingBytes returns no less than what the pending pages will add to their chunks' sizes.
func (q *compressQueue) pendingBytes() (bytes int64) {
	for _, p := range q.pending {
		bytes += p.memory()
	}
	return bytes
}
