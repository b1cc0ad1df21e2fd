package expr

import (
	"encoding/binary"
	"encoding/hex"
	"hash"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

var lowerCase = changeCase(unicode.ToLower)

// changeCase makes lower and upper. Each lists its characters when it is first used, and not at every start.
func changeCase(change func(rune) rune) constructor {
	write := sync.OnceValue(func() func(dst []byte, s string) []byte { return caseWriter(change) })
	return func(name string, args []Expr) (Expr, error) { return textFunction(write())(name, args) }
}

// caseWriter returns a function that appends a text with each character changed.
func caseWriter(change func(rune) rune) func(dst []byte, s string) []byte {
	// Package unicode searches for each character, so those of one byte and of two are listed.
	var listed [0x800]rune
	for r := range listed {
		listed[r] = change(rune(r))
	}
	firstChanged := byte('A')
	if change('A') == 'A' {
		firstChanged = 'a'
	}
	return func(dst []byte, s string) []byte {
		for s != "" {
			for ; len(s) >= 8 && eightBytes(s)&highBits == 0; s = s[8:] {
				dst = binary.LittleEndian.AppendUint64(dst, flipCase(eightBytes(s), firstChanged))
			}
			for ; s != "" && s[0] < utf8.RuneSelf; s = s[1:] {
				dst = append(dst, byte(listed[s[0]]))
			}
			for s != "" && s[0] >= utf8.RuneSelf {
				// Most letters have two bytes in both cases, for which package utf8 would take two calls.
				if len(s) >= 2 && s[0]&0xE0 == 0xC0 && s[1]&0xC0 == 0x80 {
					if r := listed[int(s[0]&0x1F)<<6|int(s[1]&0x3F)]; 0x80 <= r && r < 0x800 {
						dst, s = append(dst, 0xC0|byte(r>>6), 0x80|byte(r&0x3F)), s[2:]
						continue
					}
				}
				r, size := utf8.DecodeRuneInString(s)
				if int(r) < len(listed) {
					r = listed[r]
				} else if casedBlocks[r/blockRunes] {
					r = change(r)
				}
				dst, s = utf8.AppendRune(dst, r), s[size:]
			}
		}
		return dst
	}
}

const blockRunes = 256

// casedBlocks says which blocks of characters have any with a case. Those of Chinese, for one, have none.
var casedBlocks = func() (cased [unicode.MaxRune/blockRunes + 1]bool) {
	for _, r := range unicode.CaseRanges {
		vector.Fill(cased[r.Lo/blockRunes:r.Hi/blockRunes+1], true)
	}
	return cased
}()

const eachByte, highBits = 0x0101010101010101, 0x8080808080808080

func eightBytes(s string) uint64 { return binary.LittleEndian.Uint64([]byte(s[:8])) }

// flipCase changes the case of those of eight ASCII characters that are the 26 from first on.
func flipCase(eight uint64, first byte) uint64 {
	const letters = 26
	// Each sum carries into the high bit of the bytes that are at least some character.
	fromFirst, afterLast := eight+uint64(0x80-first)*eachByte, eight+uint64(0x80-first-letters)*eachByte
	return eight ^ (fromFirst&^afterLast&highBits)>>2
}

// asciiPrefix returns how many bytes at the start of s are ASCII.
func asciiPrefix(s string) int {
	n := 0
	for n+8 <= len(s) && eightBytes(s[n:])&highBits == 0 {
		n += 8
	}
	for n < len(s) && s[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// characterCount is utf8.RuneCountInString, but faster. In valid text, each byte starts a
// character unless its high bits are 10.
func characterCount(s string) int64 {
	count, rest := len(s), s[asciiPrefix(s):]
	if rest != "" && !text.ValidUTF8(rest) {
		return int64(utf8.RuneCountInString(s))
	}
	for ; len(rest) >= 8; rest = rest[8:] {
		eight := eightBytes(rest)
		count -= bits.OnesCount64(eight &^ (eight << 1) & highBits)
	}
	for _, b := range []byte(rest) {
		count -= vector.Bit(!utf8.RuneStart(b))
	}
	return int64(count)
}

// appendReversed keeps a letter and its accents together.
func appendReversed(dst []byte, s string) []byte {
	if asciiPrefix(s) < len(s) {
		return append(dst, uniseg.ReverseString(s)...)
	}
	dst = append(dst, s...)
	slices.Reverse(dst[len(dst)-len(s):])
	return dst
}

// textFunction makes a function of one text, whose result write appends.
func textFunction(write func(dst []byte, s string) []byte) constructor {
	return func(name string, args []Expr) (Expr, error) {
		f := &function{name: name, kernel: func(out *vector.Vector, args []*vector.Vector) error {
			return appendEach(out, func(dst []byte, row int) ([]byte, error) { return write(dst, args[0].Strings[row]), nil })
		}}
		return f.callConverted(vector.StringType, args, vector.StringType)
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
// The largest is kept for the next batch, because fresh memory costs more than most functions do.
func appendEach(out *vector.Vector, write func(dst []byte, row int) ([]byte, error)) error {
	const firstBlock, largestBlock, spare = 16 << 10, 1 << 20, 256
	block := out.Arena
	for row := range out.Strings {
		if out.IsNull(row) {
			continue
		}
		if cap(block) < spare {
			size := max(min(firstBlock, spare*(out.Len-row)), min(2*cap(out.Arena), largestBlock))
			out.Arena = make([]byte, 0, size)
			block = out.Arena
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
		f.kernel = map1(characterCount)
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
		if n <= int64(len(s)) && asciiPrefix(s[:max(n, 0)]) >= int(n) {
			return int(max(n, 0))
		}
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
			start += characterCount(s) + 1
		}
		return characters(s, min(start, start+count), max(start, start+count))
	})}
	return f.callConverted(vector.StringType, args, vector.StringType, vector.Int64Type)
}

// leftOrRight makes left and right. A negative count says how many characters to drop.
func leftOrRight(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: map2(func(s string, count int64) string {
		switch count = clamped(count); {
		case name == "left" && count < 0:
			return characters(s, 0, characterCount(s)+count)
		case name == "left":
			return characters(s, 0, count)
		case count < 0:
			return characters(s, -count, int64(len(s)))
		}
		total := characterCount(s)
		return characters(s, total-count, total)
	})}
	return f.callConverted(vector.StringType, args, vector.StringType, vector.Int64Type)
}

func position(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: map2(func(s, part string) int64 {
		before, _, found := strings.Cut(s, part)
		if !found {
			return 0
		}
		return characterCount(before) + 1
	})}
	return f.callConverted(vector.Int64Type, args, vector.StringType)
}

func splitPart(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: eachText(func(args []*vector.Vector, row int) string {
		s, separator, n := args[0].Strings[row], args[1].Strings[row], args[2].Ints[row]
		if n < 0 {
			// An empty separator splits into characters, and is counted at both ends too.
			n += int64(strings.Count(s, separator)+1-2*vector.Bit(separator == "")) + 1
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
