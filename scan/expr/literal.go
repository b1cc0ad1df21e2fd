package expr

import (
	"math/big"
	"strings"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

type literal struct {
	typ   *vector.Type
	value vector.Value
	// untyped marks quoted text or a whole number as the user wrote it, which takes
	// the type of whatever it meets.
	untyped bool
}

// Literal returns a constant of a flat type, or a null of any type.
func Literal(t *vector.Type, value vector.Value) Expr {
	if value.Null {
		return null(t)
	}
	value.Text = strings.Clone(value.Text)
	return &literal{typ: t, value: value}
}

// Bool returns true or false.
func Bool(b bool) Expr { return Literal(vector.BoolType, vector.Value{Int: int64(vector.Bit(b))}) }

func null(t *vector.Type) Expr { return &literal{typ: t, value: vector.Value{Null: true}} }

// Quoted returns a string that is read as a value of whatever type it meets.
func Quoted(s string) Expr {
	return &literal{typ: vector.StringType, value: vector.Value{Text: s}, untyped: true}
}

// Number returns the number that SQL reads in s: an integer, a decimal if it has
// a point, or a float if it has an exponent or more than 38 digits.
func Number(s string) (Expr, error) {
	whole, fraction, hasPoint := strings.Cut(strings.TrimLeft(s, "+-"), ".")
	var types []*vector.Type
	switch digits := len(whole) + len(fraction); {
	case strings.ContainsAny(s, "eE"):
	case !hasPoint:
		types = []*vector.Type{vector.Int32Type, vector.Int64Type, hugeIntType}
	case digits <= vector.MaxWideDigits:
		types = []*vector.Type{vector.DecimalType(max(digits, 1), len(fraction))}
	}
	for _, t := range types {
		if value, err := text.Parse(t, s); err == nil {
			return &literal{typ: t, value: value, untyped: !hasPoint}, nil
		}
	}
	value, err := text.Parse(vector.Float64Type, s)
	return Literal(vector.Float64Type, value), err
}

// Constant returns the value of e if it is the same for all rows.
func Constant(e Expr) (vector.Value, bool) {
	if l, ok := e.(*literal); ok {
		return l.value, true
	}
	return vector.Value{}, false
}

func isNull(e Expr) bool {
	value, _ := Constant(e)
	return value.Null || e.Type().Kind == vector.Null
}

// quotedText returns the text of a literal that came from Quoted.
func quotedText(e Expr) (string, bool) {
	if l, ok := e.(*literal); ok && l.untyped && l.typ.IsText() {
		return l.value.Text, true
	}
	return "", false
}

// isIntegerThatFits reports whether e is a whole number, as written, that t can hold.
func isIntegerThatFits(e Expr, t *vector.Type) bool {
	l, ok := e.(*literal)
	return ok && l.untyped && l.typ.IsNumber() && t.IsInteger() && inRange(t, vector.Unscaled(l.typ, l.value))
}

func inRange(t *vector.Type, ticks *big.Int) bool {
	low, high := text.TickRange(t)
	return ticks.Cmp(low) >= 0 && ticks.Cmp(high) <= 0
}

func (l *literal) Type() *vector.Type { return l.typ }

func (l *literal) String() string { return spellValue(l.typ, l.value) }
