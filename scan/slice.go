package scan

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

// sliced is a run of the rows of its input.
type sliced struct {
	input         Plan
	offset, limit int64
}

// Slice returns a plan that skips offset rows of another, and then gives at most
// limit, or all the rest if that is Unknown.
func Slice(input Plan, offset, limit int64) Plan {
	if scan, ok := input.(TableScan); ok && limit != Unknown {
		input = scan.Limited()
	}
	return &sliced{input, offset, limit}
}

func (s *sliced) Fields() []vector.Field { return s.input.Fields() }

func (s *sliced) Project(columns []int) Plan {
	return &sliced{s.input.Project(columns), s.offset, s.limit}
}

func (s *sliced) Explain(ctx context.Context, run *Run, report *Report) error {
	err := s.input.Explain(ctx, run, report)
	if s.offset > 0 {
		report.Add("offset", fmt.Sprint(s.offset))
		report.EstimatedRows = max(report.EstimatedRows-s.offset, 0)
	}
	if s.limit != Unknown {
		report.Add("limit", fmt.Sprint(s.limit))
		report.EstimatedRows = min(report.EstimatedRows, s.limit)
	}
	return err
}

// Parts counts the rows of each input part before handing it on, which takes only its
// filter columns. That keeps the parts independent of each other.
func (s *sliced) Parts(ctx context.Context, run *Run, grain Grain) iter.Seq2[Part, error] {
	// Counting starts with one part and widens, so that a small limit reads little.
	width := func(p Part, yielded int) int { return min(run.Env.Parallelism(p.Remote()), yielded+1) }
	return func(yield func(Part, error) bool) {
		skip, left := s.offset, s.limit
		if left == Unknown {
			left = math.MaxInt64
		}
		if left == 0 {
			return
		}
		for part, err := range parallel.Map(ctx, s.input.Parts(ctx, run, grain), width, withRows) {
			if err != nil {
				yield(part, err)
				return
			}
			from := min(skip, part.Rows)
			rows := min(part.Rows-from, left)
			skip, left = skip-from, left-rows
			if rows > 0 && !yield(SlicePart(part, from, from+rows), nil) || left == 0 {
				return
			}
		}
	}
}

// withRows returns a part that knows its number of rows.
func withRows(ctx context.Context, part Part) (_ Part, err error) {
	part.Rows, err = CountPart(ctx, part)
	return part, err
}

// SlicePart returns rows from up to to of a part.
func SlicePart(in Part, from, to int64) Part {
	if from == 0 && to == in.Rows {
		return in
	}
	out := subsetOf(in, to-from, func(ctx context.Context, emit func(*vector.Batch) error) error {
		// The error is this call's own, so that a slice of a slice stops only itself.
		enough := errors.New("enough rows")
		var at int64
		err := in.Produce(ctx, func(batch *vector.Batch) error {
			first, last := max(from-at, 0), min(to-at, int64(batch.Rows))
			at += int64(batch.Rows)
			if first < last {
				if err := emit(batch.Slice(int(first), int(last))); err != nil {
					return err
				}
			}
			if at >= to {
				return enough
			}
			return nil
		})
		if errors.Is(err, enough) {
			return nil
		}
		return err
	})
	if in.Project != nil {
		out.Project = func(columns []int) Part { return SlicePart(in.Project(columns), from, to) }
	}
	return out
}
