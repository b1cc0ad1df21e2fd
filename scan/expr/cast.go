package expr

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// Cast converts e to type t as SQL's CAST does. Struct fields are matched by name,
// and those that e lacks are null.
func Cast(e Expr, t *vector.Type) (Expr, error) { return convert(e, t, t.String()) }

// TryCast is Cast with a null in place of each value that cannot be converted.
func TryCast(e Expr, t *vector.Type) (Expr, error) {
	if isNull(e) || e.Type().Equal(t) || e.Type().Storage() == vector.Nested {
		return Cast(e, t)
	}
	f, err := caster(e.Type(), t)
	if err != nil {
		return nil, err
	}
	strict := f.kernel
	lenient := func(out *vector.Vector, args []*vector.Vector) error {
		if strict(out, args) == nil {
			return nil
		}
		var one vector.Vector
		for row := range out.Len {
			if strict(one.Reset(t, 1), []*vector.Vector{args[0].Slice(row, row+1)}) != nil {
				setNull(out, row)
			} else {
				setValue(out, row, one.Value(0))
			}
		}
		return nil
	}
	return (&function{name: t.String() + " OR NULL", level: atomLevel, kernel: lenient, makesNulls: true}).call(t, e), nil
}

// convert casts e, and spells that with the given name or else not at all.
func convert(e Expr, t *vector.Type, name string) (Expr, error) {
	if isNull(e) {
		return null(t), nil
	}
	value, constant := Constant(e)
	if e.Type().Equal(t) {
		if constant {
			return Literal(t, value), nil
		}
		return e, nil
	}
	// Text needs no conversion to be used as other text, and one would hide the
	// column from its bloom filter.
	if name == "" && !constant && sameBytes(e.Type(), t) {
		return e, nil
	}
	f, err := caster(e.Type(), t)
	if err != nil {
		return nil, err
	}
	f.name, f.level = name, atomLevel
	if constant && e.Type().IsText() && t.Storage() != vector.Nested {
		value, err = parseRounding(t, value.Text)
		return Literal(t, value), err
	}
	return f.call(t, e), nil
}

// caster returns the function, as yet unnamed, that converts between two types.
func caster(from, to *vector.Type) (*function, error) {
	switch {
	case from.Storage() == vector.Nested && from.Kind == to.Kind:
		return nestedCaster(from, to)
	case from.Storage() == vector.Nested && to.IsText():
		return &function{kernel: eachValue(formatNested)}, nil
	case from.Storage() == vector.Nested || to.Storage() == vector.Nested || to.Kind == vector.Null:
	case sameBytes(from, to):
		return &function{kernel: map1(func(s string) string { return s }), monotonic: true}, nil
	case from.Kind == vector.Binary && to.IsText():
		return &function{kernel: map1(binaryAsText)}, nil
	case to.IsText():
		return &function{kernel: eachValue(formatFlat)}, nil
	case from.IsText():
		return &function{canFail: true, kernel: eachValue(func(args []*vector.Vector, row int) (vector.Value, error) {
			return parseRounding(to, args[0].Strings[row])
		})}, nil
	default:
		if f := numberCaster(from, to); f != nil {
			return f, nil
		}
		if f := timeCaster(from, to); f != nil {
			return f, nil
		}
	}
	return nil, fmt.Errorf("cannot cast %s to %s", from, to)
}

// sameBytes reports whether a cast between two types leaves a string as it is.
func sameBytes(from, to *vector.Type) bool {
	if to.Kind == vector.Binary {
		return from.IsText() || from.Kind == vector.Binary || from.Kind == vector.UUID
	}
	return from.IsText() && to.IsText()
}

// binaryAsText keeps bytes that are text, since old writers store strings with no
// annotation, and escapes the others.
func binaryAsText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string(text.Append(nil, vector.BinaryType, vector.Value{Text: s}))
}

func formatNested(args []*vector.Vector, row int) (vector.Value, error) {
	return vector.Value{Text: vector.AsString(text.AppendJSON(nil, args[0], row))}, nil
}

// formatFlat writes a timestamp as SQL does, not as the output files do.
func formatFlat(args []*vector.Vector, row int) (vector.Value, error) {
	t := args[0].Type
	s := vector.AsString(text.Append(nil, t, args[0].Value(row)))
	switch t.Kind {
	case vector.Timestamp:
		s = strings.Replace(strings.Replace(s, "T", " ", 1), "Z", "+00", 1)
	case vector.Float:
		s = strings.Replace(strings.ToLower(s), "infinity", "inf", 1)
	}
	return vector.Value{Text: s}, nil
}

// parseRounding is text.Parse, except that it drops what is too fine for the type.
func parseRounding(t *vector.Type, s string) (vector.Value, error) {
	value, err := text.Parse(t, s)
	if err == nil || measureOf(t) == inexact {
		return value, err
	}
	written := t
	if t.Kind == vector.Date {
		written = timestampType
	}
	ticks, tickErr := text.ParseTicks(written, s)
	if tickErr != nil {
		return value, err
	}
	if value, ok := rounded(t, ticks.Mul(ticks, tickRatio(written, t))); ok {
		return value, nil
	}
	return value, fmt.Errorf("%q is out of range for %s", s, t)
}

// rounded returns the value of an exact type for a number of its ticks. An amount
// is rounded half away from zero, and a time down.
func rounded(t *vector.Type, ticks *big.Rat) (vector.Value, bool) {
	n := new(big.Int)
	if measureOf(t) == amount {
		ticks = new(big.Rat).Add(ticks, big.NewRat(int64(ticks.Sign()), 2))
		n.Quo(ticks.Num(), ticks.Denom())
	} else {
		n.Div(ticks.Num(), ticks.Denom())
	}
	if !inRange(t, n) {
		return vector.Value{}, false
	}
	return vector.FromUnscaled(t, n), true
}

// nestedCaster converts a struct, list or map child by child.
func nestedCaster(from, to *vector.Type) (*function, error) {
	f := new(function)
	children := make([]Expr, len(to.Fields))
	for i, field := range to.Fields {
		source := i
		if to.Kind == vector.Struct {
			source = slices.IndexFunc(from.Fields, func(f vector.Field) bool { return f.Name == field.Name })
		}
		if source < 0 {
			children[i] = null(field.Type)
			continue
		}
		var err error
		if children[i], err = Cast(&Column{Index: source, Field: from.Fields[source]}, field.Type); err != nil {
			return nil, err
		}
		f.canFail = f.canFail || CanFail(children[i])
	}
	f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
		batch := &vector.Batch{Rows: out.Len, Columns: args[0].Children}
		if to.Kind != vector.Struct {
			batch.Rows = batch.Columns[0].Len
		}
		out.Offsets, out.Children = args[0].Offsets, make([]*vector.Vector, len(children))
		errs := make([]error, len(children))
		for i, child := range children {
			out.Children[i], errs[i] = NewEvaluator(child).Eval(batch)
		}
		return errors.Join(errs...)
	}
	return f, nil
}
