package iceberg

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/google/uuid"

	"prunefs/scan/vector"
)

const secondsPerDay = 24 * 60 * 60

// datum is a bound or a partition value in Iceberg's binary form, which does not record its
// type. The zero value is a null, or a missing bound.
type datum struct {
	bytes   string
	present bool
}

// decode returns the datum as a value of a flat type, or false if it is none. One written
// before its column was widened still has the narrow type's size.
func (d datum) decode(t *vector.Type) (vector.Value, bool) {
	if !d.present {
		return vector.Value{Null: true}, true
	}
	switch t.Kind {
	case vector.Bool:
		return vector.Value{Int: int64(min(d.unsigned(), 1))}, len(d.bytes) == 1
	case vector.Int, vector.Date, vector.Time:
		n, ok := d.signed()
		return vector.Value{Int: n}, ok
	case vector.Timestamp:
		n, ok := d.signed()
		if ok && len(d.bytes) == 4 { // it was a date
			n, ok = multiply(n, secondsPerDay*int64(t.Unit))
		}
		return vector.Value{Int: n}, ok
	case vector.Float:
		if len(d.bytes) == 4 {
			return vector.Value{Float: float64(math.Float32frombits(uint32(d.unsigned())))}, true
		}
		return vector.Value{Float: math.Float64frombits(d.unsigned())}, len(d.bytes) == 8
	case vector.Decimal:
		return decodeDecimal(t, d.bytes)
	case vector.UUID:
		if len(d.bytes) == len(uuid.Nil) {
			return vector.Value{Text: d.bytes}, true
		}
		id, err := uuid.Parse(d.bytes) // Avro can also hold one as text
		return vector.Value{Text: string(id[:])}, err == nil
	case vector.String, vector.Binary:
		return vector.Value{Text: d.bytes}, true
	}
	return vector.Value{}, false
}

// unsigned reads the first eight bytes, or fewer, as a little-endian number.
func (d datum) unsigned() uint64 {
	var word [8]byte
	copy(word[:], d.bytes)
	return binary.LittleEndian.Uint64(word[:])
}

func (d datum) signed() (int64, bool) {
	if len(d.bytes) == 4 {
		return int64(int32(d.unsigned())), true
	}
	return int64(d.unsigned()), len(d.bytes) == 8
}

// multiply takes a positive factor, and returns false on overflow.
func multiply(n, factor int64) (int64, bool) { return n * factor, n*factor/factor == n }

// decodeDecimal reads an unscaled number in big-endian two's complement.
func decodeDecimal(t *vector.Type, bytes string) (vector.Value, bool) {
	if bytes == "" {
		return vector.Value{}, false
	}
	n := new(big.Int).SetBytes([]byte(bytes))
	if bytes[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(bytes))))
	}
	return vector.FromUnscaled(t, n), n.IsInt64() || t.Storage() == vector.Wides && n.BitLen() < 128
}

// encodeDecimal returns an unscaled number in the fewest bytes of two's complement.
func encodeDecimal(n *big.Int) []byte {
	magnitude := n
	if n.Sign() < 0 {
		magnitude = new(big.Int).Not(n)
	}
	bytes := magnitude.FillBytes(make([]byte, magnitude.BitLen()/8+1))
	if n.Sign() < 0 {
		for i := range bytes {
			bytes[i] = ^bytes[i]
		}
	}
	return bytes
}

// appendKey adds a value to a key, which is equal only for the same values. As in Iceberg,
// null equals null and NaN equals NaN, but the two zeros differ.
func appendKey(key []byte, t *vector.Type, v vector.Value) []byte {
	if v.Null {
		return append(key, 0)
	}
	key = append(key, 1)
	switch t.Storage() {
	case vector.Floats:
		if math.IsNaN(v.Float) {
			v.Float = math.NaN()
		}
		return binary.LittleEndian.AppendUint64(key, math.Float64bits(v.Float))
	case vector.Wides:
		return binary.AppendUvarint(binary.AppendVarint(key, v.Wide.Hi), v.Wide.Lo)
	case vector.Strings:
		return append(binary.AppendUvarint(key, uint64(len(v.Text))), v.Text...)
	}
	return binary.AppendVarint(key, v.Int)
}
