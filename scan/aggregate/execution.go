package aggregate

import (
	"context"
	"slices"

	"prunefs/scan"
	"prunefs/scan/aggregate/hashagg"
	"prunefs/scan/budget"
	"prunefs/scan/order/runs"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

type (
	aggregation = hashagg.Aggregation[accumulator]
	writer      = hashagg.Writer[accumulator]
	table       = hashagg.Table[accumulator]
)

// execution is one run of an aggregate.
type execution struct {
	*layout
	run      *scan.Run
	groups   *aggregation
	deferred []int // the columns that the measures take, if rows may be deferred
	distinct []distinctValues
	arenas   budget.Pool[columnArena]
}

// distinctValues serves a count of distinct values. It groups the rows by the keys and the
// value, and each of its groups then adds one to the count of its keys.
type distinctValues struct {
	measure int
	pairs   *aggregation
}

// start returns an execution whose memory lasts no longer than the run.
func (l *layout) start(run *scan.Run) *execution {
	e := &execution{layout: l, run: run}
	spec := hashagg.Spec[accumulator]{NewAccumulators: l.newAccumulators, Aggregations: 1}
	for _, key := range l.keys {
		spec.KeyTypes = append(spec.KeyTypes, key.Type())
	}
	for i, m := range l.measures {
		switch m.kind {
		case distinctCount:
			spec.Aggregations++
			e.distinct = append(e.distinct, distinctValues{measure: i})
		case allValues, allTexts:
			spec.Unbounded, spec.KeepsRows = "the values of one group of string_agg or of a quantile", true
			spec.OneGroupPerKey = spec.OneGroupPerKey || m.kind == allTexts
		}
	}
	spec.Deferrable, e.deferred = l.deferrable()
	e.groups = hashagg.New(run.Env, spec)
	for i, d := range e.distinct {
		e.distinct[i].pairs = hashagg.New(run.Env, hashagg.Spec[accumulator]{
			KeyTypes:        append(slices.Clone(spec.KeyTypes), l.values[l.measures[d.measure].first].Type()),
			NewAccumulators: func() []accumulator { return nil },
			Aggregations:    spec.Aggregations,
		})
	}
	run.OnClose(e.close)
	return e
}

func (e *execution) close() {
	e.groups.Close()
	for _, d := range e.distinct {
		d.pairs.Close()
	}
}

// aggregate reads the input, and returns the groups as parts that can each be produced once.
func (e *execution) aggregate(ctx context.Context) ([]scan.Part, error) {
	partitions, err := e.readAll(ctx)
	if err != nil {
		e.close()
		return nil, err
	}
	parts := make([]scan.Part, len(partitions))
	for i, partition := range partitions {
		parts[i] = scan.Part{Rows: scan.Unknown, Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
			return e.groups.Merge(ctx, partition, func(t *table) error { return e.finish(ctx, t, emit) })
		}}
	}
	return parts, nil
}

func (e *execution) readAll(ctx context.Context) ([]hashagg.Partition, error) {
	if len(e.keys) == 0 { // the one group is there even if no row is
		if err := e.groups.NewWriter().Add(ctx, nil, 1, func([]accumulator, []int32) {}); err != nil {
			return nil, err
		}
	}
	parts := e.partsInMetadata(ctx, e.run)
	if parts == nil {
		parts = scan.Balanced(ctx, e.run, e.rows, func(part scan.Part) bool { return e.fromMetadata(part) != nil })
	}
	if err := runs.EachPart(ctx, e.run.Env, runs.Number(parts), e.readPart); err != nil {
		return nil, err
	}
	for _, d := range e.distinct {
		if err := e.countDistinct(ctx, d); err != nil {
			return nil, err
		}
	}
	return e.groups.Finish(ctx)
}

func (e *execution) readPart(ctx context.Context, part runs.NumberedPart) error {
	if part.Rows == 0 {
		return nil
	}
	groups := e.groups.NewWriter()
	if proven := e.fromMetadata(part.Part); proven != nil {
		return e.run.Env.Budget.Work(ctx, func() error { return e.addProven(ctx, groups, proven) })
	}
	pairs := make([]*writer, len(e.distinct))
	for i, d := range e.distinct {
		pairs[i] = d.pairs.NewWriter()
	}
	key, hasOneKey := e.soleKey(part.Part)
	if !hasOneKey {
		key = nil
	}
	position := part.Position(0)
	return part.Produce(ctx, func(batch *vector.Batch) error {
		if err := vector.CheckRowSize(batch.Columns...); err != nil {
			return err
		}
		for i, d := range e.distinct {
			columns := append(slices.Clone(batch.Columns[:len(e.keys)]), batch.Columns[e.measures[d.measure].first])
			if err := pairs[i].Add(ctx, columns, batch.Rows, func([]accumulator, []int32) {}); err != nil {
				return err
			}
		}
		if len(e.distinct) > 0 && len(e.distinct) == len(e.measures) {
			return nil // countDistinct will make every group
		}
		err := e.addBatch(ctx, groups, key, batch, position)
		position += int64(batch.Rows)
		return err
	})
}

