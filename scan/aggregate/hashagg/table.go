package hashagg

import (
	"context"
	"slices"

	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

const (
	// maxGroups keeps 32-bit tags from colliding often, on any budget.
	maxGroups = 1 << 24
	// A table that gets to trialGroups with no gain from its size is from then on
	// flushed at smallGroups, until its keys are seen to recur.
	trialGroups = 1 << 17
	smallGroups = 1 << 15
	// If none repeat, it looks them up only each so many times that it is filled, to see whether
	// they have begun to repeat.
	fillsPerTrial = 16
)

// Table is some groups and their states.
type Table[A Accumulator] struct {
	Accumulators []A

	aggregation *Aggregation[A]
	lease       spill.Lease
	index       *index
	encoder     keyEncoder
	byCodes     codeCache
	byNumbers   combinationCache

	deferred   deferredRows
	repeats    repeats
	sample     keySample
	emptySize  int64 // its size when it was last empty
	hasFilled  bool  // it has had to be flushed, and is likely to be again
	staysSmall bool  // see trialGroups
	vainFills  int   // how often in a row it was filled with almost no repeats

	packer spill.Packer
	packed []byte
	keys   []vector.Vector
	block  spill.Block
}

func newTable[A Accumulator](a *Aggregation[A]) *Table[A] {
	t := &Table[A]{aggregation: a, lease: spill.WorkLease(a.env.Budget, max(a.spec.Aggregations, 1))}
	t.keys = make([]vector.Vector, len(a.spec.KeyTypes))
	t.discard()
	return t
}

// Len returns the number of groups.
func (t *Table[A]) Len() int { return t.index.len() }

// Key returns one key column of the groups from up to to, lent until the next call for that column.
func (t *Table[A]) Key(column, from, to int) *vector.Vector {
	return decodeKey(t.aggregation.spec.KeyTypes[column], &t.index.keys[column], &t.keys[column], from, to)
}

// discard empties the table and gives up its memory.
func (t *Table[A]) discard() {
	a := t.aggregation
	if t.index != nil {
		t.index.release()
	}
	t.index, t.Accumulators = newIndex(a.spec.KeyTypes), a.spec.NewAccumulators()
	t.byCodes.forget()
	t.encoder, t.byNumbers, t.deferred = keyEncoder{}, combinationCache{}, deferredRows{}
	t.repeats, t.emptySize = repeats{}, 0
	t.lease.Release()
}

// reset empties the table, and keeps its memory if the lease allows.
func (t *Table[A]) reset(level int) {
	t.index.reset()
	t.resizeStates()
	t.byCodes.forget()
	t.byNumbers.forget()
	t.repeats, t.emptySize = repeats{}, t.size()
	if !t.lease.Cover(t.emptySize) {
		t.discard()
	}
	t.index.level, t.index.appendOnly = level, false
}

func (t *Table[A]) resizeStates() {
	for _, a := range t.Accumulators {
		a.Resize(t.Len())
	}
}

func (t *Table[A]) size() int64 {
	size := t.index.size() + t.encoder.size() + t.byCodes.size() + t.byNumbers.size() + t.deferred.size()
	for _, a := range t.Accumulators {
		size += a.Size()
	}
	return size
}

// hasRoom reports whether so many more groups and bytes may be added. Arrays double when
// they grow, so that is asked for beforehand.
func (t *Table[A]) hasRoom(groups, bytes int) bool {
	size := t.size()
	if t.index.wouldGrow(groups) {
		size *= 2
	}
	return t.lease.Cover(size+int64(bytes)) && t.Len()+groups <= maxGroups || t.Len() == 0
}

func (t *Table[A]) add(ctx context.Context, keys []*vector.Vector, rows int, update func(accumulators []A, groups []int32)) error {
	if err := t.makeRoom(ctx, rows); err != nil {
		return err
	}
	groups := t.find(keys, rows)
	update(t.Accumulators, groups)
	return nil
}

// makeRoom flushes the table, if that is needed or worthwhile before more rows are added.
func (t *Table[A]) makeRoom(ctx context.Context, rows int) error {
	limit := trialGroups
	if t.staysSmall {
		limit = smallGroups
	}
	fewRepeats, mayGrow := t.repeats.areFew(t.Len()), !t.repeats.suitSmallTable() || t.sample.recurs()
	if (mayGrow || t.Len()+rows <= limit) && !t.hasLargeGroups() && t.hasRoom(rows, 0) {
		return nil
	}
	err := t.flush(ctx, t.aggregation.flushed)
	if mayGrow { // yet it could not hold the keys, and so is judged anew
		t.sample = keySample{}
	} else if !t.staysSmall && t.Len() > smallGroups {
		t.staysSmall = true
		t.discard()
	}
	recurs := t.sample.recurs()
	t.hasFilled, t.vainFills = !recurs, t.vainFills+1
	if !fewRepeats || recurs {
		t.vainFills = 0
	}
	t.reset(0)
	t.index.appendOnly = t.staysSmall && t.vainFills%fillsPerTrial != 0 && !t.aggregation.spec.OneGroupPerKey
	return err
}

// hasLargeGroups reports whether groups keep so many rows that a flush would cost little more
// than copying them. It is better done now, while they are in the cache and the copies are small.
func (t *Table[A]) hasLargeGroups() bool {
	const rowsInCache, rowsPerGroup, bytesPerGroup = 64 << 10, 128, 1 << 10
	return t.aggregation.spec.KeepsRows && (t.repeats.rows > max(rowsInCache, rowsPerGroup*t.Len()) ||
		t.size()-t.emptySize > max(vector.BatchBytes, bytesPerGroup*int64(t.Len())))
}

// find returns the group of each row, lent until the next call.
func (t *Table[A]) find(keys []*vector.Vector, rows int) []int32 {
	var groups []int32
	earlier := t.Len()
	if len(keys) == 1 {
		// Caching a wide range of integers pays only if they repeat, and are not soon forgotten.
		recurring := earlier * vector.Bit(!t.repeats.areFew(earlier) && !t.hasFilled)
		groups = t.byCodes.find(keys[0], recurring, t.lookUp)
	} else {
		groups = t.byNumbers.find(keys, rows, t.lookUp)
	}
	t.repeats.add(groups, earlier, t.aggregation.rowTypes != nil)
	t.resizeStates()
	return groups
}

func (t *Table[A]) lookUp(keys []*vector.Vector, rows int) []int32 {
	return t.index.find(t.encoder.encode(keys), rows)
}

// flush deals copies of the groups into partitions, as many at a time as stay in the processor's cache.
// The deferred rows follow.
func (t *Table[A]) flush(ctx context.Context, into *partitions) error {
	for from := 0; from < t.Len(); from += smallGroups {
		if err := t.deal(ctx, into, t.index.byPartition(from, min(from+smallGroups, t.Len())), false, t.export); err != nil {
			return err
		}
	}
	return t.flushDeferred(ctx, into)
}

// exportFunc appends the columns of some groups, or of some deferred rows.
type exportFunc func(columns []*vector.Vector, groups []int32) []*vector.Vector

// deal stores the groups of each partition, or its deferred rows, in blocks of at most a batch.
func (t *Table[A]) deal(ctx context.Context, into *partitions, byPartition [partitionCount][]int32, isRows bool, export exportFunc) error {
	var columns []*vector.Vector
	for partition, groups := range byPartition {
		for len(groups) > 0 {
			if err := t.aggregation.env.Budget.Yield(ctx); err != nil {
				return err
			}
			rows := min(len(groups), t.aggregation.BatchRows())
			columns = export(columns[:0], groups[:rows])
			if fitting := rowsInBatch(columns, rows); fitting < rows {
				rows = fitting
				columns = export(columns[:0], groups[:rows])
			}
			if partition == 0 && t.index.level == 0 && !t.aggregation.spec.KeepsRows {
				t.sample.add(t.index.hash(columns, rows))
			}
			b, err := t.store(into.store, columns, rows)
			if err != nil {
				return err
			}
			b.isRows = isRows
			into.add(partition, b)
			groups = groups[rows:]
		}
	}
	return nil
}

func (t *Table[A]) export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	columns = t.index.export(columns, groups)
	for _, a := range t.Accumulators {
		columns = a.Export(columns, groups)
	}
	return columns
}

// rowsInBatch returns how many of the exported rows fit in the bytes of a batch.
func rowsInBatch(columns []*vector.Vector, rows int) int {
	filled := slices.DeleteFunc(slices.Clone(columns), func(v *vector.Vector) bool { return v.Len == 0 })
	return vector.RowsWithin(filled, 0, rows, vector.BatchBytes)
}

func (t *Table[A]) store(store *spill.Store, columns []*vector.Vector, rows int) (block, error) {
	packed := t.packer.Pack(t.packed[:0], columns...)
	if cap(packed) <= 2*vector.BatchBytes {
		t.packed = packed
	}
	chunk, err := store.Put(packed)
	b := block{chunk: chunk, rows: rows}
	if rows == 1 {
		b.soleHash = t.index.hash(columns, 1)[0]
	}
	return b, err
}
