package expr

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"unicode/utf8"

	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// Cast converts e to type t as SQL's CAST does. Struct fields are matched by name,
// and those that e lacks are null.
func Cast(e Expr, t *vector.Type) (Expr, error) { return convert(e, t, t.String()) }

// Cast is the function Cast for a user in the zone.
func (z Zone) Cast(e Expr, t *vector.Type) (Expr, error) { return z.cast(e, t, false) }

// TryCast is Cast with a null in place of each value that cannot be converted.
func (z Zone) TryCast(e Expr, t *vector.Type) (Expr, error) { return z.cast(e, t, true) }

func (z Zone) cast(e Expr, t *vector.Type, orNull bool) (Expr, error) {
	switch from := e.Type(); {
	case z.location == nil || isNull(e):
	case t.IsText() && (z.applies(from) || from.Storage() == vector.Nested):
		f := &function{name: t.String(), level: atomLevel, kernel: z.formatting(from), zone: z.name()}
		return f.call(t, e), nil
	case z.applies(from) && !z.applies(t):
		e = z.wallClock(e)
	case z.applies(t) && from.IsText():
		e = z.textWithOffset(e)
	case z.applies(t) && measureOf(from) == instant:
		e = z.instant(e)
	}
	if orNull {
		return tryCast(e, t)
	}
	return Cast(e, t)
}

func tryCast(e Expr, t *vector.Type) (Expr, error) {
	if isNull(e) || e.Type().Equal(t) || e.Type().Storage() == vector.Nested {
		return Cast(e, t)
	}
	f, err := caster(e.Type(), t)
	if err != nil {
		return nil, err
	}
	f = &function{name: t.String() + " OR NULL", level: atomLevel, kernel: lenient(f.kernel), makesNulls: true}
	if e.Type().IsText() && !sameBytes(e.Type(), t) {
		f.kernel = parsingOrNull
	}
	return f.call(t, e), nil
}

// lenient returns a kernel that gives a null for each row on which another fails.
func lenient(strict kernel) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		if strict(out, args) == nil {
			return nil
		}
		var from, one vector.Vector
		alone := []*vector.Vector{&from}
		for row := range out.Len {
			args[0].SliceInto(&from, row, row+1)
			one.Arena = nil // out has the last row's text
			if strict(one.Reset(out.Type, 1), alone) != nil {
				setNull(out, row)
			} else {
				setValue(out, row, one.Value(0))
			}
		}
		return nil
	}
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
		return &function{kernel: Zone{}.formatting(from)}, nil
	case from.Storage() == vector.Nested || to.Storage() == vector.Nested || to.Kind == vector.Null:
	case sameBytes(from, to):
		return &function{kernel: map1(func(s string) string { return s }), monotonic: true}, nil
	case from.Kind == vector.Binary && to.IsText():
		return &function{kernel: binaryAsText}, nil
	case to.IsText():
		return &function{kernel: Zone{}.formatting(from)}, nil
	case from.IsText():
		return &function{canFail: true, kernel: parsing}, nil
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
func binaryAsText(out *vector.Vector, args []*vector.Vector) error {
	escape := text.Style{}.AppenderOf(vector.BinaryType)
	err := appendEach(out, func(dst []byte, row int) ([]byte, error) {
		if utf8.ValidString(args[0].Strings[row]) {
			return dst, nil // it needs no copy
		}
		return escape(dst, args[0], row), nil
	})
	for row, escaped := range out.Strings {
		if escaped == "" || out.IsNull(row) {
			out.Strings[row] = args[0].Strings[row]
		}
	}
	return err
}

// formatting writes values as text. Timestamps and NaN are spelled as SQL has them,
// which is not as the output files do.
func (z Zone) formatting(t *vector.Type) kernel {
	if t.IsNumber() {
		return formatNumbers
	}
	style := text.Style{Zone: z.location, TimeSpace: t.Kind == vector.Timestamp}
	return func(out *vector.Vector, args []*vector.Vector) error {
		if err := vector.CheckRowSize(args[0]); err != nil {
			return err
		}
		write := style.AppenderOf(t)
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			dst = write(dst, args[0], row)
			switch {
			case t.Kind != vector.Timestamp || !t.UTC:
			case dst[len(dst)-1] == 'Z':
				dst = append(dst[:len(dst)-1], "+00"...)
			default:
				dst = bytes.TrimSuffix(dst, []byte(":00"))
			}
			return dst, nil
		})
	}
}

// formatNumbers writes a whole vector at once, as the output files do.
func formatNumbers(out *vector.Vector, args []*vector.Vector) error {
	spans := make([]simd.Span, out.Len)
	cells := text.Style{}.ColumnAppenderOf(args[0].Type)(out.Arena, spans, args[0], "", "")
	out.Arena = cells[:0]
	for row, span := range spans {
		if out.Strings[row] = vector.AsString(cells[span.Start:][:span.Length]); out.Strings[row] == "NaN" {
			out.Strings[row] = "nan"
		}
	}
	return nil
}

// parsing casts text. parseRounding is slow, so it gets only the unusual spellings.
func parsing(out *vector.Vector, args []*vector.Vector) error {
	for row, s := range args[0].Strings[:out.Len] {
		if out.IsNull(row) || text.SetCommon(out, row, s) {
			continue
		}
		value, err := parseRounding(out.Type, s)
		if err != nil {
			return err
		}
		setValue(out, row, value)
	}
	return nil
}

// parsingOrNull is parsing for TRY_CAST. Failing is slow, and most of what fails in a real column is
// a few words that stand for no value, so it remembers the first.
func parsingOrNull(out *vector.Vector, args []*vector.Vector) error {
	failed := make([]string, 0, 8)
	for row, s := range args[0].Strings[:out.Len] {
		if out.IsNull(row) || slices.Contains(failed, s) {
			setNull(out, row)
			continue
		}
		if text.SetCommon(out, row, s) {
			continue
		}
		value, err := parseRounding(out.Type, s)
		if err != nil {
			if len(failed) < cap(failed) {
				failed = append(failed, s)
			}
			value = vector.Value{Null: true}
		}
		setValue(out, row, value)
	}
	return nil
}

// parseRounding is text.Parse, except that it drops what is too fine for the type.
func parseRounding(t *vector.Type, s string) (vector.Value, error) {
	if measureOf(t) == inexact {
		return text.Parse(t, s)
	}
	written := t
	if t.Kind == vector.Date {
		written = timestampType
	}
	ticks, err := text.ParseTicks(written, s)
	if err != nil {
		if written != t { // so that the error asks for a date
			_, err = text.ParseTicks(t, s)
		}
		return vector.Value{}, err
	}
	if value, ok := rounded(t, ticks.Mul(ticks, tickRatio(written, t))); ok {
		return value, nil
	}
	return vector.Value{}, fmt.Errorf("%q is out of range for %s", s, t)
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
		children[i], err = Cast(&Column{Index: source, Field: from.Fields[source]}, field.Type)
		if err != nil {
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
