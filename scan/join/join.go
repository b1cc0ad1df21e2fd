package join

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/dustin/go-humanize"

	"prunefs/scan"
	"prunefs/scan/budget"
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
	// without some rows that have other keys. It must not keep the values.
	Narrow func(values []*vector.Vector) (scan.Plan, error)
}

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

// withTable calls use with the right side. Parts hold that only while they run, so that a
// result that lies idle takes no memory from other joins.
func (j hashJoin) withTable(ctx context.Context, env *scan.Env, use func(context.Context, *hashTable) error) error {
	_, added := j.split()
	loadRight := func(ctx context.Context, grow func(int64) error) (any, error) {
		return load(ctx, env, j.right(), len(j.RightKeys), grow)
	}
	err := env.Budget.WithTable(ctx, fmt.Sprint(added, j.Identity), loadRight, func(ctx context.Context, table any) error {
		return use(ctx, table.(*hashTable))
	})
	if errors.Is(err, budget.ErrTableTooLarge) {
		return fmt.Errorf("the right side of a join, after from/, takes more than %s, which is the share of --memory for all of a view's joins; "+
			"filter it or select fewer of its columns, swap the sides, or raise --memory", humanize.IBytes(uint64(env.Budget.Tables.Size())))
	}
	return err
}

// prepare reads the right side, and returns what to read of the left.
func (j hashJoin) prepare(ctx context.Context, env *scan.Env) (scan.Plan, error) {
	left := j.Left
	err := j.withTable(ctx, env, func(_ context.Context, table *hashTable) (err error) {
		if j.Narrow != nil {
			left, err = j.Narrow(table.keys)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return j.read(left, j.LeftKeys...), nil
}

func (j hashJoin) Explain(ctx context.Context, run *scan.Run, report *scan.Report) (err error) {
	left := j.read(j.Left, j.LeftKeys...)
	if j.Narrow != nil {
		left, err = j.prepare(ctx, run.Env)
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
		left, err := j.prepare(ctx, run.Env)
		if err != nil {
			yield(scan.Part{}, err)
			return
		}
		j.parts(ctx, run, grain, left, func(ctx context.Context, produce func(context.Context, expander) error) error {
			return j.withTable(ctx, run.Env, func(ctx context.Context, table *hashTable) error {
				return produce(ctx, newProbe(table, j.Outer).expand)
			})
		})(yield)
	}
}
