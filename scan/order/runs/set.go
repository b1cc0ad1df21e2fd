// Package runs is an external merge sort whose result can be read from any rank.
//
// Threads sort what fits in their buffers and add it to a Set as runs. A run is a
// list of small blocks in a spill.Store. Only their fences stay in memory: for each
// block, a key that sorts between it and the one before. Rows are ordered by key, then
// by their run's Place, then by position in the run, so the result does not depend on
// where runs were cut.
//
// The merged rows are never stored. To read from some rank, the sorted fences give
// a place in every run that is a little before it, and the runs are merged from
// there. Any number of threads can do that at once, each for its own ranks.
package runs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/parallel"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

const (
	// A read wastes half a block of each run, so blocks are small. Those of a sort
	// that needs several passes are larger, to keep its fences few.
	blockRows       = 256
	mergedBlockRows = 1024
	blockBytes      = 48 << 10
	// cursorBytes is the memory for merging one run: a block, packed and unpacked.
	cursorBytes = 2 * blockBytes
	mostRuns    = 128
)

// Set collects sorted runs and then serves their rows in order.
type Set struct {
	env   *scan.Env
	types []*vector.Type // the key, then the columns

	adding sync.Mutex
	store  *spill.Store
	runs   []*run

	fences []fence
}

// Place orders rows of equal keys that are in different runs.
type Place struct{ Part, Piece int }

// Compare returns -1, 0 or 1 as p is before, at or after q.
func (p Place) Compare(q Place) int {
	return cmp.Or(cmp.Compare(p.Part, q.Part), cmp.Compare(p.Piece, q.Piece))
}

type run struct {
	place    Place
	blocks   []block
	rows     int64
	rowBytes int64 // unpacked, on average
}

type block struct {
	fenceKey string
	chunk    spill.Chunk
	rowsTo   int64 // the rows of the run before this block
}

// fence is the place just before a block.
type fence struct {
	run, block int32
	rankLimit  int64 // no more rows than this come before it
}

// NewSet returns an empty set for rows of the given types. It must be closed.
func NewSet(env *scan.Env, types []*vector.Type) *Set {
	s := &Set{env: env, types: append([]*vector.Type{vector.BinaryType}, types...)}
	s.store = s.newStore()
	return s
}

func (s *Set) newStore() *spill.Store { return spill.NewStore(s.env.Budget, s.env.SpillDir) }

// Close frees the rows. It must not be called during Finish.
func (s *Set) Close() { s.store.Close() }

// Rows returns the number of rows.
func (s *Set) Rows() (rows int64) {
	for _, r := range s.runs {
		rows += r.rows
	}
	return rows
}

// Rows are unsorted rows in memory.
type Rows struct {
	Keys  *sortkey.List
	Bytes int64 // about how much memory their columns take when flat
	// Pick appends the columns of some rows, lent until the next call.
	Pick func(columns []*vector.Vector, rows []int32) []*vector.Vector
}

// Add stores the given rows, which are in key order, as a run. Threads may add at once.
func (s *Set) Add(place Place, rows Rows, order []int32) error {
	if len(order) == 0 {
		return nil
	}
	w := newWriter(s.store, place, (rows.Keys.Size()+rows.Bytes)/int64(rows.Keys.Len()), s.nextBlockRows())
	columns := []*vector.Vector{new(vector.Vector)}
	for picked := range slices.Chunk(order, w.blockRows) {
		keys := columns[0].Reset(vector.BinaryType, len(picked))
		for i, row := range picked {
			keys.Strings[i] = rows.Keys.At(row)
		}
		columns = rows.Pick(columns[:1], picked)
		if err := w.write(&vector.Batch{Rows: len(picked), Columns: columns}); err != nil {
			return err
		}
	}
	if err := w.flush(); err != nil {
		return err
	}
	s.adding.Lock()
	defer s.adding.Unlock()
	s.runs = append(s.runs, w.run)
	return nil
}

