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
	// that needs several passes have more rows, to keep its fences few.
	blockRows      = 256
	largeBlockRows = 1024
	blockBytes     = 48 << 10 // unless the block is one row

	// maxRuns is the most that are merged at once.
	maxRuns = 128
	// maxFenceBytes is the longest fence that a read can start at. A longer one is clipped
	// a byte past that, which still tells on which side of any shorter fence it is.
	maxFenceBytes = 1 << 10
	// leastShared is the shortest start of a block's keys that is worth storing only once.
	leastShared = 12
)

// Set collects sorted runs and then serves their rows in order.
type Set struct {
	env   *scan.Env
	types []*vector.Type // the key, then the columns

	adding sync.Mutex
	store  *spill.Store
	runs   []*run

	fences  []fence
	mergers budget.Pool[merger] // for Read
}

// Place orders rows of equal keys that are in different runs.
type Place struct{ Part, Piece int }

// Compare returns -1, 0 or 1 as p is before, at or after q.
func (p Place) Compare(q Place) int {
	return cmp.Or(cmp.Compare(p.Part, q.Part), cmp.Compare(p.Piece, q.Piece))
}

type run struct {
	place      Place
	blocks     []block
	rows       int64
	largestRow int64 // in bytes, among those that fill a block alone
}

type block struct {
	fenceKey   string
	shared     int // so many bytes of the fence begin every key, and are left out of the chunk
	chunk      spill.Chunk
	rowsBefore int64 // the rows of the run before this block
}

// fence is the place just before a block.
type fence struct {
	run, block int32
	maxRank    int64 // no more rows than this come before it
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
	Keys *sortkey.List
	// Pick appends the columns of some rows, lent until the next call.
	Pick func(columns []*vector.Vector, rows []int32) []*vector.Vector
}

// Add stores the given rows, which are in key order, as a run. Threads may add at once.
func (s *Set) Add(ctx context.Context, place Place, rows Rows, order []int32) error {
	if len(order) == 0 {
		return nil
	}
	w := newWriter(s.store, place)
	columns := []*vector.Vector{new(vector.Vector)}
	for picked := range slices.Chunk(order, s.nextBlockRows()) {
		if err := s.env.Budget.Yield(ctx); err != nil {
			return err
		}
		rows.Keys.Pick(columns[0].Reset(vector.BinaryType, len(picked)).Strings, picked)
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

func (s *Set) nextBlockRows() int {
	s.adding.Lock()
	defer s.adding.Unlock()
	if len(s.runs) > maxRuns {
		return largeBlockRows
	}
	return blockRows
}

// Finish readies the set for reading, after the last Add.
func (s *Set) Finish(ctx context.Context) error {
	slices.SortFunc(s.runs, func(a, b *run) int { return a.place.Compare(b.place) })
	for groups := s.planMerges(); len(groups) > 1; groups = s.planMerges() {
		if err := s.mergeGroups(ctx, groups); err != nil {
			return err
		}
	}
	return s.env.Budget.Work(ctx, func() error {
		s.sortFences()
		return nil
	})
}

// cursorBytes returns the memory for merging a run: a block packed and unpacked, or two.
func (s *Set) cursorBytes(r *run) int64 {
	const vectorBytes = 256
	return 2*max(blockBytes, r.largestRow) + vectorBytes*int64(len(s.types))
}

// planMerges cuts the runs into groups that one thread has the memory to merge.
func (s *Set) planMerges() (groups [][]*run) {
	b := s.env.Budget
	limit := max(b.Scans.Size()/int64(2*b.Threads), 1<<20)
	from, size := 0, int64(0)
	for i, r := range s.runs {
		size += s.cursorBytes(r)
		if width := i - from; width == maxRuns || width >= 2 && size > limit {
			groups = append(groups, s.runs[from:i])
			from, size = i, s.cursorBytes(r)
		}
	}
	return append(groups, s.runs[from:])
}

// mergeGroups replaces each group of runs by one, in a new store.
func (s *Set) mergeGroups(ctx context.Context, groups [][]*run) error {
	store := s.newStore()
	merged := make([]*run, len(groups))
	err := parallel.Each(ctx, len(groups), s.env.Budget.Threads, func(ctx context.Context, i int) error {
		return s.work(ctx, groups[i], func() (err error) {
			merged[i], err = s.mergeInto(ctx, store, groups[i])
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
	var rows int64
	m := new(merger)
	m.reset(s)
	for _, r := range inputs {
		rows += r.rows
		if _, err := m.open(r, 0); err != nil {
			return nil, err
		}
	}
	w := newWriter(store, inputs[0].place)
	if err := m.merge(ctx, span{rows: rows, batchRows: largeBlockRows}, w.write); err != nil {
		return nil, err
	}
	return w.run, w.flush()
}

// work takes the memory for merging the inputs, and a thread.
func (s *Set) work(ctx context.Context, inputs []*run, merge func() error) error {
	var rows, memory int64
	for _, r := range inputs {
		rows, memory = rows+r.rows, memory+s.cursorBytes(r)
	}
	// A batch is held twice: in the blocks that it came from, and gathered.
	return Work(ctx, s.env.Budget, memory+2*min(rows*blockBytes, vector.BatchBytes), merge)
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
		s.fences[i].maxRank = rows
		rows += s.runs[f.run].blockRows(int(f.block))
	}
	s.fences = slices.DeleteFunc(s.fences, func(f fence) bool { return len(s.keyOf(f)) > maxFenceBytes })
}

func (s *Set) keyOf(f fence) string { return s.runs[f.run].blocks[f.block].fenceKey }

func (r *run) blockRows(i int) int64 {
	if i+1 < len(r.blocks) {
		return r.blocks[i+1].rowsBefore - r.blocks[i].rowsBefore
	}
	return r.rows - r.blocks[i].rowsBefore
}
