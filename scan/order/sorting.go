package order

import (
	"context"
	"iter"

	"prunefs/scan"
	"prunefs/scan/order/runs"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// runRows is the most rows in a run: moving rows about in more would miss the
// processor's cache at every step.
const runRows = 128 * vector.BatchRows

// sorting is one execution of a sort.
type sorting struct {
	layout
	run     *scan.Run
	wanted  int64    // no run needs more rows than this
	leaders *leaders // nil unless few rows are wanted
	set     *runs.Set
	buffers runs.Workspaces[buffer]
}

// sort reads the input into a set that is ready to be read, and must be closed.
func (s sorted) sort(ctx context.Context, run *scan.Run) (set *runs.Set, err error) {
	if s.input, err = s.narrowInput(ctx, run); err != nil {
		return nil, err
	}
	job := s.start(run)
	if err = job.readAll(ctx); err == nil {
		err = job.set.Finish(ctx)
	}
	if err != nil {
		job.set.Close()
		return nil, err
	}
	return job.set, nil
}

func (s sorted) start(run *scan.Run) *sorting {
	job := &sorting{layout: s.layOut(), run: run, wanted: s.end}
	job.set = runs.NewSet(run.Env, job.types)
	job.buffers.New = job.newBuffer
	if s.end <= mostLeaders {
		job.leaders = &leaders{wanted: int(s.end)}
	}
	return job
}

func (s *sorting) readAll(ctx context.Context) error {
	defer func() {
		for _, b := range s.buffers.Drain() {
			b.lease.Release()
		}
	}()
	if s.leaders != nil {
		return s.readBestFirst(ctx)
	}
	return s.readParts(ctx, func(yield func(numberedPart, error) bool) {
		number := 0
		for part, err := range s.rows.Parts(ctx, s.run, scan.RowGroups) {
			if !yield(numberedPart{Part: part, number: number}, err) {
				return
			}
			number++
		}
	})
}

// numberedPart is a part with its position in the input, which breaks ties.
type numberedPart struct {
	scan.Part
	number  int
	bestKey string // the first column of no row's key is before it
}

func (s *sorting) readParts(ctx context.Context, parts iter.Seq2[numberedPart, error]) error {
	// Only a Part passes through to the workers, so each carries its number inside.
	tasks := func(yield func(scan.Part, error) bool) {
		for part, err := range parts {
			task := part.Part
			task.Produce = func(ctx context.Context, _ func(*vector.Batch) error) error { return s.readPart(ctx, part) }
			if !yield(task, err) {
				return
			}
		}
	}
	return runs.EachPart(ctx, s.run, tasks, func(ctx context.Context, task scan.Part) error {
		return task.Produce(ctx, nil)
	})
}

func (s *sorting) readPart(ctx context.Context, part numberedPart) error {
	var b *buffer
	var seen int64
	defer func() { s.buffers.Return(b) }()
	err := part.Produce(ctx, func(batch *vector.Batch) error {
		if b == nil {
			b = s.buffers.Take()
			b.place = runs.Place{Part: part.number}
		}
		seen += int64(batch.Rows)
		if err := b.add(batch); err != nil || seen != part.Rows {
			return err
		}
		return b.flush() // while the thread is still ours
	})
	if err == nil && b != nil && b.keys.Len() > 0 {
		err = s.run.Env.Budget.Work(ctx, b.flush)
	}
	if err != nil && b != nil {
		b.discard()
	}
	return err
}

// buffer collects the rows of a run.
type buffer struct {
	*sorting
	place   runs.Place
	lease   spill.Lease
	keys    *sortkey.List
	columns []*column

	encoder    sortkey.Encoder
	sorter     sortkey.Sorter
	keyColumns []*vector.Vector
	sieve      sieve
}

func (s *sorting) newBuffer() *buffer {
	b := &buffer{sorting: s, lease: spill.WorkLease(s.run.Env.Budget, 1), encoder: sortkey.Encoder{Descending: s.descending}}
	b.discard()
	return b
}

// discard lets go of the buffer's memory.
func (b *buffer) discard() {
	b.keys, b.sorter, b.columns = new(sortkey.List), sortkey.Sorter{}, nil
	for _, t := range b.types {
		b.columns = append(b.columns, &column{entries: vector.NewBuilder(t)})
	}
	b.lease.Release()
}

func (b *buffer) add(batch *vector.Batch) error {
	if limit := b.leaders.cutoff(); limit != nil {
		if err := b.addAhead(batch, limit); err != nil {
			return err
		}
	} else {
		for _, key := range b.encode(batch.Columns, batch.Rows) {
			b.keys.Append(key)
		}
		for i, column := range b.columns {
			column.append(batch.Columns[i])
		}
	}
	size := b.keys.Size()
	for _, column := range b.columns {
		size += column.size()
	}
	if !b.lease.Cover(size) {
		defer b.discard()
		return b.flush()
	}
	if rows := int64(b.keys.Len()); rows >= runRows || b.leaders != nil && rows >= 2*b.wanted {
		return b.flush()
	}
	return nil
}

func (b *buffer) encode(columns []*vector.Vector, rows int) [][]byte {
	b.keyColumns = b.keyColumns[:0]
	for _, position := range b.layout.keys {
		b.keyColumns = append(b.keyColumns, columns[position])
	}
	return b.encoder.Encode(b.keyColumns, rows)
}

func (b *buffer) flush() error {
	order := b.sorter.Sort(b.keys)
	order = order[:min(int64(len(order)), b.wanted)]
	rows := runs.Rows{Keys: b.keys, Pick: b.pick}
	for _, column := range b.columns {
		rows.Bytes += sizeOf(column.rows())
	}
	b.leaders.offer(b.place.Part, b.keys, order)
	err := b.set.Add(b.place, rows, order)
	b.place.Piece++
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
