package logical

import (
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order"
)

// Rewrite returns a tree that gives the wanted columns of another with the least work.
func Rewrite(n Node, wanted []*expr.Column) Node {
	return pruneColumns(pushLimits(deferDerivedKeys(PushFilters(n))), wanted)
}

// FirstScan returns the scan that a tree starts from, which is on the left of any join.
func FirstScan(n Node) *Scan {
	for {
		_, inputs := n.inputs()
		if len(inputs) == 0 {
			return n.(*Scan)
		}
		n = *inputs[0]
	}
}

// mapInputs returns a copy of a node with each of its inputs changed.
func mapInputs(n Node, change func(Node) Node) Node {
	n, inputs := n.inputs()
	for _, input := range inputs {
		*input = change(*input)
	}
	return n
}

// positionOf returns where the column of an id is among some, or -1.
func positionOf(columns []*expr.Column, id int) int {
	return slices.IndexFunc(columns, func(c *expr.Column) bool { return c.Index == id })
}

// inline restates e over the expressions that define its columns. It returns nil if some
// column has no definition there, or if the result would be large.
func inline(e expr.Expr, columns []*expr.Column, definitions []expr.Expr) expr.Expr {
	// A chain of steps that each use a computed column twice would double it each time.
	const maxSpelling = 256
	for _, c := range expr.Columns(e) {
		i := positionOf(columns, c.Index)
		if i < 0 {
			return nil
		}
		_, plain := definitions[i].(*expr.Column)
		if !plain && (len(c.Path) > 0 || len(e.String())+len(definitions[i].String()) > maxSpelling) {
			return nil
		}
	}
	return expr.Replace(e, func(c *expr.Column) expr.Expr {
		definition := definitions[positionOf(columns, c.Index)]
		if source, plain := definition.(*expr.Column); plain {
			return scan.Descend(source, c.Path)
		}
		return definition
	})
}

func mapAll[From, To any](items []From, change func(From) To) []To {
	var changed []To
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}

func sortExprs(keys []order.Key) []expr.Expr {
	return mapAll(keys, func(key order.Key) expr.Expr { return key.Expr })
}
