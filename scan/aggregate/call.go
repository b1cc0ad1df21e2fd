package aggregate

import (
	"fmt"

	"prunefs/scan/expr"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// Func is an aggregate function. All but CountAll leave out nulls.
type Func uint8

// The functions.
const (
	Count Func = iota
	CountAll
	Sum
	Avg
	Min
	Max
	CountDistinct
)

func (f Func) String() string {
	return [...]string{"count", "count", "sum", "avg", "min", "max", "count distinct"}[f]
}

// Call is an aggregate column.
type Call struct {
	Func Func
	Arg  expr.Expr // nil for CountAll
	Name string
}

// field returns the call's column, or why its argument will not do.
func (c Call) field() (vector.Field, error) {
	field := vector.Field{Name: c.Name, Type: vector.Int64Type}
	if c.Func == CountAll || c.Func == Count {
		return field, nil
	}
	t := c.Arg.Type()
	field.Nullable = c.Func != CountDistinct
	switch {
	case c.Func != Sum && c.Func != Avg && !sortkey.Supports(t):
		return field, fmt.Errorf("%s is not supported on intervals, such as %s", c.Func, c.Arg)
	case c.Func == CountDistinct:
	case c.Func == Min || c.Func == Max:
		field.Type = t
	case t.Kind == vector.Decimal && t.Precision > vector.MaxWideDigits:
		return field, fmt.Errorf("%s(%s) takes decimals of up to %d digits, not %s; use %[1]s(cast(%[2]s as double))",
			c.Func, c.Arg, vector.MaxWideDigits, t)
	case c.Func == Sum && t.Kind == vector.Duration:
		field.Type = t
	case !t.IsNumber() && t.Kind != vector.Bool && t.Kind != vector.Null:
		return field, c.notNumber()
	case c.Func == Avg || t.Kind == vector.Float:
		field.Type = vector.Float64Type
	default: // DuckDB's sum of integers has 128 bits, which Parquet can hold only so
		field.Type = vector.DecimalType(vector.MaxWideDigits, t.Scale)
	}
	return field, nil
}

func (c Call) notNumber() error {
	hint := "count, distinct, min and max take any type"
	if c.Arg.Type().IsText() {
		hint = fmt.Sprintf("if it holds numbers, use %s(cast(%s as double))", c.Func, c.Arg)
	}
	return fmt.Errorf("%s needs a number, but %s has the type %s; %s", c.Func, c.Arg, c.Arg.Type(), hint)
}
