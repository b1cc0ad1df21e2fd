package logical

import (
	"slices"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// deferDerivedKeys computes a key that follows from earlier ones, as year(day) does from day,
// for each group instead of each row. Such a key can neither split a group nor move it.
func deferDerivedKeys(n Node) Node {
	n = mapInputs(n, deferDerivedKeys)
	whole, ok := n.(*Aggregate)
	if !ok {
		return n
	}
	fewer := *whole
	fewer.Keys, fewer.Outputs = nil, nil
	exprs := mapAll(whole.Outputs, func(c *expr.Column) expr.Expr { return c })
	for i, key := range whole.Keys {
		if derived := overKeys(key, &fewer); derived != nil {
			exprs[i] = derived
		} else {
			fewer.Keys, fewer.Outputs = append(fewer.Keys, key), append(fewer.Outputs, whole.Outputs[i])
		}
	}
	if len(fewer.Keys) == len(whole.Keys) {
		return n
	}
	fewer.Outputs = append(fewer.Outputs, whole.Outputs[len(whole.Keys):]...)
	return &Project{Input: &fewer, Outputs: whole.Outputs, Exprs: exprs}
}

// overKeys restates e over the keys that an aggregate gives, or returns nil if it needs more than those.
func overKeys(e expr.Expr, n *Aggregate) expr.Expr {
	// With no keys there would be one row, even of no input.
	if len(n.Keys) == 0 || !keptAsKey(e.Type()) || !followsFromKeys(e, n.Keys) {
		return nil
	}
	return expr.Replace(e, func(c *expr.Column) expr.Expr { return n.Outputs[positionAmongKeys(n.Keys, c)] })
}

// followsFromKeys reports whether e has one value for all the rows that have equal keys.
func followsFromKeys(e expr.Expr, keys []expr.Expr) bool {
	return sameForEqualKeys(e) && !slices.ContainsFunc(expr.Columns(e), func(c *expr.Column) bool { return positionAmongKeys(keys, c) < 0 })
}

// positionAmongKeys returns which key is just that column, or -1.
func positionAmongKeys(keys []expr.Expr, c *expr.Column) int {
	return slices.IndexFunc(keys, func(key expr.Expr) bool { return expr.Equal(key, c) })
}

// sameForEqualKeys reports whether an expression over keys has one value for all the rows of a group.
func sameForEqualKeys(e expr.Expr) bool {
	return !slices.ContainsFunc(expr.Columns(e), func(c *expr.Column) bool { return !keptAsKey(c.Type()) })
}

// keptAsKey reports whether grouping leaves a type's values as they are. It takes -0.0 for 0.0,
// inside a list too.
func keptAsKey(t *vector.Type) bool { return t.Kind != vector.Float && t.Storage() != vector.Nested }
