package aggregate

import (
	"fmt"
	"slices"

	"prunefs/scan/expr"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// Func is an aggregate function, with DuckDB's meaning. All but CountAll, First and Last
// leave out the rows in which an argument is null. Where the order of rows matters, it is
// that of the input.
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
	Median       // QuantileCont at 0.5, or QuantileDisc for a type that cannot be interpolated
	QuantileCont // the value at Call.Fraction of the sorted values, interpolated
	QuantileDisc // the first value with Call.Fraction of the values at or below it
	StddevSamp
	StddevPop
	VarSamp
	VarPop
	Corr     // of Arg and Call.Second
	AnyValue // the first value that is not null
	First
	Last
	ArgMin // Arg in the first row that has the least Call.Second
	ArgMax // Arg in the first row that has the greatest Call.Second
	StringAgg
	BoolAnd
	BoolOr
)

func (f Func) String() string {
	return [...]string{
		Count: "count", CountAll: "count", Sum: "sum", Avg: "avg", Min: "min", Max: "max", CountDistinct: "count distinct",
		Median: "median", QuantileCont: "quantile_cont", QuantileDisc: "quantile_disc",
		StddevSamp: "stddev", StddevPop: "stddev_pop", VarSamp: "var", VarPop: "var_pop", Corr: "corr",
		AnyValue: "any_value", First: "first", Last: "last", ArgMin: "arg_min", ArgMax: "arg_max",
		StringAgg: "string_agg", BoolAnd: "bool_and", BoolOr: "bool_or",
	}[f]
}

// Call is an aggregate column. The members that its function does not use are zero.
type Call struct {
	Func      Func
	Arg       expr.Expr // nil for CountAll
	Second    expr.Expr // for Corr, ArgMin and ArgMax
	Fraction  float64   // for QuantileCont and QuantileDisc: 0 to 1, or down to -1 to count from the top
	Separator string    // for StringAgg
	Name      string
	// Filter, if set, is a condition. The call sees only the rows for which it is true.
	Filter expr.Expr
}

// Map returns the call with each of its expressions changed.
func (c Call) Map(change func(expr.Expr) expr.Expr) Call {
	for _, e := range []*expr.Expr{&c.Arg, &c.Second, &c.Filter} {
		if *e != nil {
			*e = change(*e)
		}
	}
	return c
}

// Exprs returns the expressions that the call reads.
func (c Call) Exprs() []expr.Expr {
	return slices.DeleteFunc([]expr.Expr{c.Arg, c.Second, c.Filter}, func(e expr.Expr) bool { return e == nil })
}

// String spells the call as SQL, without its name.
func (c Call) String() string {
	var s string
	switch c.Func {
	case CountAll:
		s = "count(*)"
	case CountDistinct:
		s = fmt.Sprintf("count(DISTINCT %s)", c.Arg)
	case Corr, ArgMin, ArgMax:
		s = fmt.Sprintf("%s(%s, %s)", c.Func, c.Arg, c.Second)
	case QuantileCont, QuantileDisc:
		s = fmt.Sprintf("%s(%s, %v)", c.Func, c.Arg, c.Fraction)
	case StringAgg:
		s = fmt.Sprintf("%s(%s, %s)", c.Func, c.Arg, expr.Literal(vector.StringType, vector.Value{Text: c.Separator}))
	default:
		s = fmt.Sprintf("%s(%s)", c.Func, c.Arg)
	}
	if c.Filter != nil {
		s += fmt.Sprintf(" FILTER (WHERE %s)", c.Filter)
	}
	return s
}

// Field returns the call's column, or says why its arguments will not do.
func (c Call) Field() (vector.Field, error) {
	t, err := c.resultType()
	counts := c.Func == Count || c.Func == CountAll || c.Func == CountDistinct
	return vector.Field{Name: c.Name, Type: t, Nullable: !counts}, err
}

