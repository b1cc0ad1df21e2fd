package filescan

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

// hugeRow is the size from which only one row at a time is filtered or written in the whole mount.
const hugeRow = 8 * vector.BatchBytes

// batchReader takes the rows of a split through its stages, a window at a time. Each filter
// is a stage, which reads its columns for the rows still selected and passes some on. The
// outputs are read last, for the survivors alone. So every vector is dense, and a page with
// no survivor is never decompressed.
//
// A window of ordinary rows is one batch. A stage that finds its rows larger than
// vector.BatchBytes hands them on in several. Scattered rows of several windows make one (backlog.go).
type batchReader struct {
	*splitReader
	ctx    context.Context
	emit   func(*vector.Batch) error
	stages []stage

	window    parquet.RowRange
	deletions roaring64.IntPeekable64 // nil if no row is deleted
	picker    *picker                 // nil unless only some of the rows that pass are taken
	offsets   []int32
	out       vector.Batch

	windowRows int64
	backlog    *backlog
	span       int64 // see backlogSpan
}

// stage is a filter, or the outputs. Its vectors are by slot, and nil where it has no use for one.
type stage struct {
	filter *expr.Evaluator // nil for the outputs
	reads  []int           // the slots that no earlier stage has
	kept   []int           // the slots that later stages need

	columns    []*vector.Vector // for the rows that are ready
	piece      vector.Batch     // for as many of those as fit in a batch
	passed     []*vector.Vector // for the rows of the piece that passed
	gathered   []vector.Vector  // the memory of passed, in the order of kept
	offsets    []int32          // the memory of their selection
	rowNumbers vector.Vector
}

func (r *splitReader) emitBatches(ctx context.Context, emit func(*vector.Batch) error) error {
	if len(r.wanted) == 0 {
		return nil
	}
	if r.found != nil {
		r.found.ranges = r.wanted
	}
	b := &batchReader{splitReader: r, ctx: ctx, emit: emit, stages: r.planStages(), windowRows: r.batchRows()}
	b.out.Columns = make([]*vector.Vector, len(r.outputs))
	if r.known != nil { // the row group was counted when they were found
		return b.emitKnown()
	}
	r.counts.RowGroups = r.rowGroupShare()
	if r.deleted != nil {
		b.deletions = r.deleted.Iterator()
	}
	if r.positions != nil && !r.locatesTaken() {
		b.picker = &picker{positions: r.positions}
	}
	b.backlog, b.span = r.backlogs.TakeOrNew(), b.backlogSpan()
	defer r.backlogs.Put(b.backlog)
	b.backlog.reset()
	size := b.windowRows
	for wanted := r.wanted; len(wanted) > 0 && (b.picker == nil || len(b.picker.positions) > 0); {
		start := max(b.window.To, wanted[0].From) / size * size
		if err := b.moveTo(parquet.RowRange{From: max(start, r.rows.From), To: min(start+size, r.rows.To)}); err != nil {
			return err
		}
		selected := b.selectWanted(wanted)
		if b.picker != nil && len(r.open) == 0 {
			picked := b.picker.next(selected.rows)
			selected = selected.pick(picked, 0, picked)
		}
		if err := b.runOrDefer(0, selected, nil, 0); err != nil {
			return err
		}
		for len(wanted) > 0 && wanted[0].To <= b.window.To {
			wanted = wanted[1:]
		}
	}
	if r.reader != nil {
		r.reader.ExpectLastRequests()
	}
	for i, f := range r.open {
		f.evaluators.Put(b.stages[i].filter)
	}
	return b.emitBacklog()
}

// batchRows returns the rows in a window: the most for which a batch of average rows is not too large.
func (p *split) batchRows() int64 {
	var bytes float64
	if p.found != nil || p.known != nil {
		bytes = p.decodedBytes(p.slotsToRead())
	} else { // all the slots count, so that a projection is cut at the same rows
		for slot := range p.slots {
			bytes += p.decodedBytes([]int{slot})
		}
	}
	rows := int64(vector.BatchRows)
	for rows > 1 && bytes/float64(p.group().Rows)*float64(rows) > vector.BatchBytes {
		rows /= 2
	}
	return rows
}

func (r *splitReader) planStages() []stage {
	stages := make([]stage, len(r.open)+1)
	firstUse, lastUse := slices.Repeat([]int{-1}, len(r.slots)), make([]int, len(r.slots))
	for i := range stages {
		s, needs := &stages[i], r.outputs
		if i < len(r.open) {
			s.filter, needs = r.open[i].takeEvaluator(), r.open[i].slots
			s.passed = make([]*vector.Vector, len(r.slots))
		}
		s.columns, s.piece.Columns = make([]*vector.Vector, len(r.slots)), make([]*vector.Vector, len(r.slots))
		for _, slot := range needs {
			if firstUse[slot] < 0 {
				firstUse[slot], s.reads = i, append(s.reads, slot)
			}
			lastUse[slot] = i
		}
		s.reads = r.staggered(s.reads)
	}
	for slot, first := range firstUse {
		for i := max(first, 0); i < lastUse[slot]; i++ {
			stages[i].kept = append(stages[i].kept, slot)
			stages[i].gathered = append(stages[i].gathered, vector.Vector{})
		}
	}
	return stages
}

