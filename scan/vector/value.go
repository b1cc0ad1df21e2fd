package vector

import (
	"cmp"
	"math"
	"math/big"
	"strings"
)

// Value is one flat value. Its type is known from context and says which member
// is in use. Values serve literals and statistics; rows travel in Vectors.
type Value struct {
	Null  bool
	Int   int64
	Float float64
	Wide  Int128
	Text  string
}

// Compare orders two non-null values of type t as SQL does.
func Compare(t *Type, a, b Value) int {
	switch t.Storage() {
	case Floats:
		return CompareFloats(a.Float, b.Float)
	case Wides:
		return a.Wide.Cmp(b.Wide)
	case Strings:
		return strings.Compare(a.Text, b.Text)
	default:
		return cmp.Compare(a.Int, b.Int)
	}
}

// CompareFloats orders floats with NaN equal to itself and above every number.
func CompareFloats(a, b float64) int {
	return Bit(a > b) - Bit(a < b) + Bit(math.IsNaN(a)) - Bit(math.IsNaN(b)) // with no branch to mispredict
}

// MakeInterval packs the three independent parts of an Interval.
func MakeInterval(months, days int32, micros int64) Int128 {
	return Int128{Hi: int64(months)<<32 | int64(uint32(days)), Lo: uint64(micros)}
}

// SplitInterval undoes MakeInterval.
func SplitInterval(v Int128) (months, days int32, micros int64) {
	return int32(v.Hi >> 32), int32(v.Hi), int64(v.Lo)
}

// HugeDecimalSize is the length in bytes of a decimal of more than 38 digits.
const HugeDecimalSize = 32

var hugeBias = new(big.Int).Lsh(big.NewInt(1), 8*HugeDecimalSize-1)

// HugeDecimal stores an unscaled value of up to 256 bits as big-endian two's
// complement with the sign bit flipped, so that byte order is numeric order.
func HugeDecimal(unscaled *big.Int) string {
	return string(new(big.Int).Add(unscaled, hugeBias).FillBytes(make([]byte, HugeDecimalSize)))
}

// Unscaled returns a value of an integer or decimal type, whatever its storage.
func Unscaled(t *Type, v Value) *big.Int {
	switch t.Storage() {
	case Wides:
		return v.Wide.Big()
	case Strings:
		n := new(big.Int).SetBytes([]byte(v.Text))
		return n.Sub(n, hugeBias)
	default:
		return big.NewInt(v.Int)
	}
}

// FromUnscaled undoes Unscaled. The number must fit the type.
func FromUnscaled(t *Type, n *big.Int) Value {
	switch t.Storage() {
	case Wides:
		wide, _ := Int128FromBig(n)
		return Value{Wide: wide}
	case Strings:
		return Value{Text: HugeDecimal(n)}
	default:
		return Value{Int: n.Int64()}
	}
}
