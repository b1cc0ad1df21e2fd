package rowtest

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// Table is rows in parts, which have true bounds. Every other part is
// dictionary-coded, and every third does not know its number of rows.
type Table struct {
	Types []*vector.Type
	Parts [][][]any
	Reads atomic.Int64 // of parts
	// Bounds, if set, stands in for the exact ones that a part would otherwise have.
	Bounds func(part, column int) expr.Bounds
}

// Column returns a reference to a column.
func (t *Table) Column(i int) *expr.Column {
	return &expr.Column{Index: i, Field: vector.Field{Name: fmt.Sprint("c", i), Type: t.Types[i], Nullable: true}}
}

// Plan returns the rows as a plan.
func (t *Table) Plan() scan.Plan {
	fields := make([]vector.Field, len(t.Types))
	for i := range fields {
		fields[i] = t.Column(i).Field
	}
	return scan.Generate(fields, func(_ context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
		return func(yield func(scan.Part, error) bool) {
			for number := range t.Parts {
				if !yield(t.part(run, number), nil) {
					return
				}
			}
		}
	})
}

func (t *Table) part(run *scan.Run, number int) scan.Part {
	rows := t.Parts[number]
	columns := make([]*vector.Vector, len(t.Types))
	for i, typ := range t.Types {
		columns[i] = Vector(typ, Column(rows, i))
		if number%2 == 1 && typ.Storage() != vector.Nested {
			columns[i] = coded(typ, Column(rows, i))
		}
	}
	stored := run.PartOf(columns)
	part := scan.Part{
		Rows:   stored.Rows,
		Bounds: func(column int) expr.Bounds { return bounds(t.Types[column], Column(rows, column)) },
		Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
			t.Reads.Add(1)
			return stored.Produce(ctx, emit)
		},
	}
	if len(rows) > 1 && number%2 == 0 {
		part.Slices = func(context.Context) []scan.Part {
			half := stored.Rows / 2
			return []scan.Part{scan.SlicePart(part, 0, half), scan.SlicePart(stored, half, stored.Rows)} // which count as one read
		}
	}
	if t.Bounds != nil {
		part.Bounds = func(column int) expr.Bounds { return t.Bounds(number, column) }
	}
	if number%3 == 2 {
		part.Rows = scan.Unknown
	}
	return part
}

func coded(t *vector.Type, values []any) *vector.Vector {
	v, codes := &vector.Vector{Type: t, Len: len(values)}, map[string]int32{}
	var entries []any
	for _, value := range values {
		if _, known := codes[Spell(value)]; !known {
			codes[Spell(value)], entries = int32(len(entries)), append(entries, value)
		}
		v.Codes = append(v.Codes, codes[Spell(value)])
	}
	v.Dict = Vector(t, entries)
	return v
}

func bounds(t *vector.Type, values []any) expr.Bounds {
	if t.Storage() == vector.Nested || len(values) == 0 {
		return expr.Bounds{}
	}
	rows := len(values)
	values = slices.DeleteFunc(values, func(value any) bool { return value == nil })
	b := expr.Bounds{Nulls: int64(rows - len(values)), HasNullCount: true, NoNulls: len(values) == rows, AllNulls: len(values) == 0}
	numbers := slices.DeleteFunc(values, func(value any) bool {
		f, isFloat := value.(float64)
		return isFloat && math.IsNaN(f)
	})
	b.NoNaN = len(numbers) == len(values)
	if len(numbers) > 0 {
		b.Min, b.Max = Value(slices.MinFunc(numbers, Compare)), Value(slices.MaxFunc(numbers, Compare))
		b.HasMin, b.HasMax, b.Exact = true, true, true
	}
	return b
}

// NewEnv returns an environment whose memory must all be free when the test ends.
func NewEnv(t testing.TB, threads int, memory int64) *scan.Env {
	env := &scan.Env{Budget: budget.New(threads, memory), SpillDir: t.TempDir()}
	t.Cleanup(func() {
		if pool := env.Budget.Operators; !pool.TryReserve(pool.Size()) {
			t.Error("memory was not given back")
		}
	})
	return env
}

// Read returns the rows of a plan, having checked that its parts and batches are as
// large as they say and as they can be.
func Read(ctx context.Context, env *scan.Env, plan scan.Plan) (all [][]any, err error) {
	run := scan.NewRun(env)
	defer run.Close()
	for rows, err := range scan.Ordered(ctx, run, plan.Parts(ctx, run, scan.Slices), readPart) {
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

func readPart(ctx context.Context, part scan.Part) (rows [][]any, err error) {
	err = part.Produce(ctx, func(batch *vector.Batch) error {
		if want := min(part.Rows-int64(len(rows)), vector.BatchRows); int64(batch.Rows) != want {
			return fmt.Errorf("a batch of %d rows, want %d", batch.Rows, want)
		}
		for i := range batch.Rows {
			row := make([]any, len(batch.Columns))
			for j, column := range batch.Columns {
				row[j] = At(column, i)
			}
			rows = append(rows, row)
		}
		return nil
	})
	if err == nil && int64(len(rows)) != part.Rows {
		err = fmt.Errorf("a part of %d rows, want %d", len(rows), part.Rows)
	}
	return rows, err
}

// MustRead is Read of a plan that must not fail.
func MustRead(t testing.TB, env *scan.Env, plan scan.Plan) [][]any {
	t.Helper()
	rows, err := Read(t.Context(), env, plan)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// Match fails the test at the first row that is not the same as the wanted one.
func Match(t testing.TB, got, want [][]any, same func(got, want []any) bool) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !same(got[i], want[i]) {
			t.Fatalf("row %d is %s, want %s", i, Spell(got[i]), Spell(want[i]))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d rows, want %d", len(got), len(want))
	}
}

// Identical reports whether nothing tells two rows apart, not even the sign of a zero.
func Identical(a, b []any) bool { return Spell(a) == Spell(b) }
