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
// All three update the same states, which are indifferent to order, even the sums
// of floats. So the result does not depend on the way, the threads or the
// memory, and a thread may fill its own table from any parts. A table that is full
// or finished becomes a run of an external sort (package runs); one merge then
// brings each group's states together, in the order of the output.
package aggregate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order/sortkey"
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
	// AnyOrder spares the sort by key. The order of the groups, and where parts are cut, then
	// depend on threads and memory. So it is for a consumer that only counts the groups, or
	// that sorts them and breaks all ties by the keys, ascending.
	AnyOrder bool
}

// Group returns a row for each distinct value of the keys, sorted by them with nulls
// last, or one row if there are no keys. Its columns are the keys and then the calls.
func Group(input scan.Plan, keyNames []string, keys []expr.Expr, calls []Call, options Options) (scan.Plan, error) {
	if len(keys)+len(calls) == 0 {
		return nil, errors.New("there is nothing to group by or to aggregate; try agg/count")
	}
	g := grouped{input: input, keys: keys, calls: calls, usePartitions: options.UsePartitions}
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
		if call.Func > CountDistinct || call.Filter != nil {
			return nil, fmt.Errorf("%s: %w", call, errors.ErrUnsupported)
		}
		g.fields = append(g.fields, field)
	}
	for i := range g.fields {
		g.columns = append(g.columns, i)
	}
	return g, nil
}

type grouped struct {
	input         scan.Plan
	keys          []expr.Expr
	calls         []Call
	usePartitions bool

	fields  []vector.Field // of all the keys, then all the calls
	columns []int          // the positions in fields of the output's columns
}

func (g grouped) Fields() []vector.Field { return vector.Pick(nil, g.fields, g.columns) }

func (g grouped) Project(columns []int) scan.Plan {
	g.columns = vector.Pick(nil, g.columns, columns)
	return g
}

// Filter applies a test on keys to the input, where it may skip files: the rows of
// a group all pass or all fail. Floats are left alone, as a test can tell -0.0 from
// the 0.0 that it is grouped with.
func (g grouped) Filter(predicate scan.Predicate) scan.Plan {
	onOther := func(c *expr.Column) bool {
		t := c.Type()
		return g.columns[c.Index] >= len(g.keys) || len(c.Path) > 0 || t.Kind == vector.Float || t.Storage() == vector.Nested
	}
	if len(g.keys) == 0 || slices.ContainsFunc(expr.Columns(predicate.Expr), onOther) {
		return nil
	}
	predicate.Expr = expr.Replace(predicate.Expr, func(c *expr.Column) expr.Expr { return g.keys[g.columns[c.Index]] })
	g.input = scan.Filter(g.input, predicate)
	return g
}

func (g grouped) Explain(ctx context.Context, run *scan.Run, report *scan.Report) (err error) {
	l := g.layOut()
	way, parts := l.slowestWay(ctx, run)
	read := l.rows
	if way == fromMetadata {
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

func (g grouped) Parts(ctx context.Context, run *scan.Run, _ scan.Grain) iter.Seq2[scan.Part, error] {
	return func(yield func(scan.Part, error) bool) {
		groups, err := g.layOut().aggregate(ctx, run)
		if err != nil {
			yield(scan.Part{}, err)
			return
		}
		for part := range groups.parts() {
			if !yield(part, nil) {
				return
			}
		}
	}
}
