package parquet

import (
	"fmt"
	"math/big"
	"strconv"

	"prunefs/scan/expr"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// conversion is one step from the values that a file stores to those of the table.
type conversion struct {
	// start returns a converter, with buffers of its own.
	start func() converter
	// keepsOrder says that no two values change places, so that bounds convert to bounds.
	keepsOrder bool
}

// converter converts the rows of a vector, and keeps nulls null. Its result is lent until
// the next call.
type converter func(*vector.Vector) (*vector.Vector, error)

// newConverter returns nil if the column has no conversions.
func (c *Column) newConverter() converter {
	if c.conversions == nil {
		return nil
	}
	steps := make([]converter, len(c.conversions))
	for i, conversion := range c.conversions {
		steps[i] = conversion.start()
	}
	return func(v *vector.Vector) (_ *vector.Vector, err error) {
		for i := 0; i < len(steps) && err == nil; i++ {
			v, err = steps[i](v)
		}
		return v, err
	}
}

// converted gives a leaf's bounds in the table's type.
func (c *Column) converted(b expr.Bounds) expr.Bounds {
	if c.conversions == nil {
		return b
	}
	unbounded := b
	unbounded.Min, unbounded.Max = vector.Value{}, vector.Value{}
	unbounded.HasMin, unbounded.HasMax, unbounded.Exact = false, false, false
	for _, conversion := range c.conversions {
		if !conversion.keepsOrder || !b.HasMin || !b.HasMax {
			return unbounded
		}
	}
	ends, err := c.newConverter()(vector.Of(c.readAs, b.Min, b.Max))
	if err != nil {
		return unbounded
	}
	b.Min, b.Max = ends.Value(0), ends.Value(1)
	return b
}

// planConversions decides how a leaf's values become the table's, and reports whether they can.
func (b binder) planConversions(c *Column, field vector.Field) bool {
	from, to := c.node.Field.Type, field.Type
	if b.footer.needsRebasing(c.node) {
		c.conversions = append(c.conversions, b.footer.calendar.rebasing(from))
	}
	if storedAlike(from, to) {
		return true
	}
	if from.Kind == to.Kind && from.UTC != to.UTC { // the table says whether a time has a zone
		relabelled := *to
		relabelled.Unit = from.Unit
		from = &relabelled
	}
	c.readAs = from
	switch {
	case from.Equal(vector.Int32Type) && to.Kind == vector.Interval:
		c.conversions = append(c.conversions, eachValue(to, monthsAsInterval))
		return true
	case to.Kind == vector.Float && (from.Kind == vector.Decimal || from.IsInteger() && from.Bits == 64):
		c.conversions = append(c.conversions, checking(from, fitsFloat(from, to)))
	case from.Kind == to.Kind && from.Unit > to.Unit && b.NeverRound:
		c.conversions = append(c.conversions, checking(from, fitsUnit(from, to)))
	case from.IsInteger() && to.IsNumber(),
		from.Kind == vector.Decimal && to.Kind == vector.Decimal && from.Scale <= to.Scale,
		from.Kind == vector.Date && to.Kind == vector.Timestamp,
		from.Kind == to.Kind && from.Unit != 0:
	default:
		return false
	}
	cast, err := expr.Cast(&expr.Column{Field: vector.Field{Name: field.Name, Type: from, Nullable: true}}, to)
	c.conversions = append(c.conversions, evaluating(cast))
	return err == nil
}

// storedAlike reports whether every value of one type is, bit for bit, the same
// value of another.
func storedAlike(from, to *vector.Type) bool {
	anyBytes := func(t *vector.Type) bool { return t.IsText() || t.Kind == vector.Binary }
	switch {
	case from.Storage() != to.Storage():
		return false
	case anyBytes(from) && anyBytes(to):
		return to.Length == 0 || to.Length == from.Length
	case to.Kind == vector.UUID && from.Kind == vector.Binary: // Spark leaves the annotation out
		return from.Length == 16
	case from.Kind == vector.Uint && to.Kind == vector.Int:
		return from.Bits < to.Bits
	case to.Kind == vector.Duration && from.Equal(vector.Int64Type): // Parquet has no durations
		return true
	default:
		return from.Kind == to.Kind && from.Bits <= to.Bits && from.Unit == to.Unit &&
			from.Scale == to.Scale && from.Precision <= to.Precision
	}
}

// evaluating applies a cast that keeps the order of values, and fails on one out of range.
func evaluating(cast expr.Expr) conversion {
	return conversion{keepsOrder: true, start: func() converter {
		evaluator := expr.NewEvaluator(cast)
		return func(v *vector.Vector) (*vector.Vector, error) {
			return evaluator.Eval(&vector.Batch{Rows: v.Len, Columns: []*vector.Vector{v}})
		}
	}}
}

// checking changes nothing, but fails on the first value that check refuses.
func checking(t *vector.Type, check func(vector.Value) error) conversion {
	checkAll := func(v *vector.Vector) (*vector.Vector, error) {
		for row := range v.Len {
			if value := v.Value(row); !value.Null {
				if err := check(value); err != nil {
					return nil, fmt.Errorf("its %s value %s %w", t, text.Append(nil, t, value), err)
				}
			}
		}
		return v, nil
	}
	return conversion{keepsOrder: true, start: func() converter { return checkAll }}
}

// eachValue converts to a flat type, one value at a time.
func eachValue(to *vector.Type, convert func(vector.Value) vector.Value) conversion {
	return conversion{start: func() converter {
		out := vector.NewBuilder(to)
		return func(v *vector.Vector) (*vector.Vector, error) {
			out.Reset()
			for row := range v.Len {
				value := v.Value(row)
				if !value.Null {
					value = convert(value)
				}
				out.AppendValue(value)
			}
			return out.Vector(), nil
		}
	}}
}

// onlyNulls gives nulls of another type, and fails with mismatch on anything else.
func onlyNulls(to *vector.Type, mismatch error) conversion {
	null := vector.Of(to, vector.Value{Null: true})
	convert := func(v *vector.Vector) (*vector.Vector, error) {
		for row := range v.Len {
			if !v.IsNull(row) {
				return nil, mismatch
			}
		}
		return vector.Repeat(null, v.Len), nil
	}
	return conversion{start: func() converter { return convert }}
}

func monthsAsInterval(months vector.Value) vector.Value {
	return vector.Value{Wide: vector.MakeInterval(int32(months.Int), 0, 0)}
}

// fitsUnit refuses a time that a coarser unit would round.
func fitsUnit(from, to *vector.Type) func(vector.Value) error {
	return func(value vector.Value) error {
		if value.Int%int64(from.Unit/to.Unit) != 0 {
			return fmt.Errorf("would be rounded as %s, which other files need for their dates", to)
		}
		return nil
	}
}

// fitsFloat refuses an integer that a double does not hold exactly, and a decimal whose
// nearest double would print as another number.
func fitsFloat(from, to *vector.Type) func(vector.Value) error {
	const alwaysFits = 1e15 // a double keeps any 15 digits
	scale := text.PowerOfTen(from.Scale)
	return func(value vector.Value) error {
		small, isSmall := value.Int, from.Storage() == vector.Ints
		if from.Storage() == vector.Wides {
			small, isSmall = value.Wide.Int64()
		}
		if isSmall && -alwaysFits < small && small < alwaysFits {
			return nil
		}
		number := new(big.Rat).SetFrac(vector.Unscaled(from, value), scale)
		nearest, fits := number.Float64()
		if from.Kind == vector.Decimal {
			printed, _ := new(big.Rat).SetString(strconv.FormatFloat(nearest, 'e', -1, 64))
			fits = printed.Cmp(number) == 0
		}
		if !fits {
			return fmt.Errorf("would change as %s, which is the column's type in the table", to)
		}
		return nil
	}
}
