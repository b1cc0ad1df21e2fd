// Package hashagg is a parallel hash aggregation that spills. It knows how to bring the rows
// of a key together; what is kept for each key is up to its Accumulators.
//
// In the first phase each thread adds rows to a hash table of its own. A table that is full,
// or finished, is flushed: its groups are dealt into partitions by some bits of their hashes,
// and stored in memory or on disk. All the states of one key so end up in one partition. In the
// second phase, any thread merges any partition in a table that is small enough to be fast.
// A partition that does not fit is dealt out again, by the next bits.
//
// If keys hardly repeat, the first phase stops looking them up, and only deals the rows out. Its
// tables also stay small if keys are sorted, and grow again if they recur (repeats.go). If keys are many and
// states are large, the rows of all but the commonest keys wait for the second phase (deferred.go).
//
// Which states are merged, and in what order, depends on threads and memory. Accumulators
// must give the same result regardless.
package hashagg

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"prunefs/scan"
	"prunefs/scan/order/runs"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

// Accumulator holds a state for each group of a table. Groups are numbered from zero.
type Accumulator interface {
	// Resize adds empty groups up to the given number, or drops all if that is zero.
	Resize(groups int)
	// Export appends columns that hold the states of some groups, lent until the next call.
	// Their types never vary. If all those states are empty, the columns may have no rows.
	Export(columns []*vector.Vector, groups []int32) []*vector.Vector
	// Merge adds each exported row to its group. It takes its own columns from the front,
	// and returns the rest.
	Merge(groups []int32, columns []*vector.Vector) []*vector.Vector
	// Size returns the bytes that it holds.
	Size() int64
}

// Spiller is an Accumulator that can finish a group which is larger than memory.
type Spiller interface {
	// Spill moves what it holds out of memory. Export is not called again before Resize(0),
	// and what was saved can be loaded until then.
	Spill(save func(data []byte) (Saved, error)) error
}

// Saved loads spilled bytes, which are lent until the next load.
type Saved func() ([]byte, error)

// Spec describes an aggregation.
type Spec[A Accumulator] struct {
	KeyTypes        []*vector.Type // each must pass sortkey.Supports
	NewAccumulators func() []A
	// Aggregations is how many are filled at once and share a thread's memory, with this one.
	Aggregations int
	// Unbounded is set if one group's state can grow with its rows. It names that state, for
	// the error when it outgrows memory.
	Unbounded string
	// KeepsRows is set if states keep something of every row, so that a large table saves nothing.
	KeepsRows bool
	// OneGroupPerKey is set if a state must have all of its key's rows that reach its table. Keys are
	// then looked up even if they hardly repeat.
	OneGroupPerKey bool
	// Deferrable, if it is set, allows Writer.AddRows.
	Deferrable *Deferrable[A]
}

// Aggregation is one execution of a Spec. Rows are added through Writers, then Finish gives
// the partitions, and Merge the groups of each. It must be closed.
type Aggregation[A Accumulator] struct {
	spec       Spec[A]
	env        *scan.Env
	blockTypes []*vector.Type // the encoded keys, then the exported states
	rowTypes   []*vector.Type // the encoded keys, then the arguments; nil if no row is worth deferring
	keyWidth   int            // how many of those are keys
	flushed    *partitions

	mu       sync.Mutex
	idle     []*Table[A]
	closed   bool
	unmerged atomic.Int64 // partitions
}

// New returns an aggregation of no rows.
func New[A Accumulator](env *scan.Env, spec Spec[A]) *Aggregation[A] {
	a := &Aggregation[A]{spec: spec, env: env, flushed: newPartitions(env)}
	columns := newIndex(spec.KeyTypes).export(nil, nil)
	a.keyWidth = len(columns)
	for _, accumulator := range spec.NewAccumulators() {
		columns = accumulator.Export(columns, nil)
	}
	for _, column := range columns {
		a.blockTypes = append(a.blockTypes, column.Type)
	}
	if d := spec.Deferrable; d != nil && d.StateBytes >= 2*rowBytes(a.keyWidth+len(d.ArgumentTypes)) {
		a.rowTypes = slices.Concat(a.blockTypes[:a.keyWidth], d.ArgumentTypes)
	}
	return a
}

// BatchRows returns how many groups to add or read at a time, so that their states take
// no more memory than a batch.
func (a *Aggregation[A]) BatchRows() int {
	return min(vector.BatchBytes/(vector.ValueBytes*len(a.blockTypes)+1)+1, vector.BatchRows)
}

// take returns a table that nobody is using: the preferred one if it can.
func (a *Aggregation[A]) take(preferred *Table[A]) *Table[A] {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.idle) == 0 {
		return newTable(a)
	}
	at := max(slices.Index(a.idle, preferred), 0)
	t := a.idle[at]
	a.idle = slices.Delete(a.idle, at, at+1)
	return t
}

func (a *Aggregation[A]) giveBack(t *Table[A]) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		t.lease.Release()
	} else {
		a.idle = append(a.idle, t)
	}
}

// Writer adds the rows of one goroutine. It borrows a table only for the length of a call,
// which must be made on a thread of the budget, so there are seldom more tables than threads.
type Writer[A Accumulator] struct {
	aggregation *Aggregation[A]
	last        *Table[A] // likeliest to be in this processor's cache
}

// NewWriter returns a Writer, which holds nothing and needs no closing.
func (a *Aggregation[A]) NewWriter() *Writer[A] { return &Writer[A]{aggregation: a} }

// Add finds or makes the group of each row of keys, and lets update add to their states.
func (w *Writer[A]) Add(ctx context.Context, keys []*vector.Vector, rows int, update func(accumulators []A, groups []int32)) error {
	t := w.aggregation.take(w.last)
	defer w.aggregation.giveBack(t)
	w.last = t
	return t.add(ctx, keys, rows, update)
}

// Finish ends the first phase. Every key is in exactly one of the partitions.
func (a *Aggregation[A]) Finish(ctx context.Context) ([]Partition, error) {
	b, tables := a.env.Budget, a.idle
	err := parallel.Each(ctx, len(tables), b.Threads, func(ctx context.Context, i int) error {
		return b.Work(ctx, func() error {
			defer tables[i].discard()
			return tables[i].flush(ctx, a.flushed)
		})
	})
	partitions := a.flushed.joinSmall()
	a.unmerged.Store(int64(len(partitions)))
	return partitions, err
}

// Merge lends visit the finished groups of a partition, in one or more tables. It takes its
// own thread. Partitions can be merged in parallel, but each only once, since that frees it.
func (a *Aggregation[A]) Merge(ctx context.Context, p Partition, visit func(*Table[A]) error) error {
	defer func() {
		if a.unmerged.Add(-1) == 0 {
			a.Close()
		}
	}()
	return runs.Work(ctx, a.env.Budget, p.largestBlock()+vector.BatchBytes, func() error {
		t := a.take(nil)
		defer a.giveBack(t)
		return t.merge(ctx, p, 1, visit)
	})
}

// Close frees the groups. It may be called again.
func (a *Aggregation[A]) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, t := range a.idle {
		t.lease.Release()
	}
	a.idle, a.closed = nil, true
	a.flushed.close()
}
