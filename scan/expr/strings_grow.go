package expr

import (
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/vector"
)

// The functions here can give text that is much longer than their arguments.

// maxTextGrowth bounds the text that one call adds to a batch. Repeated calls multiply
// a length, and could otherwise take all memory.
const maxTextGrowth = 64 << 20

var errTooMuchText = fmt.Errorf("the text would grow by more than the limit of %d MiB for each %d rows", maxTextGrowth>>20, vector.BatchRows)

// A textGrowth counts the bytes that one call of a kernel has added.
type textGrowth int64

// add must be called before the bytes are allocated.
func (g *textGrowth) add(bytes int64) error {
	*g += textGrowth(bytes)
	if *g > maxTextGrowth {
		return errTooMuchText
	}
	return nil
}

func replace(name string, args []Expr) (Expr, error) {
	f := &function{name: name, canFail: true, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		var growth textGrowth
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			s, old, replacement := args[0].Strings[row], args[1].Strings[row], args[2].Strings[row]
			for at := strings.Index(s, old); at >= 0 && old != ""; at = strings.Index(s, old) {
				if err := growth.add(int64(len(replacement) - len(old))); err != nil {
					return nil, err
				}
				dst, s = append(append(dst, s[:at]...), replacement...), s[at+len(old):]
			}
			return append(dst, s...), nil
		})
	}}
	return f.callConverted(vector.StringType, args, vector.StringType)
}

// pad makes lpad and rpad, which also cut text that is too long. They pad with spaces by default.
func pad(name string, args []Expr) (Expr, error) {
	if len(args) == 2 {
		args = []Expr{args[0], args[1], Quoted(" ")}
	}
	f := &function{name: name, canFail: true, problem: "nothing to pad with"}
	f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
		var growth textGrowth
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			s, width, filler := args[0].Strings[row], clamped(args[1].Ints[row]), args[2].Strings[row]
			missing, each := width-characterCount(s), characterCount(filler)
			switch {
			case missing <= 0:
				return append(dst, characters(s, 0, width)...), nil
			case each == 0:
				return nil, rowFailure(row)
			}
			if err := growth.add(missing / each * int64(len(filler))); err != nil {
				return nil, err
			}
			padding := strings.Repeat(filler, int(missing/each)) + characters(filler, 0, missing%each)
			if name == "lpad" {
				return append(append(dst, padding...), s...), nil
			}
			return append(append(dst, s...), padding...), nil
		})
	}
	return f.callConverted(vector.StringType, args, vector.StringType, vector.Int64Type, vector.StringType)
}

func repeat(name string, args []Expr) (Expr, error) {
	f := &function{name: name, canFail: true, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		var growth textGrowth
		for row, s := range args[0].Strings[:out.Len] {
			times := max(clamped(args[1].Ints[row]), 0)
			if err := growth.add((times - 1) * int64(len(s))); err != nil {
				return err
			}
			out.Strings[row] = strings.Repeat(s, int(times))
		}
		return nil
	}}
	return f.callConverted(vector.StringType, args, vector.StringType, vector.Int64Type)
}

// asText casts whatever is not text already.
func (z Zone) asText(args []Expr) ([]Expr, error) {
	args = slices.Clone(args)
	for i, arg := range args {
		if z.applies(arg.Type()) || z.location != nil && arg.Type().Storage() == vector.Nested {
			var err error
			args[i], err = z.Cast(arg, vector.StringType)
			if err != nil {
				return nil, err
			}
		}
	}
	return castAll(args, vector.StringType)
}

// concat makes || and concat, which takes a null for the empty string.
func (z Zone) concat(name string, args []Expr) (Expr, error) {
	args, err := z.asText(args)
	if err != nil {
		return nil, err
	}
	varying, constantBytes := 0, 0
	for _, arg := range args {
		value, constant := Constant(arg)
		varying, constantBytes = varying+vector.Bit(!constant), constantBytes+len(value.Text)
	}
	f := &function{name: name, seesNulls: name == "concat", kernel: concatKernel}
	f.canFail = varying > 1 || constantBytes > maxTextGrowth/vector.BatchRows
	if name == "||" {
		f.level = concatLevel
	}
	return f.call(vector.StringType, args...), nil
}

// concatKernel counts as growth all but the largest argument.
func concatKernel(out *vector.Vector, args []*vector.Vector) error {
	size, largest := 0, 0
	for _, arg := range args {
		before := size
		for _, s := range arg.Strings[:out.Len] {
			size += len(s)
		}
		largest = max(largest, size-before)
	}
	if size-largest > maxTextGrowth {
		return errTooMuchText
	}
	out.Arena = slices.Grow(out.Arena, size)
	joined := out.Arena
	for row := range out.Strings {
		start := len(joined)
		for _, arg := range args {
			joined = append(joined, arg.Strings[row]...)
		}
		out.Strings[row] = vector.AsString(joined[start:])
	}
	return nil
}

// concatWithSeparator makes concat_ws, which leaves out nulls.
func (z Zone) concatWithSeparator(name string, args []Expr) (Expr, error) {
	args, err := z.asText(args)
	if err != nil {
		return nil, err
	}
	f := &function{name: name, seesNulls: true, canFail: true, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		out.Nulls = append(out.Nulls, args[0].Nulls...)
		var growth textGrowth
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			separator := ""
			for _, arg := range args[1:] {
				if arg.IsNull(row) {
					continue
				}
				if err := growth.add(int64(len(separator) + len(arg.Strings[row])*vector.Bit(len(dst) > 0))); err != nil {
					return nil, err
				}
				dst, separator = append(append(dst, separator...), arg.Strings[row]...), args[0].Strings[row]
			}
			return dst, nil
		})
	}}
	return f.call(vector.StringType, args...), nil
}

// joinList makes array_to_string, which leaves out null elements, and is null if there are only those.
func (z Zone) joinList(name string, args []Expr) (Expr, error) {
	if args[0].Type().Kind != vector.List {
		return nil, wrongType(name, "a list", args[0])
	}
	separator, err := constantText(name, "a separator", args[1])
	if err != nil {
		return nil, err
	}
	asText, err := z.Cast(elementOf(args[0]), vector.StringType)
	if err != nil {
		return nil, err
	}
	f := &function{name: name, zone: z.name(), canFail: true, makesNulls: true, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		offsets := args[0].Offsets
		texts, err := NewEvaluator(asText).Eval(elementsOf(args[0]))
		if err == nil {
			err = new(textGrowth).add(int64(texts.Len * len(separator)))
		}
		if err != nil {
			return err
		}
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			before, allNull := "", offsets[row] < offsets[row+1]
			for i := offsets[row]; i < offsets[row+1]; i++ {
				if value := texts.Value(int(i - offsets[0])); !value.Null {
					dst, before, allNull = append(append(dst, before...), value.Text...), separator, false
				}
			}
			if allNull {
				setNull(out, row)
			}
			return dst, nil
		})
	}}
	return f.call(vector.StringType, args...), nil
}
