package scan

import (
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// ColumnsOf returns a reference to each field.
func ColumnsOf(fields []vector.Field) []*expr.Column {
	columns := make([]*expr.Column, len(fields))
	for i, field := range fields {
		columns[i] = &expr.Column{Index: i, Field: field}
	}
	return columns
}

// IndexesOf returns the Index of each column.
func IndexesOf(columns []*expr.Column) []int {
	indexes := make([]int, len(columns))
	for i, c := range columns {
		indexes[i] = c.Index
	}
	return indexes
}

// Descend returns the struct field that path leads to inside c.
func Descend(c *expr.Column, path []int) *expr.Column {
	for _, i := range path {
		c = c.Child(i)
	}
	return c
}

func fieldNames(fields []vector.Field) string {
	return SpellAll(fields, ", ", func(f vector.Field) string { return f.Name })
}

// SpellAll joins the spellings of items for a report.
func SpellAll[T any](items []T, separator string, spell func(T) string) string {
	if len(items) == 0 {
		return "none"
	}
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = spell(item)
	}
	return strings.Join(words, separator)
}

// OfSubset keeps what bounds prove about any subset of their rows.
func OfSubset(b expr.Bounds) expr.Bounds {
	b.Exact, b.Nulls, b.HasNullCount = false, 0, false
	return b
}
