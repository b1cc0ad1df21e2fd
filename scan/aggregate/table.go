package aggregate

import (
	"context"

	"golang.org/x/sync/errgroup"

	"prunefs/scan"
	"prunefs/scan/order/runs"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// mostKeys keeps the numbers of a table's keys within 32 bits on any budget.
const mostKeys = 1 << 26

// aggregation is one execution of an aggregate.
//
// Each row of its set is a tag and then the exported state of each measure. A row with
// tag 0 has a group's key. A row with tag n has that key followed by n and a value of
// the nth distinct column, so it sorts after its group and next to its duplicates.
type aggregation struct {
	*layout
	run    *scan.Run
	set    *runs.Set
	tables runs.Workspaces[table]

	emptyStates []*vector.Vector // one row, for rows of distinct values to carry
}

func (l *layout) aggregate(ctx context.Context, run *scan.Run) (*result, error) {
	var emptyStates []*vector.Vector
	for _, a := range l.newAccumulators() {
		a.resize(1)
		emptyStates = a.export(emptyStates, []int32{0})
	}
	types := []*vector.Type{vector.Int64Type}
	for _, column := range emptyStates {
		types = append(types, column.Type)
	}
	a := &aggregation{layout: l, run: run, set: runs.NewSet(run.Env, types), emptyStates: emptyStates}
	a.tables.New = a.newTable
	defer a.set.Close()
	if err := a.readAll(ctx); err != nil {
		return nil, err
	}
	if err := a.set.Finish(ctx); err != nil {
		return nil, err
	}
	c := l.newCombiner(run)
	if err := a.set.ReadWithKeys(ctx, c.add); err != nil {
		return nil, err
	}
	if len(l.keys) == 0 && a.set.Rows() == 0 {
		c.keys.Append(nil)
	}
	return c.result, c.finishGroups()
}

func (a *aggregation) readAll(ctx context.Context) error {
	parts := a.summarisedParts(ctx, a.run)
	if parts == nil {
		parts = a.rows.Parts(ctx, a.run, scan.RowGroups)
	}
	err := runs.EachPart(ctx, a.run, parts, a.readPart)
	var flushes errgroup.Group
	for _, t := range a.tables.Drain() {
		flushes.Go(func() error {
			defer t.lease.Release()
			if err != nil {
				return err
			}
			return a.run.Env.Budget.Work(ctx, t.flush)
		})
	}
	if flushErr := flushes.Wait(); flushErr != nil {
		return flushErr
	}
	return err
}

func (a *aggregation) readPart(ctx context.Context, part scan.Part) error {
	if part.Rows == 0 {
		return nil
	}
	var t *table
	defer func() { a.tables.Return(t) }()
	if s := a.summarise(part); s != nil {
		return a.run.Env.Budget.Work(ctx, func() error {
			t = a.tables.Take()
			return t.addSummary(s)
		})
	}
	key, sole := a.soleKey(part)
	return part.Produce(ctx, func(batch *vector.Batch) error {
		if t == nil {
			t = a.tables.Take()
		}
		if sole {
			t.addToGroup(key, batch)
		} else {
			t.addRows(batch)
		}
		t.addDistinct(batch)
		return t.flushIfFull()
	})
}

// table holds the groups that one thread has seen.
type table struct {
	*aggregation
	lease        spill.Lease
	groups       *index
	accumulators []accumulator
	seen         []*index         // for each distinct column
	tags         []*vector.Vector // one row for each tag
}

func (a *aggregation) newTable() *table {
	t := &table{aggregation: a, lease: spill.WorkLease(a.run.Env.Budget, 1)}
	for tag := range len(a.distinct) + 1 {
		t.tags = append(t.tags, vector.Of(vector.Int64Type, vector.Value{Int: int64(tag)}))
	}
	t.empty()
	return t
}

func (t *table) empty() {
	t.groups, t.accumulators, t.seen = new(index), t.newAccumulators(), nil
	for range t.distinct {
		t.seen = append(t.seen, new(index))
	}
	t.lease.Release()
}

func (t *table) find(keys []*vector.Vector, rows int) []int32 {
	groups := t.groups.find(keys, rows)
	for _, a := range t.accumulators {
		a.resize(t.groups.keys.Len())
	}
	return groups
}

func (t *table) addRows(batch *vector.Batch) {
	groups := t.find(batch.Columns[:len(t.keys)], batch.Rows)
	for i, m := range t.measures {
		t.accumulators[i].addEach(groups, argument(m, batch))
	}
}

func (t *table) addToGroup(key []*vector.Vector, batch *vector.Batch) {
	group := t.find(key, 1)[0]
	for i, m := range t.measures {
		t.accumulators[i].addAll(group, argument(m, batch))
	}
}

func argument(m measure, batch *vector.Batch) *vector.Vector {
	if m.kind == rowCount {
		return &vector.Vector{Type: vector.NullType, Len: batch.Rows}
	}
	return batch.Columns[m.column]
}

func (t *table) addDistinct(batch *vector.Batch) {
	for i, column := range t.distinct {
		keys := batch.Columns[:len(t.keys):len(t.keys)]
		t.seen[i].find(append(keys, vector.Repeat(t.tags[i+1], batch.Rows), batch.Columns[column]), batch.Rows)
	}
}

func (t *table) addSummary(s *summary) error {
	group := t.find(s.key, 1)[0]
	for i, value := range s.values {
		if c, ok := t.accumulators[i].(*counter); ok {
			c.of[group] += value.Int
		} else {
			t.accumulators[i].addAll(group, vector.Of(t.values[t.measures[i].column].Type(), value))
		}
	}
	return t.flushIfFull()
}

func (t *table) stateSize() (size int64) {
	for _, a := range t.accumulators {
		size += a.size()
	}
	return size
}

func (t *table) flushIfFull() error {
	size, keys := t.groups.size()+t.stateSize(), t.groups.keys.Len()
	for _, x := range t.seen {
		size, keys = size+x.size(), keys+x.keys.Len()
	}
	if keys < mostKeys && t.lease.Cover(size) {
		return nil
	}
	return t.flush()
}

// flush moves the table's content to the set.
func (t *table) flush() error {
	defer t.empty()
	var sorter sortkey.Sorter
	for tag, x := range append([]*index{t.groups}, t.seen...) {
		x.slots = nil
		if err := t.set.Add(runs.Place{}, t.rowsOf(tag, &x.keys), sorter.Sort(&x.keys)); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) rowsOf(tag int, keys *sortkey.List) runs.Rows {
	pick := func(columns []*vector.Vector, rows []int32) []*vector.Vector {
		columns = append(columns, vector.Repeat(t.tags[tag], len(rows)))
		if tag > 0 {
			for _, empty := range t.emptyStates {
				columns = append(columns, vector.Repeat(empty, len(rows)))
			}
			return columns
		}
		for _, a := range t.accumulators {
			columns = a.export(columns, rows)
		}
		return columns
	}
	return runs.Rows{Keys: keys, Bytes: max(t.stateSize()*oneIf(tag == 0), int64(8*len(t.emptyStates)*keys.Len())), Pick: pick}
}
