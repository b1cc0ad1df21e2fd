package scan

import (
	"context"
	"iter"
	"slices"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// projection computes columns from those of its input.
type projection struct {
	input  Plan
	fields []vector.Field
	exprs  []expr.Expr
}

// Project returns a plan of named expressions over another. The input computes only
// the columns that they use, and a table reads only the struct fields that they use.
func Project(input Plan, names []string, exprs []expr.Expr) Plan {
	fields := make([]vector.Field, len(exprs))
	for i, e := range exprs {
		fields[i] = vector.Field{Name: names[i], Type: e.Type(), Nullable: expr.Nullable(e)}
	}
	return project(input, fields, exprs)
}

func project(input Plan, fields []vector.Field, exprs []expr.Expr) Plan {
	scan, isScan := input.(TableScan)
	if columns, plain := asColumns(exprs); plain && isScan {
		return scan.Choose(fields, columns)
	}
	input, exprs = narrow(input, exprs)
	return &projection{input, fields, exprs}
}

func asColumns(exprs []expr.Expr) (columns []*expr.Column, ok bool) {
	for _, e := range exprs {
		c, ok := e.(*expr.Column)
		if !ok {
			return nil, false
		}
		columns = append(columns, c)
	}
	return columns, true
}

// narrow cuts a plan down to what some expressions use, and restates them over the result.
func narrow(input Plan, exprs []expr.Expr) (Plan, []expr.Expr) {
	// Only a scan can leave out a struct's fields, so go through what merely picks rows.
	switch picked := input.(type) {
	case *sliced:
		input, exprs = narrow(picked.input, exprs)
		return &sliced{input, picked.offset, picked.limit}, exprs
	case *sampled:
		input, exprs = narrow(picked.input, exprs)
		return &sampled{input, picked.size}, exprs
	}
	scan, isScan := input.(TableScan)
	var used []*expr.Column
	restate := func(c *expr.Column) expr.Expr {
		whole, path := c, []int(nil)
		if !isScan {
			whole, path = &expr.Column{Index: c.Index}, c.Path
		}
		i := slices.IndexFunc(used, whole.Same)
		if i < 0 {
			i, used = len(used), append(used, whole)
		}
		return &expr.Column{Index: i, Path: path, Field: c.Field}
	}
	restated := make([]expr.Expr, len(exprs))
	for i, e := range exprs {
		restated[i] = expr.Replace(e, restate)
	}
	if !isScan {
		return input.Project(IndexesOf(used)), restated
	}
	fields := make([]vector.Field, len(used))
	for i, c := range used {
		fields[i] = c.Field
	}
	return scan.Choose(fields, used), restated
}

// keepAfter drops columns from the output of a plan that cannot avoid making them.
func keepAfter(input Plan, columns []int) Plan {
	p := &projection{input: input, fields: vector.Pick(nil, input.Fields(), columns)}
	for _, c := range vector.Pick(nil, ColumnsOf(input.Fields()), columns) {
		p.exprs = append(p.exprs, c)
	}
	return p
}

func (p *projection) Fields() []vector.Field { return p.fields }

func (p *projection) Project(columns []int) Plan {
	return project(p.input, vector.Pick(nil, p.fields, columns), vector.Pick(nil, p.exprs, columns))
}

func (p *projection) Explain(ctx context.Context, run *Run, report *Report) error {
	return p.input.Explain(ctx, run, report)
}

func (p *projection) Parts(ctx context.Context, run *Run, grain Grain) iter.Seq2[Part, error] {
	return MapParts(p.input.Parts(ctx, run, grain), func(in Part) Part { return projectPart(in, p.exprs) })
}

func projectPart(in Part, exprs []expr.Expr) Part {
	// passed returns the input column that an output is, or -1.
	passed := func(column int) int {
		if c, ok := exprs[column].(*expr.Column); ok && len(c.Path) == 0 {
			return c.Index
		}
		return -1
	}
	out := Part{Rows: in.Rows, Origin: in.Origin, Produce: produceProjected(in, exprs)}
	out.Bounds = func(column int) expr.Bounds {
		if source := passed(column); source >= 0 && in.Bounds != nil {
			return in.Bounds(source)
		}
		return expr.Bounds{}
	}
	out.Project = func(columns []int) Part {
		if len(columns) == 0 && in.Project != nil {
			return in.Project(nil)
		}
		return projectPart(in, vector.Pick(nil, exprs, columns))
	}
	if in.Take != nil {
		out.Take = func(rows []int64) Part { return projectPart(in.Take(rows), exprs) }
	}
	if in.Origin != nil {
		sources := make([]int, len(exprs))
		for column := range exprs {
			sources[column] = passed(column)
		}
		out.Origin = in.Origin.Project(sources)
	}
	return out
}

func produceProjected(in Part, exprs []expr.Expr) func(context.Context, func(*vector.Batch) error) error {
	return func(ctx context.Context, emit func(*vector.Batch) error) error {
		evaluator := expr.NewListEvaluator(exprs)
		var out vector.Batch
		return in.Produce(ctx, func(batch *vector.Batch) (err error) {
			out.Rows = batch.Rows
			out.Columns, err = evaluator.Eval(batch)
			if err != nil {
				return err
			}
			return emit(&out)
		})
	}
}

// Direct reports whether cutting a plan into parts reads no data pages.
func Direct(plan Plan) bool {
	switch plan := plan.(type) {
	case *projection:
		return Direct(plan.input)
	case *filtered:
		return Direct(plan.input)
	case TableScan:
		return true
	}
	return false
}
