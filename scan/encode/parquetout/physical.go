package parquetout

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/vector"
)

// stored is non-null values in their physical type: the bits of numbers and
// booleans as words, or else byte arrays.
type stored struct {
	words  []int64
	arrays []string
}

func (s stored) len() int { return len(s.words) + len(s.arrays) }

// wordSize returns the bytes in one of the leaf's numbers, or 0 if it has arrays. A
// boolean takes a byte until its page is packed.
func (n *node) wordSize() int {
	switch n.physical {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	default:
		return 0
	}
}

// appendPlain appends values in the PLAIN encoding.
func (n *node) appendPlain(dst []byte, values stored) []byte {
	size := n.wordSize()
	dst, out := extend(dst, size*len(values.words))
	switch size {
	case 1:
		for i, word := range values.words {
			out[i] = byte(word)
		}
	case 4:
		for i, word := range values.words {
			binary.LittleEndian.PutUint32(out[4*i:], uint32(word))
		}
	case 8:
		for i, word := range values.words {
			binary.LittleEndian.PutUint64(out[8*i:], uint64(word))
		}
	}
	for _, array := range values.arrays {
		if n.length == 0 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(len(array)))
		}
		dst = append(dst, array...)
	}
	return dst
}

// extend lengthens s by n elements of unspecified content, and also returns those.
func extend[T any](s []T, n int) (all, added []T) {
	if n > cap(s)-len(s) {
		s = slices.Grow(s, max(n, len(s))) // append's own steps of a quarter leave much garbage
	}
	all = s[:len(s)+n]
	return all, all[len(s):]
}

// converter turns vectors into their physical type. A result may share memory with
// its vector, and lasts until the next call.
type converter struct {
	words  []int64
	arrays []string
	bytes  []byte
}

var errTooManyDigits = errors.New("a decimal has more digits than its type allows")

// convert takes a flat vector with no nulls.
func (c *converter) convert(leaf *node, v *vector.Vector) (stored, error) {
	switch storage := v.Type.Storage(); {
	case v.Type.Kind == vector.Interval:
		return c.fixed(v.Len, intervalSize, func(dst []byte, i int) error { return putInterval(dst, v.Wides[i]) })
	case v.Type.Kind == vector.Decimal && leaf.length > 0:
		return c.fixed(v.Len, leaf.length, func(dst []byte, i int) error { return putDecimal(dst, v, i) })
	case v.Type.Kind == vector.Decimal && leaf.physical == format.Int32:
		if slices.ContainsFunc(v.Ints, func(n int64) bool { return n != int64(int32(n)) }) {
			return stored{}, errTooManyDigits
		}
		return stored{words: v.Ints}, nil
	case storage == vector.Strings:
		return stored{arrays: v.Strings}, nil
	case storage == vector.Ints && !leaf.inSeconds():
		return stored{words: v.Ints}, nil
	}
	c.words = vector.Resize(c.words, v.Len)
	return stored{words: c.words}, putWords(c.words, leaf, v)
}

func putWords(words []int64, leaf *node, v *vector.Vector) error {
	switch {
	case leaf.physical == format.Double:
		for i, f := range v.Floats {
			words[i] = int64(math.Float64bits(f))
		}
	case leaf.physical == format.Float:
		for i, f := range v.Floats {
			words[i] = int64(math.Float32bits(float32(f)))
		}
	case leaf.inSeconds():
		const millis = int64(vector.Millis)
		for i, seconds := range v.Ints {
			if words[i] = seconds * millis; words[i]/millis != seconds {
				return fmt.Errorf("%d seconds is too many to store as milliseconds", seconds)
			}
		}
	default:
		for i, unsigned := range v.Wides {
			words[i] = int64(unsigned.Lo)
		}
	}
	return nil
}

func (c *converter) fixed(count, size int, put func(dst []byte, i int) error) (stored, error) {
	c.bytes, c.arrays = vector.Resize(c.bytes, count*size), vector.Resize(c.arrays, count)
	for i := range c.arrays {
		dst := c.bytes[i*size:][:size]
		if err := put(dst, i); err != nil {
			return stored{}, err
		}
		c.arrays[i] = vector.AsString(dst)
	}
	return stored{arrays: c.arrays}, nil
}

// putDecimal writes row i of v in big-endian two's complement.
func putDecimal(dst []byte, v *vector.Vector, i int) error {
	var buffer [vector.HugeDecimalSize]byte
	full := buffer[:wideSize]
	switch v.Type.Storage() {
	case vector.Ints:
		putWide(full, vector.Widen(v.Ints[i]))
	case vector.Wides:
		putWide(full, v.Wides[i])
	default:
		full = buffer[:copy(buffer[:], v.Strings[i])]
		full[0] ^= 0x80
	}
	spare := len(full) - len(dst)
	copy(dst, full[spare:])
	for _, b := range full[:spare] {
		if int8(b) != int8(dst[0])>>7 {
			return errTooManyDigits
		}
	}
	return nil
}

func putWide(dst []byte, n vector.Int128) {
	binary.BigEndian.PutUint64(dst, uint64(n.Hi))
	binary.BigEndian.PutUint64(dst[8:], n.Lo)
}

// putInterval writes months, days and milliseconds. Readers take the first two as
// signed, and the third as unsigned.
func putInterval(dst []byte, interval vector.Int128) error {
	const microsPerMilli = int64(vector.Micros / vector.Millis)
	months, days, micros := vector.SplitInterval(interval)
	millis := uint32(micros / microsPerMilli)
	if int64(millis)*microsPerMilli != micros {
		return fmt.Errorf("an interval has a time part of %d microseconds, and Parquet stores only whole "+
			"milliseconds from 0 to 49 days; read the view as text instead", micros)
	}
	binary.LittleEndian.PutUint32(dst, uint32(months))
	binary.LittleEndian.PutUint32(dst[4:], uint32(days))
	binary.LittleEndian.PutUint32(dst[8:], millis)
	return nil
}
