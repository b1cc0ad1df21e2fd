package parquetout

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// stored is non-null values in their physical type: the bits of numbers and
// booleans as words, or else byte arrays. Wide decimals are words if they all fit.
type stored struct {
	words  []int64
	arrays []string
}

func (s stored) len() int { return len(s.words) + len(s.arrays) }

// lengthPrefix is the bytes that PLAIN puts ahead of an array of varying length.
const lengthPrefix = 4

// wordSize returns the bytes in one of the leaf's numbers, or 0 if it has arrays. A
// boolean takes a byte until its page is packed.
func (n *node) wordSize() int {
	switch {
	case n.physical == format.Boolean:
		return 1
	case n.physical == format.Int32, n.physical == format.Float:
		return 4
	case n.physical == format.Int64, n.physical == format.Double:
		return 8
	case n.typ.Kind == vector.Decimal && n.typ.Storage() != vector.Strings:
		return n.length
	}
	return 0
}

// putWords fills dst with words in the PLAIN encoding.
func (n *node) putWords(dst []byte, words []int64) {
	switch size := n.wordSize(); {
	case n.physical == format.FixedLenByteArray:
		putBigEndian(dst, words, size)
	case size == 1:
		for i, word := range words {
			dst[i] = byte(word)
		}
	case size == 4:
		simd.NarrowInts(vector.Cast[int32](dst), words)
	default:
		copy(vector.Cast[int64](dst), words)
	}
}

// putBigEndian writes each word as two's complement of some size.
func putBigEndian(dst []byte, words []int64, size int) {
	for _, word := range words {
		if size <= 8 && len(dst) >= 8 { // the excess is overwritten by the next
			binary.BigEndian.PutUint64(dst, uint64(word)<<(64-8*size))
		} else if size == wideSize {
			putWide(dst, vector.Widen(word))
		} else {
			var wide [wideSize]byte
			putWide(wide[:], vector.Widen(word))
			copy(dst, wide[wideSize-size:])
		}
		dst = dst[size:]
	}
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
	case v.Type.Kind == vector.Decimal && storage == vector.Wides && leaf.length >= 8 && c.narrow(v.Wides):
		return stored{words: c.words}, nil
	case v.Type.Kind == vector.Decimal && storage == vector.Wides && leaf.length == wideSize: // quicker, with no bytes to drop
		return c.fixed(v.Len, wideSize, func(dst []byte, i int) error { putWide(dst, v.Wides[i]); return nil })
	case v.Type.Kind == vector.Decimal && storage != vector.Ints:
		return c.fixed(v.Len, leaf.length, func(dst []byte, i int) error { return putDecimal(dst, v, i) })
	case v.Type.Kind == vector.Decimal && leaf.wordSize() < 8:
		spare := 64 - 8*leaf.wordSize()
		if slices.ContainsFunc(v.Ints, func(n int64) bool { return n != n<<spare>>spare }) {
			return stored{}, errTooManyDigits
		}
		return stored{words: v.Ints}, nil
	case leaf.physical == format.Double:
		return stored{words: vector.Cast[int64](v.Floats)}, nil
	case storage == vector.Strings:
		return stored{arrays: v.Strings}, nil
	case storage == vector.Ints && !leaf.inSeconds():
		return stored{words: v.Ints}, nil
	}
	c.words = vector.Resize(c.words, v.Len)
	return stored{words: c.words}, toWords(c.words, leaf, v)
}

// narrow sets c.words to wide decimals, and reports whether they all fit. Sums usually do.
func (c *converter) narrow(wides []vector.Int128) bool {
	c.words = vector.Resize(c.words, len(wides))
	return vector.LowWords(c.words, wides)
}

// asArrays returns the words of a leaf of wide decimals as arrays.
func (c *converter) asArrays(leaf *node, words []int64) stored {
	arrays, _ := c.fixed(len(words), leaf.length, func(dst []byte, i int) error {
		putBigEndian(dst, words[i:i+1], len(dst))
		return nil
	})
	return arrays
}

func toWords(words []int64, leaf *node, v *vector.Vector) error {
	switch {
	case leaf.physical == format.Float:
		simd.Float32Bits(words, v.Floats)
	case leaf.inSeconds():
		const millis = int64(vector.Millis)
		for i, seconds := range v.Ints {
			words[i] = seconds * millis
			if words[i]/millis != seconds {
				return fmt.Errorf("%d seconds is too many to store as milliseconds", seconds)
			}
		}
	default:
		vector.LowWords(words, v.Wides) // they are unsigned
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
	if v.Type.Storage() == vector.Wides {
		putWide(full, v.Wides[i])
	} else {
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
