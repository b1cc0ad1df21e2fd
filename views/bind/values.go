package bind

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/logical"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

// This file runs the views whose values become part of a plan or a listing: those after
// from/ in a dynamic filter, and by/.

const (
	// maxInnerValues is the most distinct values that an inner view may give.
	maxInnerValues = 5_000_000
	// fewInnerRows is how many rows are taken as they are, repeats and all.
	fewInnerRows = 100_000

	maxByValues = 10_000
	// maxNameBytes is the longest name that every kernel takes from a file system.
	maxNameBytes = 1024

	joinAdvice = "join the two views' data.parquet in DuckDB instead"
)

// An innerRunner returns the one column of an inner view, as a type. Unless it may have
// many rows, two are enough.
type innerRunner func(inner *Query, as *vector.Type, many bool) (*vector.Vector, error)

// Rows returns the query's rows, for which it runs the inner views of any dynamic filters.
func (q *Query) Rows(ctx context.Context) (*Relation, error) {
	if q.Checked != nil && !q.HasInnerViews() {
		return q.Checked, nil
	}
	return q.bind(func(inner *Query, as *vector.Type, many bool) (*vector.Vector, error) {
		// They are kept, since every output file and part of the outer view needs them.
		key := fmt.Sprint("views inner ", many, as, inner.Identity)
		return metacache.Get(ctx, q.binder.lake.Env.Cache, key, func(ctx context.Context) (*vector.Vector, int64, error) {
			return inner.innerValues(ctx, as, many)
		})
	})
}

func (q *Query) innerValues(ctx context.Context, as *vector.Type, many bool) (*vector.Vector, int64, error) {
	rows, err := q.Rows(ctx)
	if err != nil {
		return nil, 0, err
	}
	value := rows.readAs(&expr.Column{Field: rows.columns[0].Field}, as)
	if !many {
		return q.collect(ctx, *rows, value, false, 2)
	}
	values, size, err := q.collect(ctx, *rows, value, false, fewInnerRows+1)
	if err != nil || values.Len <= fewInnerRows {
		return values, size, err
	}
	values, size, err = q.collect(ctx, *rows, value, true, maxInnerValues+1)
	if err == nil && values.Len > maxInnerValues {
		err = route.BadArgument(errors.New("the view after from/ has more than 5,000,000 distinct values; " + joinAdvice))
	}
	return values, size, err
}

// collect returns the first values of an expression over a relation, and their size in
// bytes. The outer view's filter holds them in memory, so they must fit a share of it.
func (q *Query) collect(ctx context.Context, rows Relation, value expr.Expr, distinct bool, limit int64) (*vector.Vector, int64, error) {
	only := grammar.Outputs{Names: []string{value.String()}, Exprs: []expr.Expr{value}}
	if !distinct {
		rows.project(only)
	} else if err := rows.aggregate(only, nil, q.View.Node.Options); err != nil {
		return nil, 0, err
	}
	if err := rows.head(limit).build(q.binder.rewrites); err != nil {
		return nil, 0, route.BadArgument(err)
	}
	run := scan.NewRun(q.binder.lake.Env)
	defer run.Close()
	values, room := vector.NewBuilder(value.Type()), run.Env.Budget.Operators.Size()
	add := func(b *vector.Batch) error {
		values.Append(b.Columns[0])
		if values.Size() > room {
			return fmt.Errorf("the values of a view after from/ or by/ take more than %s; raise --memory, or %s",
				humanize.IBytes(uint64(room)), joinAdvice)
		}
		return nil
	}
	if err := scan.Consume(ctx, run, rows.Plan.Parts(ctx, run, scan.Slices), add); err != nil {
		return nil, 0, err
	}
	return values.Vector(), values.Size(), nil
}

// head cuts the relation to its first rows, and returns it.
func (r *Relation) head(rows int64) *Relation {
	r.node = &logical.Limit{Input: r.node, Range: logical.Range{Limit: rows}}
	return r
}

// Values returns the directories of a view that ends with by/COLUMN.
func (q *Query) Values(ctx context.Context) ([]string, error) {
	return metacache.Get(ctx, q.binder.lake.Env.Cache, "views by "+q.Identity, func(ctx context.Context) ([]string, int64, error) {
		rows, err := q.Rows(ctx)
		if err != nil {
			return nil, 0, err
		}
		// A column of ids is refused from its first rows, without grouping them all.
		if !rows.MixesFiles && !slices.Contains(q.Snapshot.Partitions, rows.columnOf(rows.by).source) {
			first := *rows
			if _, err := q.fewValues(ctx, first.head(5*maxByValues)); err != nil {
				return nil, 0, err
			}
		}
		values, err := q.fewValues(ctx, rows)
		if err != nil {
			return nil, 0, err
		}
		return rows.spellValues(values)
	})
}

func (q *Query) fewValues(ctx context.Context, rows *Relation) (*vector.Vector, error) {
	values, _, err := q.collect(ctx, *rows, rows.by, true, maxByValues+1)
	if err == nil && values.Len > maxByValues {
		err = route.BadArgument(fmt.Errorf("%s has more than 10,000 values, too many to list; filter first, or read group/%s/data.csv",
			rows.by, grammar.Escape(rows.by.Field.Name)))
	}
	return values, err
}

func (r *Relation) spellValues(values *vector.Vector) (names []string, size int64, err error) {
	field := r.by.Field
	for i := range values.Len {
		name := r.scope().Equality(field, values.Value(i))
		if len(name) > maxNameBytes {
			return nil, 0, route.BadArgument(fmt.Errorf("%s has a value too long to name a directory (the limit is %d bytes); read group/%s/data.csv",
				field.Name, maxNameBytes, grammar.Escape(field.Name)))
		}
		names, size = append(names, name), size+int64(len(name))+16
	}
	return names, size, nil
}
