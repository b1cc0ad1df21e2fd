package vector

import "slices"

// Unite returns the narrowest type that holds every value of a and of b exactly, and
// false if there is none. Struct fields are matched by name and come in first-seen
// order, and one that either side lacks is nullable. It returns a itself if that will do.
//
// Times unite to the finer unit. That rounds nothing, but a timestamp far from 1970
// may not fit it, which the cast reports.
func Unite(a, b *Type) (*Type, bool) {
	switch {
	case a == b || b.Kind == Null:
		return a, true
	case a.Kind == Null:
		return b, true
	case a.Storage() == Nested:
		return uniteNested(a, b)
	case a.Equal(b):
		return a, true
	}
	united := uniteFlat(a, b)
	if united != nil && united.Equal(a) {
		return a, true
	}
	return united, united != nil
}

func uniteFlat(a, b *Type) *Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.IsInteger() && b.IsInteger():
		return uniteIntegers(a, b)
	case a.Kind == Float && b.Kind == Float:
		return Float64Type
	case a.IsInteger() && b.Kind == Float:
		if a.Bits <= 16 {
			return b
		}
		if a.Bits <= 32 {
			return Float64Type
		}
	case (a.IsInteger() || a.Kind == Decimal) && b.Kind == Decimal:
		scale := max(a.Scale, b.Scale)
		precision := max(wholeDigits(a), wholeDigits(b)) + scale
		if precision <= max(MaxDecimalDigits, a.Precision, b.Precision) {
			return DecimalType(precision, scale)
		}
	case a.Kind == Date && b.Kind == Timestamp && !b.UTC:
		return b
	case a.Kind == b.Kind && a.Unit != 0 && a.UTC == b.UTC:
		if a.Unit > b.Unit {
			return a
		}
		return b
	case a.IsText() && b.IsText():
		return StringType
	case (a.IsText() || a.Kind == Binary) && b.Kind == Binary:
		return BinaryType
	}
	return nil
}

// uniteIntegers takes the signed type first, if there is one.
func uniteIntegers(a, b *Type) *Type {
	switch {
	case a.Kind == b.Kind:
		return &Type{Kind: a.Kind, Bits: max(a.Bits, b.Bits)}
	case b.Bits < 64:
		return &Type{Kind: Int, Bits: max(a.Bits, 2*b.Bits)}
	}
	return DecimalType(wholeDigits(b), 0)
}

// wholeDigits returns the most digits that an integer or decimal has before the point.
func wholeDigits(t *Type) int {
	switch {
	case t.Kind == Decimal:
		return t.Precision - t.Scale
	case t.Kind == Uint && t.Bits == 64:
		return 20
	}
	return map[int]int{8: 3, 16: 5, 32: 10, 64: 19}[t.Bits]
}

func uniteNested(a, b *Type) (*Type, bool) {
	if a.Kind != b.Kind {
		return nil, false
	}
	fields := slices.Clone(a.Fields)
	matched := make([]bool, len(fields))
	for i, f := range b.Fields {
		if a.Kind == Struct && (i >= len(a.Fields) || a.Fields[i].Name != f.Name) {
			i = slices.IndexFunc(a.Fields, func(g Field) bool { return g.Name == f.Name })
		}
		if i < 0 {
			f.Nullable = true
			fields = append(fields, f)
			continue
		}
		united, ok := Unite(fields[i].Type, f.Type)
		if !ok {
			return nil, false
		}
		fields[i].Type, matched[i] = united, true
		fields[i].Nullable = fields[i].Nullable || f.Nullable
	}
	for i, found := range matched {
		fields[i].Nullable = fields[i].Nullable || !found
	}
	variant := a.Variant || b.Variant
	switch {
	case variant && (len(a.Fields) != len(fields) || len(b.Fields) != len(fields)):
		return nil, false
	case variant == a.Variant && slices.Equal(fields, a.Fields):
		return a, true
	}
	return &Type{Kind: a.Kind, Fields: fields, Variant: variant}, true
}