// addBatch adds rows to their groups. A key that is not nil is that of all the rows.
func (e *execution) addBatch(ctx context.Context, w *writer, key []*vector.Vector, batch *vector.Batch, position int64) error {
	keys := batch.Columns[:len(e.keys)]
	switch {
	case key != nil:
		return w.Add(ctx, key, 1, func(accumulators []accumulator, groups []int32) {
			for i, m := range e.measures {
				if m.kind != distinctCount {
					addToOne(accumulators[i], groups[0], m.arguments(batch, position))
				}
			}
		})
	case e.deferred != nil:
		arguments := make([]*vector.Vector, len(e.deferred))
		for i, column := range e.deferred {
			arguments[i] = batch.Columns[column]
		}
		return w.AddRows(ctx, keys, arguments, batch.Rows)
	}
	return w.Add(ctx, keys, batch.Rows, func(accumulators []accumulator, groups []int32) {
		e.update(accumulators, groups, batch, position)
	})
}

// update adds each row of a batch to its group.
func (l *layout) update(accumulators []accumulator, groups []int32, batch *vector.Batch, position int64) {
	ends := longRuns(groups)
	for i, m := range l.measures {
		if m.kind != distinctCount {
			addRuns(accumulators[i], groups, ends, m.arguments(batch, position))
		}
	}
}

// deferrable returns nothing unless rows may be added late. It also lists the columns of their arguments.
func (l *layout) deferrable() (d *hashagg.Deferrable[accumulator], columns []int) {
	d = new(hashagg.Deferrable[accumulator])
	for _, m := range l.measures {
		if m.kind > total {
			return nil, nil
		}
		for _, column := range []int{m.first, m.second} {
			if column == none || m.kind == distinctCount || slices.Contains(columns, column) {
				continue
			}
			t := l.values[column].Type()
			if t.Storage() == vector.Strings || t.Storage() == vector.Nested {
				return nil, nil
			}
			columns, d.ArgumentTypes = append(columns, column), append(d.ArgumentTypes, t)
		}
	}
	_, rows := l.placeAccumulators()
	d.StateBytes = 8 * rows.width()
	d.Update = func(accumulators []accumulator, groups []int32, arguments []*vector.Vector) {
		batch := &vector.Batch{Rows: len(groups), Columns: make([]*vector.Vector, len(l.values))}
		for i, column := range columns {
			batch.Columns[column] = arguments[i]
		}
		l.update(accumulators, groups, batch, 0)
	}
	return d, columns
}

func (e *execution) addProven(ctx context.Context, w *writer, proven *provenGroup) error {
	return w.Add(ctx, proven.key, 1, func(accumulators []accumulator, groups []int32) {
		for i, value := range proven.values {
			if c, ok := accumulators[i].(*counter); ok {
				*c.all().at(groups[0]) += value.Int
			} else {
				accumulators[i].addEach(groups, arguments{rows: 1, first: vector.Of(e.values[e.measures[i].first].Type(), value)})
			}
		}
	})
}

func (e *execution) countDistinct(ctx context.Context, d distinctValues) error {
	partitions, err := d.pairs.Finish(ctx)
	if err != nil {
		return err
	}
	return parallel.Each(ctx, len(partitions), e.run.Env.Budget.Threads, func(ctx context.Context, i int) error {
		w, keys := e.groups.NewWriter(), make([]*vector.Vector, len(e.keys))
		return d.pairs.Merge(ctx, partitions[i], func(pairs *table) error {
			return e.eachSpan(ctx, pairs, func(s span) error {
				rows := 1 // if there are no keys
				for column := range keys {
					keys[column], rows = pairs.Key(column, s.from, s.to), s.len()
				}
				return w.Add(ctx, keys, rows, func(accumulators []accumulator, groups []int32) {
					accumulators[d.measure].(*counter).addValues(groups, pairs.Key(len(keys), s.from, s.to))
				})
			})
		})
	})
}

// eachSpan visits the groups of a table a batch at a time, and lets other views run in between.
func (e *execution) eachSpan(ctx context.Context, t *table, visit func(span) error) error {
	columns := e.arenas.TakeOrNew()
	defer e.arenas.Put(columns)
	for from, step := 0, e.groups.BatchRows(); from < t.Len(); from += step {
		if err := e.run.Env.Budget.Yield(ctx); err != nil {
			return err
		}
		columns.used = 0
		if err := visit(span{from, min(from+step, t.Len()), columns}); err != nil {
			return err
		}
	}
	return nil
}

// finish lends emit the output rows of a table.
func (e *execution) finish(ctx context.Context, t *table, emit func(*vector.Batch) error) error {
	return e.eachSpan(ctx, t, func(s span) error {
		batch := &vector.Batch{Rows: s.len()}
		for _, finish := range e.finishers {
			column, err := finish(finished{t, s})
			if err != nil {
				return err
			}
			batch.Columns = append(batch.Columns, column)
		}
		return batch.EachWithin(vector.BatchBytes, emit)
	})
}
