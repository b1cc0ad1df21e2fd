package expr

import (
	"math"

	"prunefs/scan/vector"
)

// Offset is a signed integer expression taken apart into a base and a constant added to it.
type Offset struct {
	Base  Expr
	Added int64
	// OfColumn is the whole expression with column 0 in place of Base. It fails for the same values.
	OfColumn Expr
}

// SplitOffset takes apart x + 1, 1 + x or x - 1.
func SplitOffset(e Expr) (Offset, bool) {
	o, ok := e.(*operation)
	if !ok || o.typ.Kind != vector.Int || len(o.args) != 2 {
		return Offset{}, false
	}
	f, ok := o.operator.(*function)
	if !ok || f.level != sumLevel || !o.args[0].Type().Equal(o.typ) || !o.args[1].Type().Equal(o.typ) {
		return Offset{}, false
	}
	base := &Column{Field: vector.Field{Name: "x", Type: o.typ, Nullable: true}}
	left, leftIsConstant := Constant(o.args[0])
	right, rightIsConstant := Constant(o.args[1])
	switch {
	case f.name == "+" && leftIsConstant:
		base.Field.Name = o.args[1].String()
		return Offset{o.args[1], left.Int, f.call(o.typ, o.args[0], base)}, true
	case f.name == "+" && rightIsConstant:
	case f.name == "-" && rightIsConstant && right.Int != math.MinInt64:
		right.Int = -right.Int
	default:
		return Offset{}, false
	}
	base.Field.Name = o.args[0].String()
	return Offset{o.args[0], right.Int, f.call(o.typ, base, o.args[1])}, true
}
