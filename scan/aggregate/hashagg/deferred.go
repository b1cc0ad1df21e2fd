package hashagg

import (
	"context"

	"prunefs/scan/vector"
)

// A state can be many times as large as a row: that of a correlation has 21 words, for rows of two. Where keys are
// many, it costs less to deal the rows into the partitions as they are, and to give them states only in the second
// phase, whose tables fit in the processor's cache. Such rows are deferred. The keys that a table met first,
// which include the commonest, still have their rows added at once.

const (
	// firstGroups is how many groups a table has before it defers the rows of other keys.
	firstGroups = 3 * hotGroups
	// The commonest keys may change, so a table starts again after it has flushed deferred rows so many times.
	flushesPerStart = 32
)

// Deferrable describes rows that may be added to their groups late, and in any order.
type Deferrable[A Accumulator] struct {
	ArgumentTypes []*vector.Type // each of a fixed size
	StateBytes    int            // of one group
	// Update adds each row of the arguments to its group.
	Update func(accumulators []A, groups []int32, arguments []*vector.Vector)
}

// rowBytes returns about what a deferred row of so many columns takes.
func rowBytes(columns int) int { return 8 * columns }

// deferredRows is the rows that a table has deferred, and not yet flushed.
type deferredRows struct {
	keys      *index // nil until there is a row
	arguments []*vector.Builder
	flushes   int

	known  []int32
	hashes []uint64
	picked gatherer
}

func (d *deferredRows) size() (size int64) {
	if d.keys != nil {
		size = d.keys.size()
	}
	for _, b := range d.arguments {
		size += b.Size()
	}
	return size
}

// AddRows is Add for an aggregation that has Spec.Deferrable.
func (w *Writer[A]) AddRows(ctx context.Context, keys, arguments []*vector.Vector, rows int) error {
	a := w.aggregation
	t := a.take(w.last)
	defer a.giveBack(t)
	w.last = t
	if t.defers() && t.hasRoom(rows, 0) {
		return t.addOrDefer(ctx, keys, arguments, rows)
	}
	return t.add(ctx, keys, rows, func(accumulators []A, groups []int32) {
		a.spec.Deferrable.Update(accumulators, groups, arguments)
	})
}

// defers reports whether the rows of new keys should be deferred. A table takes memory for each key once, and
// deferring takes some for every row. So in a long scan it ends when the rows outweigh the states by too much.
func (t *Table[A]) defers() bool {
	const (
		slowTable = 36 << 20 // the bytes from which on nearly every row misses the processor's cache
		// Where most rows have common keys, few are deferred. That pays sooner, if a state fills a line of the cache.
		slowSkewedTable, lineBytes = 3 << 19, 64
	)
	a := t.aggregation
	if a.rowTypes == nil || t.Len() < firstGroups || t.Len() > smallGroups || t.repeats.areMany(t.Len()) {
		return false
	}
	seen := max(t.Len(), t.sample.keys())
	keys := max(seen, t.repeats.keys())
	if t.sample.recurs() { // as it does when half of the keys have been seen
		keys = 2 * seen
	}
	stateBytes := a.spec.Deferrable.StateBytes
	spent, saved := t.sample.deferred*rowBytes(len(a.rowTypes)), seen*stateBytes
	// Stopping halfway costs as much as both ways together, so a smaller table is reason enough to go on.
	if keys*stateBytes >= slowTable || spent > 0 && keys*stateBytes >= slowTable*2/3 {
		return spent < 8*saved || t.sample.isFull()
	}
	return t.repeats.areSkewed() && stateBytes >= lineBytes && keys*stateBytes >= slowSkewedTable && spent < saved
}

// addOrDefer adds the rows whose key is in the table, and defers the others.
func (t *Table[A]) addOrDefer(ctx context.Context, keys, arguments []*vector.Vector, rows int) error {
	a, d := t.aggregation, &t.deferred
	if d.keys == nil {
		t.index.favourEarlyGroups()
		d.keys = newIndex(a.spec.KeyTypes)
		d.keys.appendOnly = true
		for _, argument := range a.spec.Deferrable.ArgumentTypes {
			d.arguments = append(d.arguments, vector.NewBuilder(argument))
		}
	}
	encoded := t.encoder.encode(keys)
	hashes := t.index.hash(encoded, rows)
	d.known = t.index.splitOff(d.keys, encoded, hashes, d.known)
	for i, column := range d.picked.gather(arguments, d.keys.added) {
		d.arguments[i].Append(column)
	}
	if len(d.known) > 0 {
		d.hashes = vector.Pick(d.hashes, hashes, d.known)
		groups := t.index.findHashed(d.picked.gather(encoded, d.known), d.hashes)
		t.resizeStates()
		a.spec.Deferrable.Update(t.Accumulators, groups, d.picked.gather(arguments, d.known))
	}
	if d.keys.len()+vector.BatchRows <= smallGroups {
		return nil
	}
	if d.flushes++; d.flushes%flushesPerStart != 0 {
		return t.flushDeferred(ctx, a.flushed)
	}
	defer t.reset(0)
	return t.flush(ctx, a.flushed)
}

// flushDeferred moves the deferred rows into partitions.
func (t *Table[A]) flushDeferred(ctx context.Context, into *partitions) error {
	d := &t.deferred
	if d.keys == nil {
		return nil
	}
	var arguments []*vector.Vector
	for _, b := range d.arguments {
		arguments = append(arguments, b.Vector())
	}
	err := t.deal(ctx, into, d.keys.byPartition(0, d.keys.len()), true, func(columns []*vector.Vector, rows []int32) []*vector.Vector {
		return append(d.keys.export(columns, rows), d.picked.gather(arguments, rows)...)
	})
	t.sample.deferred += d.keys.len()
	d.keys.reset()
	for _, b := range d.arguments {
		b.Reset()
	}
	return err
}
