package order

import (
	"context"
	"math"

	"prunefs/scan/expr"
	"prunefs/scan/order/runs"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// runRows is the most rows in a run: moving rows about in more would miss the
// processor's cache at every step.
const runRows = 128 * vector.BatchRows

// buffer collects rows of one part, and sorts them into runs.
type buffer struct {
	sorting *sorting
	place   runs.Place
	lease   spill.Lease
	keys    *sortkey.List
	columns []*column
	// filled is the vector.Size of the rows, and fitting what that was before they last outgrew the lease.
	// Later runs end there, since starting afresh each time makes garbage faster than a small heap is collected.
	filled, fitting int

	encoder            sortkey.Encoder
	sorter             sortkey.Sorter
	joiner             rowJoiner
	keyColumns, stored []*vector.Vector

	filter   cutoffFilter
	untested int // how many batches are still to be added whole, since the cutoff dropped nothing of the last
	kept     []int32
	gathered []*vector.Vector // for each column of a batch
}

func newBuffer(s *sorting) *buffer {
	b := &buffer{sorting: s, lease: spill.WorkLease(s.run.Env.Budget, 1), fitting: math.MaxInt}
	b.encoder.Descending = s.descending
	fields := s.rows.Fields()
	for i, position := range s.keys {
		b.filter.keys = append(b.filter.keys, Key{&expr.Column{Index: position, Field: fields[position]}, s.descending[i]})
	}
	for range fields {
		b.gathered = append(b.gathered, new(vector.Vector))
	}
	b.discard()
	return b
}

// discard lets go of the buffer's rows and memory.
func (b *buffer) discard() {
	b.keys, b.sorter, b.columns = new(sortkey.List), sortkey.Sorter{}, nil
	for _, t := range b.sorting.storedTypes() {
		b.columns = append(b.columns, &column{entries: vector.NewBuilder(t)})
	}
	b.lease.Release()
}

// add copies the rows that may be wanted, and makes a run if the buffer is then full.
func (b *buffer) add(ctx context.Context, batch *vector.Batch) error {
	if err := vector.CheckRowSize(batch.Columns...); err != nil {
		return err
	}
	s, added := b.sorting, 0
	if cutoff := s.top.cutoff(); cutoff == nil || b.untested > 0 {
		added, b.untested = batch.Size(), max(b.untested-1, 0)
		b.encoder.AppendTo(b.keys, b.keysAmong(batch.Columns), batch.Rows)
		b.appendColumns(batch.Columns, batch.Rows)
	} else if err := b.addBefore(cutoff, batch); err != nil {
		return err
	}
	size := b.keys.Size()
	for _, column := range b.columns {
		size += column.size()
	}
	if !b.lease.Cover(size) {
		b.fitting = b.filled
		defer b.discard()
		return b.flush(ctx)
	}
	if b.filled += added; b.filled+added > b.fitting && !b.lease.Cover(2*size) {
		b.fitting = max(b.fitting, b.filled)
		return b.flush(ctx)
	}
	if rows := int64(b.keys.Len()); rows >= runRows || s.top != nil && rows >= 2*s.wanted {
		return b.flush(ctx)
	}
	return nil
}

// addBefore copies the rows that the cutoff does not precede.
func (b *buffer) addBefore(cutoff *rowKey, batch *vector.Batch) error {
	rows, err := b.filter.apply(batch, cutoff)
	if err != nil || len(rows) == 0 {
		return err
	}
	for _, position := range b.sorting.keys {
		b.gathered[position].Gather(batch.Columns[position], rows)
	}
	b.kept = b.kept[:0]
	for i, key := range b.encoder.Encode(b.keysAmong(b.gathered), len(rows)) {
		if !cutoff.precedes(key, b.place.Part) {
			b.keys.Append(key)
			b.kept = append(b.kept, rows[i])
		}
	}
	if len(b.kept) == batch.Rows { // as when the latest rows of a table in order of time are wanted
		b.untested = 7
	}
	for _, i := range b.sorting.stored {
		b.gathered[i].Gather(batch.Columns[i], b.kept)
	}
	b.appendColumns(b.gathered, len(b.kept))
	return nil
}

func (b *buffer) keysAmong(columns []*vector.Vector) []*vector.Vector {
	b.keyColumns = vector.Pick(b.keyColumns, columns, b.sorting.keys)
	return b.keyColumns
}

func (b *buffer) appendColumns(columns []*vector.Vector, rows int) {
	b.stored = vector.Pick(b.stored, columns, b.sorting.stored)
	if b.sorting.byRow {
		b.columns[0].append(b.joiner.join(b.stored, rows))
		return
	}
	for i, column := range b.columns {
		column.append(b.stored[i])
	}
}

// flush sorts the rows into a run, and keeps the buffer's memory.
func (b *buffer) flush(ctx context.Context) error {
	s := b.sorting
	b.sorter.Yield = func() { _ = s.run.Env.Budget.Yield(ctx) } // Add reports a cancellation
	order := b.sorter.Sort(b.keys)
	s.top.offer(b.place.Part, b.keys, order)
	order = order[:min(int64(len(order)), s.wanted)]
	err := s.set.Add(ctx, b.place, runs.Rows{Keys: b.keys, Pick: b.pick}, order)
	b.place.Piece, b.filled = b.place.Piece+1, 0
	b.keys.Reset()
	for _, column := range b.columns {
		column.reset()
	}
	return err
}

func (b *buffer) pick(columns []*vector.Vector, rows []int32) []*vector.Vector {
	for _, column := range b.columns {
		columns = append(columns, column.picked.Gather(column.rows(), rows))
	}
	return columns
}
