package parquetout

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"prunefs/scan"
	"prunefs/scan/filescan"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

// span is consecutive rows that start and end at the edges of row groups.
type span []scan.Part

// count returns the rows of a span, or scan.Unknown.
func (s span) count() (rows int64) {
	for _, part := range s {
		if part.Rows == scan.Unknown {
			return scan.Unknown
		}
		rows += part.Rows
	}
	return rows
}

// readingAhead joins many small remote parts into one that fetches them in parallel. It is for
// a span whose row groups need not end where its parts do. That copies their rows, which costs more than
// it saves for local parts, and for large ones, whose spans are many and are fetched in parallel anyway.
func (s span) readingAhead(run *scan.Run) span {
	const smallPartRows = 8 * vector.BatchRows
	if len(s) == 1 || !s[0].Remote() || s.count() > int64(len(s))*smallPartRows {
		return s
	}
	return span{{Rows: s.count(), Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
		return scan.Consume(ctx, run, parallel.Items(slices.Values(s)), emit)
	}}}
}

// mostRows returns a part's rows or, if a filter has yet to choose them, those of their row group. It may be scan.Unknown.
func mostRows(part scan.Part) int64 {
	if origin := filescan.OriginOf(part); part.Rows == scan.Unknown && origin != nil && origin.Footer != nil {
		return origin.Footer.RowGroups[origin.RowGroup].Rows
	}
	return part.Rows
}

// produceAll checks the number of rows, on which the copied chunks beside them rely.
func produceAll(ctx context.Context, part scan.Part, emit func(*vector.Batch) error) error {
	var rows int64
	err := part.Produce(ctx, func(batch *vector.Batch) error {
		rows += int64(batch.Rows)
		return emit(batch)
	})
	if err == nil && part.Rows != scan.Unknown && rows != part.Rows {
		return fmt.Errorf("a run of %d rows gave %d when it was read", part.Rows, rows)
	}
	return err
}

// wholeParts makes a span of each part that may have rows, or of several small ones of which nothing is copied.
func wholeParts(parts iter.Seq2[scan.Part, error]) iter.Seq2[span, error] {
	isSubset := func(part scan.Part) bool {
		origin := filescan.OriginOf(part)
		return origin != nil && origin.Stored == nil
	}
	return func(yield func(span, error) bool) {
		for bunch, err := range scan.Bunched(parts, isSubset) {
			bunch = slices.DeleteFunc(bunch, func(part scan.Part) bool { return part.Rows == 0 })
			if (err != nil || len(bunch) > 0) && !yield(bunch, err) {
				return
			}
		}
	}
}

// regroup cuts parts of known sizes into spans that are, but for the last, a
// multiple of size rows. A span takes all the row groups that it can fill, so
// however small they are, no part is in more than two spans.
func regroup(parts iter.Seq2[scan.Part, error], size int64) iter.Seq2[span, error] {
	return func(yield func(span, error) bool) {
		var open span
		var rows int64
		for part, err := range parts {
			if err != nil {
				yield(nil, err)
				return
			}
			if part.Rows == 0 {
				continue
			}
			rows += part.Rows
			if rows < size {
				open = append(open, part)
				continue
			}
			rows %= size
			cut := part.Rows - rows
			if !yield(append(open, scan.SlicePart(part, 0, cut)), nil) {
				return
			}
			open = nil
			if rows > 0 {
				open = span{scan.SlicePart(part, cut, part.Rows)}
			}
		}
		if open != nil {
			yield(open, nil)
		}
	}
}

// counted fills in the Rows of the parts that lack them.
func counted(ctx context.Context, run *scan.Run, parts iter.Seq2[scan.Part, error]) iter.Seq2[scan.Part, error] {
	return scan.Ordered(ctx, run, parts, func(ctx context.Context, part scan.Part) (_ scan.Part, err error) {
		part.Rows, err = scan.CountPart(ctx, part)
		return part, err
	})
}

// keep narrows a part to columns from up to to, if possible without reading the others.
func keep(part scan.Part, from, to int) scan.Part {
	if part.Project != nil {
		columns := make([]int, to-from)
		for i := range columns {
			columns[i] = from + i
		}
		return part.Project(columns)
	}
	produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
		return part.Produce(ctx, func(batch *vector.Batch) error {
			return emit(&vector.Batch{Rows: batch.Rows, Columns: batch.Columns[from:to]})
		})
	}
	return scan.Part{Rows: part.Rows, Produce: produce}
}
