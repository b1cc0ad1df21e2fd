package scan

import (
	"context"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"math/rand/v2"
	"sort"

	"prunefs/scan/vector"
)

// SampleSize says how many rows to draw, and with which seed.
type SampleSize struct {
	Rows     int64 // or Unknown, for a Fraction
	Fraction float64
	Seed     uint64
}

func (s SampleSize) String() string {
	if s.Rows == Unknown {
		return fmt.Sprintf("%v of the rows, seed %d", s.Fraction, s.Seed)
	}
	return fmt.Sprintf("%d rows, seed %d", s.Rows, s.Seed)
}

func (s SampleSize) of(total int64) int64 {
	if s.Rows == Unknown {
		return int64(math.Round(s.Fraction * float64(total)))
	}
	return min(s.Rows, total)
}

// Sample returns some rows of a plan, in their order. It cuts the rows into as many equal
// stretches as it wants rows, and draws one from each. So the choice is even, needs no
// memory, and depends only on the number of rows and the seed.
func Sample(input Plan, size SampleSize) Plan { return &sampled{input, size} }

type sampled struct {
	input Plan
	size  SampleSize
}

func (s *sampled) Fields() []vector.Field { return s.input.Fields() }

func (s *sampled) Project(columns []int) Plan { return &sampled{s.input.Project(columns), s.size} }

func (s *sampled) Explain(ctx context.Context, run *Run, report *Report) error {
	err := s.input.Explain(ctx, run, report)
	report.Add("sample", s.size.String())
	report.EstimatedRows = s.size.of(report.EstimatedRows)
	return err
}

func (s *sampled) Parts(ctx context.Context, run *Run, grain Grain) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		var parts []Part
		var total int64
		for part, err := range Ordered(ctx, run, s.input.Parts(ctx, run, grain), withRows) {
			if err != nil {
				yield(part, err)
				return
			}
			parts, total = append(parts, part), total+part.Rows
		}
		d := draw{wanted: s.size.of(total), total: total, seed: s.size.Seed}
		var start int64
		for _, part := range parts {
			first, last := d.drawnBefore(start), d.drawnBefore(start+part.Rows)
			if first < last && !yield(d.take(part, start, first, last), nil) {
				return
			}
			start += part.Rows
		}
	}
}

// draw chooses some of a number of rows.
type draw struct {
	wanted, total int64
	seed          uint64
}

// row returns the position of the ith row drawn.
func (d draw) row(i int64) int64 {
	from, to := d.stretchStart(i), d.stretchStart(i+1)
	return from + int64(d.random(uint64(i)+1, to-from))
}

// stretchStart shifts the cuts by the seed, since stretches differ in length by a row, and
// the short ones must not always be in the same places.
func (d draw) stretchStart(i int64) int64 {
	hi, lo := bits.Mul64(uint64(i), uint64(d.total))
	lo, carry := bits.Add64(lo, d.random(0, d.wanted), 0)
	start, _ := bits.Div64(hi+carry, lo, uint64(d.wanted))
	return int64(start)
}

// random returns a number below n that depends on the seed and the stream alone.
func (d draw) random(stream uint64, n int64) uint64 {
	// Nearby seeds give a generator similar first numbers, so they are spread out first.
	const golden = 0x9e3779b97f4a7c15
	var generator rand.PCG
	generator.Seed(d.seed*golden, stream*golden)
	hi, _ := bits.Mul64(generator.Uint64(), uint64(n))
	return hi
}

// drawnBefore counts the drawn rows that come before a position.
func (d draw) drawnBefore(position int64) int64 {
	return int64(sort.Search(int(d.wanted), func(i int) bool { return d.row(int64(i)) >= position }))
}

// take returns the drawn rows from the first up to the last, which are in a part that
// begins at start.
func (d draw) take(in Part, start, first, last int64) Part {
	if last-first == in.Rows {
		return in
	}
	out := subsetOf(in, last-first, func(ctx context.Context, emit func(*vector.Batch) error) error {
		rows := make([]int64, last-first)
		for i := range rows {
			rows[i] = d.row(first+int64(i)) - start
		}
		return TakeRows(in, rows).Produce(ctx, emit)
	})
	if in.Project != nil {
		out.Project = func(columns []int) Part { return d.take(in.Project(columns), start, first, last) }
	}
	return out
}

// TakeRows is Part.Take for any part. It is given at least one row.
func TakeRows(in Part, rows []int64) Part {
	if in.Take != nil {
		return in.Take(rows)
	}
	head := SlicePart(in, 0, rows[len(rows)-1]+1)
	return subsetOf(in, int64(len(rows)), func(ctx context.Context, emit func(*vector.Batch) error) error {
		var out gatherer
		var chosen []int32
		left, at := rows, int64(0)
		return head.Produce(ctx, func(batch *vector.Batch) error {
			for chosen = chosen[:0]; len(left) > 0 && left[0] < at+int64(batch.Rows); left = left[1:] {
				chosen = append(chosen, int32(left[0]-at))
			}
			at += int64(batch.Rows)
			return out.emit(batch, chosen, emit)
		})
	})
}
