package scan

import "slices"

// Presorted is a Plan that has to sort its own rows, as an aggregate sorts its groups.
type Presorted interface {
	// Unordered spares it that work: see the function of this name.
	Unordered() (plan Plan, sortColumns int)
}

// Unordered is for a consumer that sorts the rows again, or to which their order is nothing.
// It returns the same rows with so many more columns at the end, and an ascending sort by
// those restores the order.
//
// Unlike those of any other plan, the parts may each be produced only once, and their
// cuts may depend on threads and memory.
func Unordered(plan Plan) (_ Plan, sortColumns int) {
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
		for _, column := range all[len(all)-sortColumns:] {
			extended.fields, extended.exprs = append(extended.fields, column.Field), append(extended.exprs, column)
		}
		return extended, sortColumns
	}
	return plan, 0
}
