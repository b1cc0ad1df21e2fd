package join

import (
	"context"
	"iter"
	"math"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// loader collects the rows of a right side.
type loader struct {
	builders       []*vector.Builder
	rows, expected int64
	limit          int64             // in bytes
	grow           func(int64) error // is told the size so far
}

// load reads a plan of some keys and the added columns, and tells grow the size of its table so far.
func load(ctx context.Context, env *scan.Env, plan scan.Plan, keys int, grow func(int64) error) (*hashTable, error) {
	run := scan.NewRun(env)
	defer run.Close()
	l := &loader{limit: env.Budget.Tables.Size(), grow: grow}
	for _, field := range plan.Fields() {
		l.builders = append(l.builders, vector.NewBuilder(field.Type))
	}
	if err := scan.Consume(ctx, run, l.expecting(plan.Parts(ctx, run, scan.Slices)), l.add); err != nil {
		return nil, err
	}
	t := &hashTable{rows: int32(l.rows)}
	for _, builder := range l.builders[:keys] {
		t.keys = append(t.keys, builder.Vector())
	}
	for _, builder := range l.builders[keys:] {
		t.added = append(t.added, newColumn(builder))
		if v := builder.Vector(); v.Type.Storage() == vector.Nested {
			t.nested = append(t.nested, v)
		}
	}
	t.index()
	return t, nil
}

// expecting holds parts back for as long as they know their rows. If all do, each column is allocated
// once, where growing it bit by bit would take longer than reading it.
func (l *loader) expecting(parts iter.Seq2[scan.Part, error]) iter.Seq2[scan.Part, error] {
	const mostHeld = 1000 // each may keep a footer in memory
	return func(yield func(scan.Part, error) bool) {
		var held []scan.Part
		yieldHeld := func() bool {
			for len(held) > 0 && yield(held[0], nil) {
				held = held[1:]
			}
			return len(held) == 0
		}
		rows, allKnown := int64(0), true
		for part, err := range parts {
			if err != nil {
				yield(part, err)
				return
			}
			held, rows = append(held, part), rows+part.Rows
			allKnown = allKnown && part.Rows != scan.Unknown && len(held) < mostHeld
			if !allKnown && !yieldHeld() {
				return
			}
		}
		if !allKnown {
			return
		}
		if err := l.expect(rows); err != nil {
			yield(scan.Part{}, err)
			return
		}
		yieldHeld()
	}
}

// expect makes room for so many rows, a column at a time, so that it stops soon if they do not fit.
func (l *loader) expect(rows int64) error {
	l.expected = rows
	for _, builder := range l.builders {
		if err := l.account(); err != nil {
			return err
		}
		builder.Grow(int(rows) + 1) // newColumn adds a null
	}
	return nil
}

func (l *loader) add(batch *vector.Batch) error {
	// One row can spell out to any size, so it is measured before it is copied.
	if batch.Rows == 1 && int64(batch.Size()) > l.limit {
		return budget.ErrTableTooLarge
	}
	for i, builder := range l.builders {
		builder.Append(batch.Columns[i])
	}
	l.rows += int64(batch.Rows)
	return l.account()
}

func (l *loader) account() error {
	rows := max(l.rows, l.expected)
	if rows >= math.MaxInt32 {
		return budget.ErrTableTooLarge
	}
	size := rows * indexBytesPerRow
	for _, builder := range l.builders {
		size += builder.Size()
	}
	return l.grow(size)
}
