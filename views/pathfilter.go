package views

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"prunefs/scan/expr"
	"prunefs/scan/table"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
)

// pathFilter returns what rules out a folder's files by their paths, before any footer
// is read, or nil if nothing may. The view still applies its filters to the rows.
func pathFilter(v *view) *table.PartitionFilter {
	conditions := leadingConditions(v.steps)
	if len(conditions) == 0 {
		return nil
	}
	bind := func(fields []vector.Field) func([]vector.Value) bool {
		var bound []expr.Expr
		for _, alternatives := range conditions {
			if e := bindAlternatives(grammar.Scope{Fields: fields}, alternatives); e != nil {
				bound = append(bound, e)
			}
		}
		if len(bound) == 0 {
			return nil
		}
		return rejects(fields, expr.And(bound...))
	}
	return &table.PartitionFilter{Key: fmt.Sprintf("%q", conditions), Bind: bind, ColumnsOnly: !v.table.PushdownFilters.prunes(false)}
}

// leadingConditions returns the arguments of each constant where/ and its or/ steps, as
// far as the steps neither count rows nor give a column's name another meaning.
func leadingConditions(steps []step) (conditions [][]string) {
	for len(steps) > 0 {
		n := 1
		switch s := steps[0]; s.word {
		case wordWhere:
			n = countAlternatives(steps)
			if !slices.ContainsFunc(steps[:n], func(s step) bool { return s.inner != nil }) {
				var arguments []string
				for _, s := range steps[:n] {
					arguments = append(arguments, s.argument)
				}
				conditions = append(conditions, arguments)
			}
		case wordSelect, wordWith:
			if strings.ContainsFunc(s.argument, mayStartAlias) {
				return conditions
			}
		case wordFiles, wordDrop, wordOrder, wordRowGroup, wordBy:
		default:
			return conditions
		}
		steps = steps[n:]
	}
	return conditions
}

// mayStartAlias is true of some character in any item that names its result.
func mayStartAlias(c rune) bool {
	return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_.,@", c)
}

// bindAlternatives returns nil unless every alternative implies something about the scope's columns.
func bindAlternatives(scope grammar.Scope, arguments []string) expr.Expr {
	alternatives := make([]expr.Expr, len(arguments))
	for i, argument := range arguments {
		if alternatives[i] = scope.Implied(argument); alternatives[i] == nil {
			return nil
		}
	}
	return expr.Or(alternatives...)
}

// rejects returns a test that one row of values fails a condition.
func rejects(fields []vector.Field, condition expr.Expr) func([]vector.Value) bool {
	evaluator := expr.NewEvaluator(condition)
	row := vector.Batch{Rows: 1, Columns: make([]*vector.Vector, len(fields))}
	return func(values []vector.Value) bool {
		for i, value := range values {
			row.Columns[i] = vector.Of(fields[i].Type, value)
		}
		passed, err := evaluator.Select(&row)
		return err == nil && len(passed) == 0
	}
}
