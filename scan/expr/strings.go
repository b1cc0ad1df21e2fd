package expr

import (
	"encoding/hex"
	"hash"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"prunefs/scan/vector"
)

var lowerCase = &function{name: "lower", kernel: map1(strings.ToLower)}

func textFunction(compute func(string) string) constructor {
	return func(name string, args []Expr) (Expr, error) {
		return (&function{name: name, kernel: map1(compute)}).callConverted(vector.StringType, args, vector.StringType)
	}
}

// eachText makes a kernel whose results are text, from a function of a row.
func eachText(compute func(args []*vector.Vector, row int) string) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		for row := range out.Strings {
			out.Strings[row] = compute(args, row)
		}
		return nil
	}
}

// appendEach fills in the rows of out that are not null, with what write appends to an
// empty slice for each. They share blocks of memory, which spares an allocation for each.
func appendEach(out *vector.Vector, write func(dst []byte, row int) ([]byte, error)) error {
	const blockSize, spare = 16 << 10, 256
	var block []byte
	for row := range out.Strings {
		if out.IsNull(row) {
			continue
		}
		if cap(block) < spare {
			block = make([]byte, 0, min(blockSize, spare*(out.Len-row)))
		}
		written, err := write(block, row)
		if err != nil {
			return err
		}
		out.Strings[row], block = vector.AsString(written), written[len(written):]
	}
	return nil
}

// byteLength makes strlen and octet_length.
func byteLength(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		for i, s := range args[0].Strings[:out.Len] {
			out.Ints[i] = int64(len(s))
		}
		return nil
	}}
	return f.callConverted(vector.Int64Type, args, textOrBinary(args[0]))
}

// textOrBinary returns the type to accept for an argument that may be either.
func textOrBinary(e Expr) *vector.Type {
	if e.Type().Kind == vector.Binary {
		return vector.BinaryType
	}
	return vector.StringType
}

// digest makes a function that gives a hash in hexadecimal.
func digest(newHash func() hash.Hash) constructor {
	return func(name string, args []Expr) (Expr, error) {
		f := &function{name: name, kernel: func(out *vector.Vector, args []*vector.Vector) error {
			h, scratch := newHash(), []byte(nil)
			return appendEach(out, func(dst []byte, row int) ([]byte, error) {
				h.Reset()
				scratch = append(scratch[:0], args[0].Strings[row]...)
				h.Write(scratch)
				scratch = h.Sum(scratch[:0])
				return hex.AppendEncode(dst, scratch), nil
			})
		}}
		return f.callConverted(vector.StringType, args, textOrBinary(args[0]))
	}
}

// length counts characters, bytes of binary, or the elements of a list or map.
func length(name string, args []Expr) (Expr, error) {
	f := &function{name: name}
	switch args[0].Type().Kind {
	case vector.List, vector.Map:
		f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
			for i := range out.Ints {
				out.Ints[i] = int64(args[0].Offsets[i+1] - args[0].Offsets[i])
			}
			return nil
		}
	case vector.Binary:
		return byteLength(name, args)
	default:
		f.kernel = map1(func(s string) int64 { return int64(utf8.RuneCountInString(s)) })
		return f.callConverted(vector.Int64Type, args, vector.StringType)
	}
	return f.call(vector.Int64Type, args...), nil
}

func trim(name string, args []Expr) (Expr, error) {
	left, right := name != "rtrim", name != "ltrim"
	f := &function{name: name, kernel: eachText(func(args []*vector.Vector, row int) string {
		s := args[0].Strings[row]
		unwanted := func(r rune) bool {
			if len(args) > 1 {
				return strings.ContainsRune(args[1].Strings[row], r)
			}
			return unicode.Is(unicode.Zs, r)
		}
		if left {
			s = strings.TrimLeftFunc(s, unwanted)
		}
		if right {
			s = strings.TrimRightFunc(s, unwanted)
		}
		return s
	})}
	return f.callConverted(vector.StringType, args, vector.StringType)
}

// characters returns the characters of s from position from up to to, from zero.
func characters(s string, from, to int64) string {
	skip := func(s string, n int64) int {
		for offset := range s {
			n--
			if n < 0 {
				return offset
			}
		}
		return len(s)
	}
	from = max(from, 0)
	s = s[skip(s, from):]
	return s[:skip(s, to-from)]
}

// clamped keeps a count of characters far from overflow, with the same effect.
func clamped(n int64) int64 { return min(max(n, -math.MaxUint32), math.MaxUint32) }

// substring counts from 1, or back from the end if the start is negative.
func substring(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: eachText(func(args []*vector.Vector, row int) string {
		s, start, count := args[0].Strings[row], clamped(args[1].Ints[row])-1, int64(math.MaxInt64/2)
		if len(args) > 2 {
			count = clamped(args[2].Ints[row])
		}
		if start < -1 {
			start += int64(utf8.RuneCountInString(s)) + 1
		}
		return characters(s, min(start, start+count), max(start, start+count))
	})}
	return f.callConverted(vector.StringType, args, vector.StringType, vector.Int64Type)
}

// leftOrRight makes left and right. A negative count says how many characters to drop.
func leftOrRight(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: map2(func(s string, count int64) string {
		total := int64(utf8.RuneCountInString(s))
		count = clamped(count)
		if count < 0 {
			count += total
		}
		if name == "left" {
			return characters(s, 0, count)
		}
		return characters(s, total-count, total)
	})}
	return f.callConverted(vector.StringType, args, vector.StringType, vector.Int64Type)
}

func position(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: map2(func(s, part string) int64 {
		before, _, found := strings.Cut(s, part)
		return int64(bit(found) * (utf8.RuneCountInString(before) + 1))
	})}
	return f.callConverted(vector.Int64Type, args, vector.StringType)
}

func splitPart(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: eachText(func(args []*vector.Vector, row int) string {
		s, separator, n := args[0].Strings[row], args[1].Strings[row], args[2].Ints[row]
		if n < 0 {
			n += int64(len(strings.Split(s, separator))) + 1
		}
		for part := range strings.SplitSeq(s, separator) {
			n--
			if n == 0 {
				return part
			}
		}
		return ""
	})}
	return f.callConverted(vector.StringType, args, vector.StringType, vector.StringType, vector.Int64Type)
}