func (c Call) resultType() (*vector.Type, error) {
	switch c.Func {
	case Count, CountAll:
		return vector.Int64Type, nil
	case Sum, Avg:
		return c.sumType()
	case CountDistinct:
		return vector.Int64Type, c.needOrder(c.Arg)
	case Min, Max:
		return c.Arg.Type(), c.needOrder(c.Arg)
	case ArgMin, ArgMax:
		return c.Arg.Type(), c.needOrder(c.Second)
	case Median, QuantileCont, QuantileDisc:
		return c.quantileType()
	case StddevSamp, StddevPop, VarSamp, VarPop:
		return vector.Float64Type, c.needNumbers(c.Arg)
	case Corr:
		return vector.Float64Type, c.needNumbers(c.Arg, c.Second)
	case StringAgg:
		_, err := expr.Cast(c.Arg, vector.StringType)
		return vector.StringType, err
	case BoolAnd, BoolOr:
		if t := c.Arg.Type(); t.Kind != vector.Bool && t.Kind != vector.Null {
			return nil, fmt.Errorf("%s needs a condition, such as x > 0, but %s has the type %s", c.Func, c.Arg, t)
		}
		return vector.BoolType, nil
	default:
		return c.Arg.Type(), nil
	}
}

func (c Call) sumType() (*vector.Type, error) {
	switch t := c.Arg.Type(); {
	case t.Kind == vector.Decimal && t.Precision > vector.MaxWideDigits:
		return nil, c.tooManyDigits()
	case c.Func == Sum && t.Kind == vector.Duration:
		return t, nil
	case !t.IsNumber() && t.Kind != vector.Bool && t.Kind != vector.Null:
		return nil, c.needNumbers(c.Arg)
	case c.Func == Avg || t.Kind == vector.Float:
		return vector.Float64Type, nil
	default: // DuckDB's sum of integers has 128 bits, which Parquet can hold only as a decimal
		return vector.DecimalType(vector.MaxWideDigits, t.Scale), nil
	}
}

func (c Call) quantileType() (*vector.Type, error) {
	switch t := c.Arg.Type(); {
	case !(-1 <= c.Fraction && c.Fraction <= 1):
		return nil, fmt.Errorf("%s takes a fraction between 0 and 1, such as 0.9, not %v", c.Func, c.Fraction)
	case !c.interpolates():
		return t, c.needOrder(c.Arg)
	case t.IsInteger() || t.Kind == vector.Null:
		return vector.Float64Type, nil
	case t.Kind == vector.Date:
		return vector.TimestampType(vector.Micros, false), nil
	case t.Kind == vector.Decimal && t.Precision > vector.MaxWideDigits:
		return nil, c.tooManyDigits()
	case (t.Kind == vector.Timestamp || t.Kind == vector.Time) && t.Unit < vector.Micros:
		finer := *t
		finer.Unit = vector.Micros
		return &finer, nil
	case !canInterpolate(t):
		return nil, fmt.Errorf("%s needs a number or a time, but %s has the type %s; quantile_disc takes any type", c.Func, c.Arg, t)
	default:
		return t, nil
	}
}

// interpolates reports whether a quantile may lie between two values.
func (c Call) interpolates() bool {
	return c.Func == QuantileCont || c.Func == Median && canInterpolate(c.Arg.Type())
}

func canInterpolate(t *vector.Type) bool {
	return t.IsNumber() || t.Kind == vector.Date || t.Kind == vector.Time || t.Kind == vector.Timestamp || t.Kind == vector.Duration
}

func (c Call) needOrder(arg expr.Expr) error {
	if !sortkey.Supports(arg.Type()) {
		return fmt.Errorf("%s is not supported on intervals, such as %s", c.Func, arg)
	}
	return nil
}

func (c Call) needNumbers(args ...expr.Expr) error {
	for _, arg := range args {
		if t := arg.Type(); !t.IsNumber() && t.Kind != vector.Null {
			hint := "count, distinct, min and max take any type"
			if t.IsText() {
				hint = fmt.Sprintf("if it holds numbers, use %s(cast(%s as double))", c.Func, arg)
			}
			return fmt.Errorf("%s needs a number, but %s has the type %s; %s", c.Func, arg, t, hint)
		}
	}
	return nil
}

func (c Call) tooManyDigits() error {
	return fmt.Errorf("%s(%s) takes decimals of up to %d digits, not %s; use %[1]s(cast(%[2]s as double))",
		c.Func, c.Arg, vector.MaxWideDigits, c.Arg.Type())
}
