package logical

import (
	"fmt"
	"slices"
	"strings"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order"
)

// Lines describes a tree for people: a line for each node, indented under the one that reads it.
func Lines(n Node) []string {
	lines := []string{n.String()}
	_, inputs := n.inputs()
	for _, input := range inputs {
		for _, line := range Lines(*input) {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

func list[T fmt.Stringer](items []T) string { return scan.SpellAll(items, ", ", T.String) }

func (n *Scan) String() string {
	line := fmt.Sprintf("scan %s: %s", n.Name, list(n.Outputs))
	if len(n.Filters) > 0 {
		line += " where " + expr.And(mapAll(n.Filters, func(p scan.Predicate) expr.Expr { return p.Expr })...).String()
	}
	return line
}

func (n *Filter) String() string { return "filter " + n.Predicate.Expr.String() }

func (n *Project) String() string { return "project " + definitions(n.Outputs, n.Exprs) }

func (n *Aggregate) String() string {
	if len(n.Keys) == 0 {
		return "aggregate " + definitions(n.Outputs, n.Calls)
	}
	return fmt.Sprintf("aggregate %s by %s", definitions(n.Outputs[len(n.Keys):], n.Calls), definitions(n.Outputs, n.Keys))
}

// definitions spells each value, and its column's name if that is another.
func definitions[T fmt.Stringer](columns []*expr.Column, values []T) string {
	spelled := mapAll(values, T.String)
	for i, value := range spelled {
		if name := columns[i].Field.Name; name != value {
			spelled[i] += " as " + name
		}
	}
	return scan.SpellAll(spelled, ", ", strings.Clone)
}

func (n *Sort) String() string { return "sort " + spellKeys(n.Keys) + n.spell() }

func spellKeys(keys []order.Key) string {
	return scan.SpellAll(keys, ", ", func(key order.Key) string {
		if key.Descending {
			return key.Expr.String() + " desc"
		}
		return key.Expr.String()
	})
}

func (r Range) spell() (text string) {
	if r.Limit != scan.Unknown {
		text = fmt.Sprint(" limit ", r.Limit)
	}
	if r.Offset > 0 {
		text += fmt.Sprint(" offset ", r.Offset)
	}
	return text
}

func (n *Limit) String() string {
	if n.Range == All() {
		return "offset 0"
	}
	return strings.TrimSpace(n.spell())
}

func (n *LimitPerKey) String() string {
	line := "per " + list(n.Keys) + n.spell()
	if n.Order != nil {
		line += " sorted by " + spellKeys(n.Order)
	}
	return line
}

func (n *Sample) String() string { return "sample " + n.Size.String() }

func (n *Unnest) String() string { return "unnest " + n.Collection.String() }

func (n *Join) String() string {
	words := []string{"join", scan.SpellAll(n.Keys, ", ", func(key JoinKey) string { return fmt.Sprint(key.Left, " = ", key.Right) })}
	if n.Outer {
		words = slices.Insert(words, 0, "left")
	}
	return strings.Join(words, " ")
}
