package order

import (
	"context"
	"slices"
	"sync"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order/runs"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// sorting is one execution of a sort.
type sorting struct {
	layout
	run           *scan.Run
	wanted        int64    // no run needs more rows than this
	top           *topKeys // nil unless there is a limit
	useStatistics bool
	set           *runs.Set

	mu   sync.Mutex
	idle []*buffer
}

// sort reads the input into a set that is ready to be read, and must be closed.
func (s sorted) sort(ctx context.Context, run *scan.Run) (*sorting, error) {
	s = s.overUnordered()
	input, err := s.filterByCutoff(ctx, run)
	if err != nil {
		return nil, err
	}
	s.input = input
	job := s.start(run)
	err = job.readAll(ctx)
	if err == nil {
		err = job.set.Finish(ctx)
	}
	if err != nil {
		job.set.Close()
		return nil, err
	}
	return job, nil
}

// overUnordered spares the input any sort of its own, by breaking ties as that would have.
func (s sorted) overUnordered() sorted {
	input, sortColumns := scan.Unordered(s.input)
	columns := scan.ColumnsOf(input.Fields())
	s.input, s.keys = input, slices.Clone(s.keys)
	for _, column := range vector.Pick(nil, columns, sortColumns) {
		if !slices.ContainsFunc(s.keys, func(key Key) bool { return expr.Equal(key.Expr, column) }) {
			s.keys = append(s.keys, Key{Expr: column})
		}
	}
	return s
}

func (s sorted) start(run *scan.Run) *sorting {
	job := &sorting{layout: s.layOut(), run: run, wanted: s.end, useStatistics: s.useStatistics}
	job.set = runs.NewSet(run.Env, job.storedTypes())
	if s.end <= maxTopRows {
		job.top = newTopKeys(int(s.end))
	}
	return job
}

func (s *sorting) readAll(ctx context.Context) error {
	defer func() {
		for _, b := range s.idle {
			b.lease.Release()
		}
		s.idle = nil
	}()
	if s.top != nil && s.useStatistics {
		return s.readBestFirst(ctx)
	}
	return runs.EachPart(ctx, s.run.Env, runs.Number(scan.Balanced(ctx, s.run, s.rows, nil)), s.readPart)
}

// readPart makes one or more runs of a part. It takes a buffer only once it has rows, so the
// many parts that may be waiting for a network hold none.
func (s *sorting) readPart(ctx context.Context, part runs.NumberedPart) error {
	var b *buffer
	var seen int64
	err := part.Produce(ctx, func(batch *vector.Batch) error {
		if b == nil {
			b = s.takeBuffer()
			b.place = runs.Place{Part: part.Number}
		}
		seen += int64(batch.Rows)
		if err := b.add(ctx, batch); err != nil || seen != part.Rows {
			return err
		}
		return b.flush(ctx) // while the thread is still ours
	})
	if b == nil {
		return err
	}
	if err == nil && b.keys.Len() > 0 {
		err = s.run.Env.Budget.Work(ctx, func() error { return b.flush(ctx) })
	}
	if err != nil {
		b.discard()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, b)
	return err
}

func (s *sorting) takeBuffer() *buffer {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle) - 1
	if last < 0 {
		return newBuffer(s)
	}
	b := s.idle[last]
	s.idle = s.idle[:last]
	return b
}

// sliceRows returns a length of part that shares so many rows evenly among the threads. The output
// of a part waits in memory while the one before is read, so large rows make it shorter.
func (s *sorting) sliceRows(rows int64) int64 {
	const mostBytes = 8 << 20
	rowBytes, leastRows := s.set.ReadCosts()
	longest := min(max(mostBytes/rowBytes, 1), PartRows)
	threads := int64(s.run.Env.Budget.Threads)
	parts := ((rows-1)/(longest*threads) + 1) * threads
	return min(max((rows-1)/parts+1, leastRows), PartRows)
}

// part returns so many of the sorted rows, from a rank on.
func (s *sorting) part(rank, rows int64) scan.Part {
	return scan.Part{Rows: rows, Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
		emit = s.withKeyColumns(emit)
		if s.byRow {
			emit = splitRows(vector.Pick(nil, s.types, s.stored), emit)
		}
		return s.set.Read(ctx, rank, rows, emit)
	}}
}

// withKeyColumns returns a function that turns batches of sort keys and stored columns
// into output columns for emit.
func (l *layout) withKeyColumns(emit func(*vector.Batch) error) func(*vector.Batch) error {
	out, decoded := &vector.Batch{Columns: make([]*vector.Vector, len(l.types))}, make([]vector.Vector, l.inKeys)
	var rest []string
	return func(batch *vector.Batch) error {
		out.Rows, rest = batch.Rows, append(rest[:0], batch.Columns[0].Strings...)
		for i, column := range l.keys[:l.inKeys] {
			out.Columns[column] = sortkey.DecodeInto(&decoded[i], l.types[column], rest)
		}
		for i, column := range l.stored {
			out.Columns[column] = batch.Columns[1+i]
		}
		return emit(out)
	}
}
