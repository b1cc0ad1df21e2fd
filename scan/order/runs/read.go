package runs

import (
	"context"
	"sort"

	"prunefs/scan/vector"
)

// Read lends emit the given number of rows from a rank on, in batches of flat vectors: the keys,
// then the columns. Where they are cut depends on the rows alone. It takes its own memory and thread.
func (s *Set) Read(ctx context.Context, rank, rows int64, emit func(*vector.Batch) error) error {
	if rows == 0 {
		return nil
	}
	return s.work(ctx, s.runs, func() error {
		start := s.fences[sort.Search(len(s.fences), func(i int) bool { return s.fences[i].maxRank > rank })-1]
		m := s.mergers.TakeOrNew()
		m.reset(s)
		want := span{skip: rank, rows: rows, batchRows: vector.BatchRows}
		for i := range s.runs {
			passed, err := s.seek(m, int32(i), start)
			if err != nil {
				return err
			}
			want.skip -= passed
		}
		if err := m.merge(ctx, want, emit); err != nil {
			return err // it may have a block that never loaded
		}
		s.mergers.Put(m)
		return nil
	})
}

// ReadCosts returns the stored size of an average row, and how many rows repay the start of a Read,
// which loads a block of every run. The set must have rows.
func (s *Set) ReadCosts() (rowBytes, leastRows int64) {
	const blocksPerRun = 4
	var bytes, blocks int64
	for _, r := range s.runs {
		blocks += int64(len(r.blocks))
		for i, b := range r.blocks {
			bytes += int64(b.chunk.Size()) + int64(b.shared)*r.blockRows(i)
		}
	}
	rows := s.Rows()
	return bytes/rows + 1, blocksPerRun * int64(len(s.runs)) * rows / blocks
}

// seek opens a run at its first row that is not before a fence, and returns how
// many rows are.
func (s *Set) seek(m *merger, index int32, start fence) (passed int64, err error) {
	r, startKey := s.runs[index], s.keyOf(start)
	if index == start.run {
		_, err := m.open(r, int(start.block))
		return r.blocks[start.block].rowsBefore, err
	}
	after := func(key string) bool { return key > startKey || key == startKey && index > start.run }
	at := max(sort.Search(len(r.blocks), func(i int) bool { return after(r.blocks[i].fenceKey) })-1, 0)
	c, err := m.open(r, at)
	if err != nil {
		return 0, err
	}
	c.row = sort.Search(len(c.keys), func(i int) bool { return after(c.keys[i]) })
	passed = r.blocks[at].rowsBefore + int64(c.row)
	return passed, m.leaveBlock(c)
}
