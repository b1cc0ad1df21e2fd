package grammar

import (
	"fmt"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// Dynamic is a predicate whose value another view gives, between from/ and end/.
type Dynamic struct {
	subject expr.Expr
	op      string
	zone    expr.Zone
}

// String returns COLUMN.OP.
func (d *Dynamic) String() string { return d.subject.String() + "." + d.op }

// Many reports whether the inner view may have any number of rows, not just one.
func (d *Dynamic) Many() bool { return d.op == "in" || d.op == "notin" }

// Check reports whether a view with these columns could give the value.
func (d *Dynamic) Check(inner []vector.Field) error {
	if len(inner) != 1 {
		return fmt.Errorf("the view after %s/from/ must have one column, but has %d; end it with select/COLUMN or agg/", d, len(inner))
	}
	column := &expr.Column{Index: -1, Field: inner[0]}
	if d.Many() {
		_, err := expr.Compare(expr.Eq, d.subject, column)
		return err
	}
	_, err := applyWord(d.zone, d.op, d.subject, column)
	return err
}

// Bind returns the predicate for the rows of the inner view's one column.
func (d *Dynamic) Bind(values *vector.Vector) (expr.Expr, error) {
	if d.Many() {
		e, err := d.zone.InVector(d.subject, values)
		if err == nil && d.op == "notin" {
			e = expr.Not(e)
		}
		return e, err
	}
	switch {
	case values.Type.Storage() == vector.Nested:
		return nil, fmt.Errorf("the view after %s/from/ gives a %s, which cannot be compared", d, values.Type)
	case values.Len == 0:
		return nil, fmt.Errorf("the view after %s/from/ must have one row, but has none", d)
	case values.Len > 1:
		return nil, fmt.Errorf("the view after %s/from/ must have one row, but has more; use the operator in, or end it with agg/ or limit/1", d)
	}
	return applyWord(d.zone, d.op, d.subject, expr.Literal(values.Type, values.Value(0)))
}
