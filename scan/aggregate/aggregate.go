// Package aggregate groups the rows of a plan and summarises each group.
//
// Every part of the input goes one of three ways, and explain names the slowest
// that any part takes:
//
//   - metadata: its bounds give its one group, its counts and its extremes, so it is
//     not read.
//   - partitioned: its bounds give its one group, so whole columns are folded into
//     that group's states.
//   - hash: each row's group is looked up, by dictionary codes where there are some.
//
// All three update the same states, which are indifferent to the order of updates, even the
// sums of floats. So the result does not depend on the way, the threads or the memory.
// Package hashagg brings the states of each key together, and package order then sorts the
// groups, unless whatever reads them has no use for that (scan.Unordered).
//
// A function is a Func, a result type (Call.Field), and a case of layout.planCall that names the
// measures it needs and computes the result from them.
package aggregate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

// Options says which shortcuts an aggregate may take. None of them changes a group.
type Options struct {
	// UsePartitions lets a part whose rows all have one key skip the hash table, or go
	// unread. Without it, every row is read and hashed.
	UsePartitions bool
	// UseStatistics lets bounds and null counts stand in for rows. Without it, only
	// partition values and row counts do.
	UseStatistics bool
}

// Group returns a row for each distinct value of the keys, sorted by them with nulls
// last, or one row if there are no keys. Its columns are the keys and then the calls.
func Group(input scan.Plan, keyNames []string, keys []expr.Expr, calls []Call, options Options) (scan.Plan, error) {
	if len(keys)+len(calls) == 0 {
		return nil, errors.New("there is nothing to group by or to aggregate; try agg/count")
	}
	g := grouped{input: input, keys: keys, calls: calls, options: options}
	for i, key := range keys {
		if !sortkey.Supports(key.Type()) {
			return nil, fmt.Errorf("grouping by an interval, such as %s, is not supported", key)
		}
		g.fields = append(g.fields, vector.Field{Name: keyNames[i], Type: key.Type(), Nullable: expr.Nullable(key)})
	}
	for _, call := range calls {
		field, err := call.Field()
		if err != nil {
			return nil, err
		}
		g.fields = append(g.fields, field)
	}
	g.columns = scan.IndexesOf(scan.ColumnsOf(g.fields))
	return g, nil
}

type grouped struct {
	input    scan.Plan
	keys     []expr.Expr
	calls    []Call
	options  Options
	anyOrder bool

	fields  []vector.Field // of all the keys, then all the calls
	columns []int          // the positions in fields of the output's columns
}

func (g grouped) Fields() []vector.Field { return vector.Pick(nil, g.fields, g.columns) }

func (g grouped) Project(columns []int) scan.Plan {
	g.columns = vector.Pick(nil, g.columns, columns)
	return g
}

// Unordered implements scan.Presorted.
func (g grouped) Unordered() (_ scan.Plan, sortColumns []int) {
	g.anyOrder, g.columns = true, slices.Clone(g.columns)
	for key := range g.keys {
		if !slices.Contains(g.columns, key) {
			g.columns = append(g.columns, key)
		}
		sortColumns = append(sortColumns, slices.Index(g.columns, key))
	}
	return g, sortColumns
}

// SortedLate implements scan.Presorted.
func (g grouped) SortedLate(consumer scan.Plan) scan.Plan {
	if g.anyOrder || len(g.columns) == 0 {
		return nil
	}
	return order.Restore(consumer)
}

func (g grouped) Explain(ctx context.Context, run *scan.Run, report *scan.Report) error {
	l, err := g.layOut()
	if err != nil {
		return err
	}
	way, parts := l.slowestWay(ctx, run)
	read := l.rows
	if way == metadataWay {
		read = read.Project(nil)
	}
	if err := read.Explain(ctx, run, report); err != nil {
		return err
	}
	report.Add("aggregate", way)
	if len(g.keys) == 0 {
		report.EstimatedRows = 1
	} else if parts != nil {
		report.EstimatedRows, err = l.countKeys(parts)
	}
	return err
}

func (g grouped) Parts(ctx context.Context, run *scan.Run, grain scan.Grain) iter.Seq2[scan.Part, error] {
	return func(yield func(scan.Part, error) bool) {
		parts, err := g.parts(ctx, run, grain)
		if err != nil {
			yield(scan.Part{}, err)
			return
		}
		parts(yield)
	}
}

func (g grouped) parts(ctx context.Context, run *scan.Run, grain scan.Grain) (iter.Seq2[scan.Part, error], error) {
	if sorted := g.SortedLate(g); sorted != nil {
		return sorted.Parts(ctx, run, grain), nil
	}
	l, err := g.layOut()
	if err != nil {
		return nil, err
	}
	parts, err := l.start(run).aggregate(ctx)
	if err != nil || g.anyOrder {
		return parallel.Items(slices.Values(parts)), err
	}
	return countedOnce(ctx, run, parts)
}

// countedOnce turns parts without columns, which are in every order, into one that can be
// produced again.
func countedOnce(ctx context.Context, run *scan.Run, parts []scan.Part) (iter.Seq2[scan.Part, error], error) {
	var rows int64
	for count, err := range scan.Ordered(ctx, run, parallel.Items(slices.Values(parts)), scan.CountPart) {
		if err != nil {
			return nil, err
		}
		rows += count
	}
	produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
		return run.Env.Budget.Work(ctx, func() (err error) {
			for left := rows; left > 0 && err == nil; left -= vector.BatchRows {
				err = emit(&vector.Batch{Rows: int(min(left, vector.BatchRows))})
			}
			return err
		})
	}
	return parallel.Items(slices.Values([]scan.Part{{Rows: rows, Produce: produce}})), nil
}
