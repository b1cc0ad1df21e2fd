package parquetout

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"prunefs/scan"
	"prunefs/scan/vector"
)

// span is consecutive rows that start and end at the edges of row groups.
type span []piece

// piece is rows from up to to of a part. to is Unknown if the part's Rows are.
type piece struct {
	part     scan.Part
	from, to int64
}

func (s span) count() (rows int64) {
	for _, p := range s {
		rows += p.to - p.from
	}
	return rows
}

// whole returns the part that the span consists of, if it is all of just one.
func (s span) whole() (scan.Part, bool) {
	return s[0].part, len(s) == 1 && s[0].from == 0 && s[0].to == s[0].part.Rows
}

var errPieceEnded = errors.New("the rest of the part is not wanted")

func (p piece) produce(ctx context.Context, emit func(*vector.Batch) error) error {
	var next int64
	err := p.part.Produce(ctx, func(batch *vector.Batch) error {
		first := next
		next += int64(batch.Rows)
		switch {
		case p.to == scan.Unknown || first >= p.from && next <= p.to:
			return emit(batch)
		case next <= p.from:
			return nil
		case first < p.to:
			if err := emit(batch.Slice(int(max(p.from-first, 0)), int(min(p.to, next)-first))); err != nil {
				return err
			}
		}
		if next >= p.to && p.to < p.part.Rows {
			return errPieceEnded
		}
		return nil
	})
	if errors.Is(err, errPieceEnded) {
		return nil
	}
	if err == nil && p.part.Rows != scan.Unknown && next != p.part.Rows {
		return fmt.Errorf("a run of %d rows gave %d when it was read", p.part.Rows, next)
	}
	return err
}

// wholeParts makes a span of each part that may have rows.
func wholeParts(parts iter.Seq2[scan.Part, error]) iter.Seq2[span, error] {
	return func(yield func(span, error) bool) {
		for part, err := range parts {
			if (err != nil || part.Rows != 0) && !yield(span{{part: part, to: part.Rows}}, err) {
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
			if rows += part.Rows; rows < size {
				open = append(open, piece{part: part, to: part.Rows})
				continue
			}
			rows %= size
			cut := part.Rows - rows
			if !yield(append(open, piece{part: part, to: cut}), nil) {
				return
			}
			if open = nil; rows > 0 {
				open = span{{part: part, from: cut, to: part.Rows}}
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
	if part.Keep != nil {
		columns := make([]int, to-from)
		for i := range columns {
			columns[i] = from + i
		}
		return part.Keep(columns)
	}
	produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
		return part.Produce(ctx, func(batch *vector.Batch) error {
			return emit(&vector.Batch{Rows: batch.Rows, Columns: batch.Columns[from:to]})
		})
	}
	return scan.Part{Rows: part.Rows, Produce: produce}
}
