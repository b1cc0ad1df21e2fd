package expr

import (
	"math/big"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

const (
	secondsPerDay = 24 * 60 * 60
	microsPerDay  = secondsPerDay * int64(vector.Micros)
)

var (
	hugeIntType   = vector.DecimalType(vector.MaxWideDigits, 0)
	timestampType = vector.TimestampType(vector.Micros, false)
	intervalType  = &vector.Type{Kind: vector.Interval}
)

// A measure is the kind of quantity that a type stores as a whole number of ticks: cents for a
// decimal(9,2), days for a date. Types of one measure differ only in the size of a tick and
// in their range, so they convert exactly. Floats, text and the like are inexact.
type measure uint8

const (
	inexact measure = iota
	amount
	instant
	timeOfDay
	elapsed
)

func measureOf(t *vector.Type) measure {
	switch t.Kind {
	case vector.Int, vector.Uint, vector.Decimal:
		return amount
	case vector.Date, vector.Timestamp:
		return instant
	case vector.Time:
		return timeOfDay
	case vector.Duration:
		return elapsed
	}
	return inexact
}

// tickRatio returns how many ticks of type to make one of type from.
func tickRatio(from, to *vector.Type) *big.Rat {
	perUnit := func(t *vector.Type) *big.Rat {
		switch {
		case t.Kind == vector.Date:
			return big.NewRat(1, secondsPerDay)
		case t.Unit != 0:
			return big.NewRat(int64(t.Unit), 1)
		}
		return new(big.Rat).SetInt(text.PowerOfTen(t.Scale))
	}
	return new(big.Rat).Quo(perUnit(to), perUnit(from))
}

// intRange returns the range of an exact type that is stored as Ints.
func intRange(t *vector.Type) (low, high int64) {
	l, h := text.TickRange(t)
	return l.Int64(), h.Int64()
}

// wideRange is the least and the greatest value of an exact type that is stored as Ints or Wides.
type wideRange struct{ low, high vector.Int128 }

func wideRangeOf(t *vector.Type) (r wideRange) {
	l, h := text.TickRange(t)
	r.low, _ = vector.Int128FromBig(l)
	r.high, _ = vector.Int128FromBig(h)
	return r
}

func (r *wideRange) has(n vector.Int128) bool { return n.Cmp(r.low) >= 0 && n.Cmp(r.high) <= 0 }

// precisionOf returns the digits of a decimal, or those that an integer needs.
func precisionOf(t *vector.Type) int {
	if t.Kind == vector.Decimal {
		return t.Precision
	}
	_, high := text.TickRange(t)
	return len(high.String())
}

// commonType returns the type that expressions are converted to when they are used together. Quoted text, and whole
// numbers that fit, take the type of the others.
func commonType(args []Expr, maxDigits int) (*vector.Type, bool) {
	t := vector.NullType
	var ok, anyQuoted bool
	var numbers []Expr
	for _, arg := range args {
		switch l, isLiteral := arg.(*literal); {
		case isLiteral && l.untyped && l.typ.IsText():
			anyQuoted = true
		case isLiteral && l.untyped:
			numbers = append(numbers, arg)
		default:
			t, ok = commonOf(t, arg.Type(), maxDigits)
			if !ok {
				return nil, false
			}
		}
	}
	for _, number := range numbers {
		if isIntegerThatFits(number, t) {
			continue
		}
		t, ok = commonOf(t, number.Type(), maxDigits)
		if !ok {
			return nil, false
		}
	}
	switch {
	case anyQuoted && (t.Kind == vector.Null || t.IsText()):
		return vector.StringType, true
	case anyQuoted && t.Kind == vector.Binary:
		return vector.BinaryType, true
	}
	return t, true
}

// commonOf returns the type that holds the values of two others, if there is one.
func commonOf(a, b *vector.Type, maxDigits int) (*vector.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Equal(b) && a.Geometry != b.Geometry: // what GeoParquet says of one may be false of the other
		plain := *b
		plain.Geometry = nil
		return &plain, true
	case a.Equal(b) || a.Kind == vector.Null:
		return b, true
	case a.Kind == vector.Bool && b.IsInteger():
		return b, true
	case a.IsNumber() && b.IsNumber():
		return commonNumber(a, b, maxDigits), true
	case a.IsText() && b.IsText():
		return vector.StringType, true
	case (a.IsText() || a.Kind == vector.Binary) && b.Kind == vector.Binary:
		return vector.BinaryType, true
	case a.Kind == vector.Duration && b.Kind == vector.Interval:
		return b, true
	case measureOf(a) != inexact && measureOf(a) == measureOf(b):
		return &vector.Type{Kind: b.Kind, Unit: max(a.Unit, b.Unit), UTC: a.UTC || b.UTC}, true
	}
	return nil, false
}

// commonNumber is commonOf for numbers. It takes their types in the order of their kinds.
func commonNumber(a, b *vector.Type, maxDigits int) *vector.Type {
	switch {
	case a.Kind == vector.Int && b.Kind == vector.Uint && b.Bits == 64:
		return hugeIntType
	case b.IsInteger():
		united, _ := vector.Unite(a, b)
		return united
	case a.Kind == vector.Float && (b.Kind != vector.Float || a.Bits > b.Bits):
		return a
	case b.Kind == vector.Float:
		return b
	}
	scale := max(a.Scale, b.Scale)
	whole := max(precisionOf(a)-a.Scale, precisionOf(b)-b.Scale)
	return vector.DecimalType(min(whole+scale, max(maxDigits, a.Precision, b.Precision)), scale)
}

func castAll(args []Expr, t *vector.Type) ([]Expr, error) {
	cast := make([]Expr, len(args))
	for i, arg := range args {
		var err error
		cast[i], err = convert(arg, t, "")
		if err != nil {
			return nil, err
		}
	}
	return cast, nil
}
