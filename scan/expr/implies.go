package expr

import "slices"

// Implies reports that b is true for every row for which a is, going by AND, OR and Equal
// alone. A false result proves nothing.
func Implies(a, b Expr) bool {
	if value, constant := Constant(b); constant && !value.Null && value.Int != 0 {
		return true
	}
	if terms := Conjuncts(b); len(terms) > 1 {
		return !slices.ContainsFunc(terms, func(term Expr) bool { return !Implies(a, term) })
	}
	if alternatives := disjunction.appendTerms(nil, a); len(alternatives) > 1 {
		return !slices.ContainsFunc(alternatives, func(alternative Expr) bool { return !Implies(alternative, b) })
	}
	if terms := Conjuncts(a); len(terms) > 1 && slices.ContainsFunc(terms, func(term Expr) bool { return Implies(term, b) }) {
		return true
	}
	if alternatives := disjunction.appendTerms(nil, b); len(alternatives) > 1 {
		return slices.ContainsFunc(alternatives, func(alternative Expr) bool { return Implies(a, alternative) })
	}
	if value, constant := Constant(a); constant && (value.Null || value.Int == 0) {
		return true
	}
	return Equal(a, b)
}