// runStage takes some rows through stage i and those after it. earlier has their values in
// the slots that were read before, of at most earlierSize bytes.
func (b *batchReader) runStage(i int, selected selection, earlier []*vector.Vector, earlierSize int) error {
	s := &b.stages[i]
	if s.filter == nil && selected.rows > 0 {
		if err := b.fetchTinyChunks(b.ctx); err != nil {
			return err
		}
	}
	for _, slot := range s.reads {
		if b.columns[slot] != nil {
			b.readers[slot].Request(b.window.From, b.window.To, selected.offsets)
		}
	}
	for done := 0; done < selected.rows; {
		rows, size, err := b.readReady(s, selected, done)
		if err != nil {
			return inFile(b.file.Object, err)
		}
		for slot, column := range earlier {
			if column != nil {
				s.columns[slot] = sliceOf(column, done, done+rows)
			}
		}
		size += earlierSize
		for at := 0; at < rows; at += s.piece.Rows {
			pieceSize := s.cutPiece(at, rows, size)
			if err := b.runPiece(i, selected, done+at, pieceSize); err != nil {
				return err
			}
			if size >= hugeRow && b.reader != nil {
				b.reader.Evict() // or a page that is on disk would become resident piece by piece
			}
		}
		done += rows
	}
	return nil
}

// readReady sets the stage's own columns to as many of the selected rows, from the first not
// done on, as all their readers have ready. size is no less than the bytes in them.
func (b *batchReader) readReady(s *stage, selected selection, done int) (rows, size int, err error) {
	rows = selected.rows - done
	for _, slot := range s.reads {
		if b.columns[slot] == nil {
			continue
		}
		ready, bytes, err := b.readers[slot].Ready(rows)
		if err != nil {
			return 0, 0, err
		}
		rows, size = ready, size+bytes
	}
	for _, slot := range s.reads {
		switch {
		case b.constants[slot] != nil:
			s.columns[slot] = vector.Repeat(b.constants[slot], rows)
		case b.isRowNumber(slot):
			s.columns[slot] = s.rowNumbers.Reset(vector.Int64Type, rows)
			first := b.group().FirstRow + b.window.From
			for i := range rows {
				s.rowNumbers.Ints[i] = first + int64(selected.offset(done+i))
			}
		default:
			s.columns[slot], err = b.readers[slot].Take(rows)
			if err != nil {
				return 0, 0, err
			}
		}
	}
	return rows, size, nil
}

// cutPiece sets s.piece to as many of the ready rows from up to to as fit in a batch. It is
// given a bound on the size of them all, and returns one on the size of the piece.
func (s *stage) cutPiece(from, to, size int) int {
	measure := size > vector.BatchBytes
	if measure {
		to, size = from+vector.RowsWithin(s.columns, from, to, vector.BatchBytes), vector.BatchBytes
	}
	s.piece.Rows = to - from
	rowSize := 0
	for slot, column := range s.columns {
		if column == nil {
			continue
		}
		s.piece.Columns[slot] = sliceOf(column, from, to)
		if measure && s.piece.Rows == 1 {
			rowSize += column.Size(from, to)
		}
	}
	return max(size, rowSize)
}

func sliceOf(v *vector.Vector, from, to int) *vector.Vector {
	if to-from == v.Len {
		return v
	}
	return v.Slice(from, to)
}

// runPiece filters or emits the piece of stage i, which starts at row first of the selected.
func (b *batchReader) runPiece(i int, selected selection, first, size int) error {
	if err := b.run.Env.Budget.Yield(b.ctx); err != nil {
		return err
	}
	s := &b.stages[i]
	if s.filter == nil {
		if b.found != nil {
			b.found.add(b.window.From, selected, first, s.piece.Rows)
			return nil
		}
		b.out.Rows, b.out.Columns = s.piece.Rows, vector.Pick(b.out.Columns, s.piece.Columns, b.outputs)
		return b.aloneIfHuge(size, func() error { return b.emit(&b.out) })
	}
	var passed []int32
	err := b.aloneIfHuge(size, func() (err error) {
		passed, err = s.filter.Select(&s.piece)
		return err
	})
	if b.picker != nil && i == len(b.open)-1 {
		picked := b.picker.next(len(passed))
		passed = vector.Pick(picked, passed, picked)
	}
	if err != nil || len(passed) == 0 {
		return inFile(b.file.Object, err)
	}
	for k, slot := range s.kept {
		s.passed[slot] = s.piece.Columns[slot]
		if len(passed) < s.piece.Rows {
			s.passed[slot] = s.gathered[k].Gather(s.passed[slot], passed)
		}
	}
	if len(passed) < selected.rows {
		selected = selected.pick(s.offsets, first, passed)
		s.offsets = selected.offsets
	}
	if len(s.kept) == 0 {
		size = 0
	}
	return b.runOrDefer(i+1, selected, s.passed, size)
}

// aloneIfHuge runs a step that touches all of a piece of some size.
func (b *batchReader) aloneIfHuge(size int, step func() error) error {
	if size < hugeRow {
		return step()
	}
	return b.run.Env.Budget.Alone(b.ctx, func() error {
		defer b.reader.Evict()
		return step()
	})
}
