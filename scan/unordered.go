package scan

import (
	"slices"

	"prunefs/scan/expr"
)

// Presorted is a Plan that has to sort its own rows, as an aggregate sorts its groups.
type Presorted interface {
	// Unordered spares it that work: see the function of this name.
	Unordered() (plan Plan, sortColumns []int)
	// SortedLate returns a plan with the rows of one that reads from it, which sorts only those. It
	// returns nil if no sort is needed.
	SortedLate(consumer Plan) Plan
}

// Unordered is for a consumer that sorts the rows again, or to which their order is nothing.
// It returns the same rows, perhaps with more columns at the end, and the columns by which an
// ascending sort restores the order.
//
// Unlike those of any other plan, the parts may each be produced only once, and their
// cuts may depend on threads and memory.
func Unordered(plan Plan) (_ Plan, sortColumns []int) {
	switch plan := plan.(type) {
	case Presorted:
		return plan.Unordered()
	case *filtered:
		input, sortColumns := Unordered(plan.input)
		return &filtered{input, plan.predicate}, sortColumns
	case *projection:
		input, sortColumns := Unordered(plan.input)
		extended := &projection{input, slices.Clone(plan.fields), slices.Clone(plan.exprs)}
		all := ColumnsOf(input.Fields())
		for i, position := range sortColumns {
			column := all[position]
			sortColumns[i] = slices.IndexFunc(extended.exprs, func(e expr.Expr) bool { return expr.Equal(e, column) })
			if sortColumns[i] < 0 {
				sortColumns[i] = len(extended.exprs)
				extended.fields, extended.exprs = append(extended.fields, column.Field), append(extended.exprs, column)
			}
		}
		return extended, sortColumns
	}
	return plan, nil
}
