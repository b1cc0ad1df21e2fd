package order

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"sync"

	"prunefs/scan"
	"prunefs/scan/aggregate/hashagg"
	"prunefs/scan/expr"
	"prunefs/scan/order/runs"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/parallel"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// PerKey skips offset rows for each distinct value of the keys and keeps the next limit.
// Rows keep the order of input, or with sortKeys that of a stable sort by them.
//
// It reads the input twice. The first pass reads only keys, and finds the positions of the
// wanted rows. The second reads those rows, and only they are sorted.
func PerKey(input scan.Plan, keys []expr.Expr, sortKeys []Key, offset, limit int64) (scan.Plan, error) {
	if len(keys) == 0 || limit == scan.Unknown {
		return nil, errors.New("per/ needs a column and then a limit, as in per/carrier/limit/3")
	}
	for _, key := range keys {
		if !sortkey.Supports(key.Type()) {
			return nil, fmt.Errorf("counting rows for each interval, such as %s, is not supported", key)
		}
	}
	p := perKey{
		input: input, keys: keys, sortKeys: sortKeys, columns: scan.ColumnsOf(input.Fields()),
		offset: offset, end: offset + min(limit, noLimit-offset),
	}
	if len(sortKeys) == 0 {
		return p, nil
	}
	return Sort(p, sortKeys)
}

// perKey is the rows of its input, in their order, whose rank among the rows of their key
// is from offset up to end.
type perKey struct {
	input       scan.Plan
	keys        []expr.Expr
	sortKeys    []Key // what ranks the rows, before their position does
	columns     []*expr.Column
	offset, end int64
}

func (p perKey) Fields() []vector.Field { return fieldsOf(p.columns) }

func (p perKey) Project(columns []int) scan.Plan {
	p.columns = vector.Pick(nil, p.columns, columns)
	return p
}

// layOut returns a layout whose keys are the keys and then the sort keys.
func (p perKey) layOut() layout {
	var keys []Key
	for _, key := range p.keys {
		keys = append(keys, Key{Expr: key})
	}
	return newLayout(p.input, p.columns, append(keys, p.sortKeys...))
}

func (p perKey) Explain(ctx context.Context, run *scan.Run, report *scan.Report) error {
	if err := p.layOut().rows.Explain(ctx, run, report); err != nil {
		return err
	}
	report.Add("per", scan.SpellAll(p.keys, ", ", expr.Expr.String))
	if p.offset > 0 {
		report.Add("offset per key", fmt.Sprint(p.offset))
	}
	report.Add("limit per key", fmt.Sprint(p.end-p.offset))
	return nil
}

func (p perKey) Parts(ctx context.Context, run *scan.Run, _ scan.Grain) iter.Seq2[scan.Part, error] {
	return func(yield func(scan.Part, error) bool) {
		if p.offset == p.end {
			return
		}
		s := &selection{plan: p, layout: p.layOut(), lease: spill.WorkLease(run.Env.Budget, 1)}
		err := s.find(ctx, run)
		run.OnClose(s.lease.Release)
		if err != nil {
			yield(scan.Part{}, err)
			return
		}
		for _, part := range s.parts {
			if part.selected != nil && !yield(part.selectedRows(len(p.columns)), nil) {
				return
			}
		}
	}
}

// selection is one execution of a perKey.
type selection struct {
	plan perKey
	layout
	parts []*selectedPart

	mu    sync.Mutex
	lease spill.Lease
	bytes int64 // of all the bitmaps
}

// selectedPart is a part of the input, and which of its rows are wanted.
type selectedPart struct {
	scan.Part
	selected []uint64 // a bit for each row, or nil if none is set
}

