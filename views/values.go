package views

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/aggregate"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
)

const (
	// maxInnerValues is the most distinct values that an inner view may give.
	maxInnerValues = 5_000_000
	// fewInnerRows is how many rows are taken as they are, repeats and all.
	fewInnerRows = 100_000

	maxByValues = 10_000
	// maxNameBytes is the longest name that every kernel takes from a file system.
	maxNameBytes = 1024
)

// runnable returns the query's rows, for which it runs any inner views.
func (t *Tree) runnable(ctx context.Context, q *query) (*relation, error) {
	if len(q.inner) == 0 {
		return q.checked, nil
	}
	return t.bindWithValues(ctx, q)
}

func (t *Tree) bindWithValues(ctx context.Context, q *query) (*relation, error) {
	values := map[int]*vector.Vector{}
	for at, s := range q.view.steps {
		if s.inner != nil {
			var err error
			if values[at], err = t.innerValues(ctx, q.inner[at], q.checked.takesMany[at]); err != nil {
				return nil, err
			}
		}
	}
	return q.bind(values)
}

// key identifies the rows of a query.
func (q *query) key() string {
	var key strings.Builder
	key.WriteString(q.version)
	q.view.spell(&key)
	return key.String()
}

func (v *view) spell(w *strings.Builder) {
	for _, s := range v.steps {
		fmt.Fprintf(w, "(%s %q %v", s.word, s.argument, s.sealed)
		if s.inner != nil {
			s.inner.spell(w)
		}
		w.WriteString(")")
	}
}

// innerValues returns the one column of an inner view. It is kept, since every
// output file and part of the outer view needs it.
func (t *Tree) innerValues(ctx context.Context, q *query, many bool) (*vector.Vector, error) {
	key := fmt.Sprint("views inner ", many, q.key())
	return metacache.Get(ctx, t.env.Cache, key, func(ctx context.Context) (*vector.Vector, int64, error) {
		rows, err := t.runnable(ctx, q)
		if err != nil {
			return nil, 0, err
		}
		plan := rows.output()
		if !many {
			return t.collect(ctx, plan, 2) // a second row is all that the refusal needs
		}
		values, size, err := t.collect(ctx, plan, fewInnerRows+1)
		if err != nil || values.Len <= fewInnerRows {
			return values, size, err
		}
		if plan, err = rows.distinct(plan, &expr.Column{Field: plan.Fields()[0]}); err != nil {
			return nil, 0, err
		}
		if values, size, err = t.collect(ctx, plan, maxInnerValues+1); err == nil && values.Len > maxInnerValues {
			return nil, 0, badArgument(fmt.Errorf("the view after from/ has more than 5,000,000 distinct values; %s", joinAdvice))
		}
		return values, size, err
	})
}

const joinAdvice = "join the two views' data.parquet in DuckDB instead"

func (r *relation) distinct(plan scan.Plan, c *expr.Column) (scan.Plan, error) {
	plan, err := aggregate.Group(plan, []string{c.Field.Name}, []expr.Expr{c}, nil, aggregate.Options{UsePartitions: !r.options.IgnorePartitionInfo, UseStatistics: true})
	if err != nil {
		return nil, badArgument(err)
	}
	return plan, nil
}

// collect returns the first rows of a plan of one column, and their size in bytes.
// The outer view's filter holds them in memory, so they must fit a share of it.
func (t *Tree) collect(ctx context.Context, plan scan.Plan, limit int64) (*vector.Vector, int64, error) {
	run := scan.NewRun(t.env)
	defer run.Close()
	values, room := vector.NewBuilder(plan.Fields()[0].Type), t.env.Budget.Operators.Size()
	add := func(b *vector.Batch) error {
		if values.Append(b.Columns[0]); values.Size() > room {
			return fmt.Errorf("the values of a view after from/ or by/ take more than %s; raise --memory, or %s",
				humanize.IBytes(uint64(room)), joinAdvice)
		}
		return nil
	}
	for part, err := range scan.Slice(plan, 0, limit).Parts(ctx, run, scan.Slices) {
		if err == nil {
			err = part.Produce(ctx, add)
		}
		if err != nil {
			return nil, 0, err
		}
	}
	return values.Vector(), values.Size(), nil
}

// distinctValues returns the directories of by/COLUMN.
func (t *Tree) distinctValues(ctx context.Context, q *query) ([]string, error) {
	return metacache.Get(ctx, t.env.Cache, "views by "+q.key(), func(ctx context.Context) ([]string, int64, error) {
		rows, err := t.runnable(ctx, q)
		if err != nil {
			return nil, 0, err
		}
		inputs := []scan.Plan{rows.plan}
		// A column of ids is refused from its first rows, without grouping them all.
		if source := rows.columnsOf([]expr.Expr{rows.by})[0].source; !rows.mixesFiles && !slices.Contains(q.table.Partitions, source) {
			inputs = []scan.Plan{scan.Slice(rows.plan, 0, 5*maxByValues), rows.plan}
		}
		var values *vector.Vector
		for _, input := range inputs {
			if values, err = t.fewValues(ctx, rows, input); err != nil {
				return nil, 0, err
			}
		}
		return spellValues(rows.by.Field, values)
	})
}

func (t *Tree) fewValues(ctx context.Context, rows *relation, input scan.Plan) (*vector.Vector, error) {
	plan, err := rows.distinct(input, rows.by)
	if err != nil {
		return nil, err
	}
	values, _, err := t.collect(ctx, plan, maxByValues+1)
	if err == nil && values.Len > maxByValues {
		err = badArgument(fmt.Errorf("%s has more than 10,000 values, too many to list; filter first, or read group/%s/data.csv",
			rows.by, grammar.Escape(rows.by.Field.Name)))
	}
	return values, err
}

func spellValues(field vector.Field, values *vector.Vector) (names []string, size int64, err error) {
	for i := range values.Len {
		name := grammar.Equality(field, values.Value(i))
		if len(name) > maxNameBytes {
			return nil, 0, badArgument(fmt.Errorf("%s has a value too long to name a directory (the limit is %d bytes); read group/%s/data.csv",
				field.Name, maxNameBytes, grammar.Escape(field.Name)))
		}
		names, size = append(names, name), size+int64(len(name))+16
	}
	return names, size, nil
}
