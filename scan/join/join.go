package join

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// Spec describes a join on equal keys. A null key equals nothing.
type Spec struct {
	Left, Right scan.Plan
	// The keys at one position have the same flat type.
	LeftKeys, RightKeys []expr.Expr
	// Added are the columns of Right that follow Left's in the result, under these fields.
	Added []*expr.Column
	// Outer keeps each left row that has no match, with nulls.
	Outer bool
	// Identity is equal for two joins only if their right keys and Added are equal, in
	// every row. The right side is read once for all of them.
	Identity string
	// Narrow, if set, is given the values of each right key. It returns Left, perhaps
	// without some rows that have other keys.
	Narrow func(values []*vector.Vector) (scan.Plan, error)
}

// maxNarrowingRows is the largest right side whose keys are worth a filter on the left.
const maxNarrowingRows = 5_000_000

// New returns the plan of a join. Its rows keep the order of the left side, and then that
// of the right, which is held in memory.
func New(spec Spec) scan.Plan {
	added := make([]vector.Field, len(spec.Added))
	for i, c := range spec.Added {
		added[i] = c.Field
	}
	return hashJoin{newLayout(spec.Left, added...), spec}
}

type hashJoin struct {
	layout
	Spec
}

func (j hashJoin) Project(columns []int) scan.Plan {
	j.layout = j.project(columns)
	return j
}

// right returns the plan of the right keys, and then the added columns that are wanted.
func (j hashJoin) right() scan.Plan {
	values := slices.Clone(j.RightKeys)
	_, added := j.split()
	for _, c := range vector.Pick(nil, j.Added, added) {
		values = append(values, c)
	}
	return scan.Project(j.Right, make([]string, len(values)), values)
}

// prepare reads the right side, and returns it with what to read of the left.
func (j hashJoin) prepare(ctx context.Context, run *scan.Run) (*hashTable, scan.Plan, error) {
	_, added := j.split()
	key := fmt.Sprint("join ", added, j.Identity)
	table, err := metacache.Get(ctx, run.Env.Cache, key, func(ctx context.Context) (*hashTable, int64, error) {
		return load(ctx, run.Env, j.right(), len(j.RightKeys))
	})
	if err != nil {
		return nil, nil, err
	}
	// While the table is in use, sorts and aggregates have that much less, and spill sooner.
	if pool := run.Env.Budget.Operators; pool.TryReserve(table.size) {
		run.OnClose(func() { pool.Release(table.size) })
	}
	left := j.Left
	if j.Narrow != nil && table.rows <= maxNarrowingRows {
		left, err = j.Narrow(table.keys)
		if err != nil {
			return nil, nil, err
		}
	}
	return table, j.read(left, j.LeftKeys...), nil
}

func (j hashJoin) Explain(ctx context.Context, run *scan.Run, report *scan.Report) (err error) {
	left := j.read(j.Left, j.LeftKeys...)
	if j.Narrow != nil {
		_, left, err = j.prepare(ctx, run)
	}
	if err == nil {
		err = left.Explain(ctx, run, report)
	}
	if err != nil {
		return err
	}
	// The run's figures are about the left side.
	rightRun, right := scan.NewRun(run.Env), new(scan.Report)
	defer rightRun.Close()
	err = j.right().Explain(ctx, rightRun, right)
	report.AddAll("right ", right)
	return err
}

func (j hashJoin) Parts(ctx context.Context, run *scan.Run, grain scan.Grain) iter.Seq2[scan.Part, error] {
	return func(yield func(scan.Part, error) bool) {
		table, left, err := j.prepare(ctx, run)
		if err != nil {
			yield(scan.Part{}, err)
			return
		}
		j.parts(ctx, run, grain, left, func() expander { return newProbe(table, j.Outer).expand })(yield)
	}
}