// find makes the first pass.
func (s *selection) find(ctx context.Context, run *scan.Run) error {
	keyCount, fields := len(s.plan.keys), s.rows.Fields()
	spec := hashagg.Spec[*firstRows]{
		NewAccumulators: func() []*firstRows { return []*firstRows{newFirstRows(s.plan.end, s.descending[keyCount:])} },
		Unbounded:       "the offset and limit of one key of per/",
	}
	for _, position := range s.keys[:keyCount] {
		spec.KeyTypes = append(spec.KeyTypes, fields[position].Type)
	}
	groups := hashagg.New(run.Env, spec)
	defer groups.Close()
	// Slices depend on the threads. Unless a sort follows, they would become the row groups of a Parquet output.
	keepWhole := func(scan.Part) bool { return len(s.plan.sortKeys) == 0 }
	parts := runs.Number(scan.Balanced(ctx, run, s.rows, keepWhole))
	err := runs.EachPart(ctx, run.Env, parts, func(ctx context.Context, part runs.NumberedPart) error {
		return s.rankRows(ctx, part, groups.NewWriter())
	})
	if err != nil {
		return err
	}
	partitions, err := groups.Finish(ctx)
	if err != nil {
		return err
	}
	return parallel.Each(ctx, len(partitions), run.Env.Budget.Threads, func(ctx context.Context, i int) error {
		return groups.Merge(ctx, partitions[i], func(t *hashagg.Table[*firstRows]) error {
			return s.selectRows(t.Accumulators[0].positions(s.plan.offset))
		})
	})
}

// rankRows offers each row of a part to its key, and keeps the part for the second pass.
func (s *selection) rankRows(ctx context.Context, part runs.NumberedPart, writer *hashagg.Writer[*firstRows]) error {
	keyCount, rows := len(s.plan.keys), int64(0)
	err := projectPart(part.Part, s.keys).Produce(ctx, func(batch *vector.Batch) error {
		position := part.Position(rows)
		rows += int64(batch.Rows)
		return writer.Add(ctx, batch.Columns[:keyCount], batch.Rows, func(accumulators []*firstRows, groups []int32) {
			accumulators[0].add(groups, batch.Columns[keyCount:], position)
		})
	})
	part.Rows = rows
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.parts) <= part.Number {
		s.parts = append(s.parts, nil)
	}
	s.parts[part.Number] = &selectedPart{Part: part.Part}
	return err
}

func (s *selection) selectRows(positions []int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, position := range positions {
		number, row := runs.SplitPosition(position)
		part := s.parts[number]
		if part.selected == nil {
			words := part.Rows/64 + 1
			s.bytes += 8 * words
			if err := s.lease.Require(s.bytes, "a bit for each row before per/"); err != nil {
				return err
			}
			part.selected = make([]uint64, words)
		}
		part.selected[row/64] |= 1 << (row % 64)
	}
	return nil
}

// selectedRows returns a part of the wanted rows, with the first so many columns.
func (p *selectedPart) selectedRows(width int) scan.Part {
	var count int64
	for _, word := range p.selected {
		count += int64(bits.OnesCount64(word))
	}
	columns := make([]int, width)
	for i := range columns {
		columns[i] = i
	}
	produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
		rows := make([]int64, 0, count)
		for i, word := range p.selected {
			for ; word != 0; word &= word - 1 {
				rows = append(rows, int64(64*i+bits.TrailingZeros64(word)))
			}
		}
		return scan.TakeRows(projectPart(p.Part, columns), rows).Produce(ctx, emit)
	}
	out := scan.Part{Rows: count, Produce: produce}
	if p.Origin != nil {
		out.Origin = p.Origin.Project(columns).Subset()
	}
	return out
}

// projectPart returns some columns of a part, and reads no others if the part allows.
func projectPart(part scan.Part, columns []int) scan.Part {
	if part.Project != nil {
		return part.Project(slices.Clone(columns))
	}
	return scan.Part{Rows: part.Rows, Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
		var out vector.Batch
		return part.Produce(ctx, func(batch *vector.Batch) error {
			out.Rows, out.Columns = batch.Rows, vector.Pick(out.Columns, batch.Columns, columns)
			return emit(&out)
		})
	}}
}