func (s *Set) nextBlockRows() int64 {
	s.adding.Lock()
	defer s.adding.Unlock()
	if len(s.runs) > mostRuns {
		return mergedBlockRows
	}
	return blockRows
}

// Finish readies the set for reading, after the last Add.
func (s *Set) Finish(ctx context.Context) error {
	slices.SortFunc(s.runs, func(a, b *run) int { return a.place.Compare(b.place) })
	b := s.env.Budget
	fanIn := int(min(max(b.Scans.Size()/int64(2*b.Threads)/cursorBytes, 8), mostRuns))
	for len(s.runs) > fanIn {
		if err := s.mergeNeighbours(ctx, fanIn/2); err != nil {
			return err
		}
	}
	return b.Work(ctx, func() error {
		s.sortFences()
		return nil
	})
}

// mergeNeighbours replaces every width runs by one, in a new store.
func (s *Set) mergeNeighbours(ctx context.Context, width int) error {
	store := s.newStore()
	merged := make([]*run, (len(s.runs)+width-1)/width)
	err := parallel.Each(ctx, len(merged), s.env.Budget.Threads, func(ctx context.Context, i int) error {
		inputs := s.runs[i*width : min((i+1)*width, len(s.runs))]
		return s.work(ctx, inputs, func() (err error) {
			merged[i], err = s.mergeInto(ctx, store, inputs)
			return err
		})
	})
	if err != nil {
		store.Close()
		return err
	}
	s.store.Close()
	s.store, s.runs = store, merged
	return nil
}

func (s *Set) mergeInto(ctx context.Context, store *spill.Store, inputs []*run) (*run, error) {
	var rows, bytes int64
	m := s.newMerger()
	for _, r := range inputs {
		rows, bytes = rows+r.rows, bytes+r.rows*r.rowBytes
		if _, err := m.open(r, 0); err != nil {
			return nil, err
		}
	}
	w := newWriter(store, inputs[0].place, bytes/rows, mergedBlockRows)
	if err := m.merge(ctx, span{rows: rows, batchRows: w.blockRows}, w.write); err != nil {
		return nil, err
	}
	return w.run, w.flush()
}

// work takes the memory for merging the inputs, and a thread.
func (s *Set) work(ctx context.Context, inputs []*run, merge func() error) error {
	var rowBytes int64
	for _, r := range inputs {
		rowBytes = max(rowBytes, r.rowBytes)
	}
	return Work(ctx, s.env.Budget, int64(len(inputs))*cursorBytes+rowBytes*vector.BatchRows, merge)
}

// Work runs compute as a part must: with its memory reserved first, then a thread.
func Work(ctx context.Context, b *budget.Budget, memory int64, compute func() error) error {
	release, err := b.Scans.Reserve(ctx, memory)
	if err != nil {
		return err
	}
	defer release()
	return b.Work(ctx, compute)
}

func (s *Set) sortFences() {
	for i, r := range s.runs {
		for j := range r.blocks {
			s.fences = append(s.fences, fence{run: int32(i), block: int32(j)})
		}
	}
	slices.SortFunc(s.fences, func(a, b fence) int {
		return cmp.Or(strings.Compare(s.keyOf(a), s.keyOf(b)), int(a.run-b.run), int(a.block-b.block))
	})
	// A row before a fence is in a block whose own fence is before it.
	var rows int64
	for i, f := range s.fences {
		s.fences[i].rankLimit = rows
		rows += s.runs[f.run].blockRows(int(f.block))
	}
}

func (s *Set) keyOf(f fence) string { return s.runs[f.run].blocks[f.block].fenceKey }

func (r *run) blockRows(i int) int64 {
	if i+1 < len(r.blocks) {
		return r.blocks[i+1].rowsTo - r.blocks[i].rowsTo
	}
	return r.rows - r.blocks[i].rowsTo
}
