package scan

import (
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// columnsOf returns a reference to each field.
func columnsOf(fields []vector.Field) []*expr.Column {
	columns := make([]*expr.Column, len(fields))
	for i, field := range fields {
		columns[i] = &expr.Column{Index: i, Field: field}
	}
	return columns
}

func indexesOf(columns []*expr.Column) []int {
	indexes := make([]int, len(columns))
	for i, c := range columns {
		indexes[i] = c.Index
	}
	return indexes
}

// descend returns the struct field that path leads to inside c.
func descend(c *expr.Column, path []int) *expr.Column {
	for _, i := range path {
		c = c.Child(i)
	}
	return c
}

func fieldNames(fields []vector.Field) string {
	return spellAll(fields, ", ", func(f vector.Field) string { return f.Name })
}

// spellAll joins the spellings of items for a report.
func spellAll[T any](items []T, separator string, spell func(T) string) string {
	if len(items) == 0 {
		return "none"
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = spell(item)
	}
	return strings.Join(words, separator)
}

// constantBounds describes rows that all hold the one value of a vector.
func constantBounds(one *vector.Vector, rows int64) expr.Bounds {
	b := expr.ConstantBounds(one.Value(0), rows)
	b.Values = one
	return b
}

// ofSubset keeps what bounds prove about any subset of their rows.
func ofSubset(b expr.Bounds) expr.Bounds {
	b.Exact, b.Nulls, b.HasNullCount = false, 0, false
	return b
}
