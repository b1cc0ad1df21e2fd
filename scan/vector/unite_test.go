package vector

import "testing"

func TestUnite(t *testing.T) {
	integer := func(kind Kind, bits int) *Type { return &Type{Kind: kind, Bits: bits} }
	list := func(name string, t *Type) *Type { return &Type{Kind: List, Fields: []Field{{Name: name, Type: t}}} }
	for _, c := range []struct {
		a, b *Type
		want string // empty if there is no common type
	}{
		{NullType, DateType, "date"},
		{Int32Type, Int64Type, "int64"},
		{integer(Int, 8), integer(Uint, 8), "int16"},
		{Int64Type, integer(Uint, 32), "int64"},
		{integer(Int, 8), integer(Uint, 64), "decimal(20,0)"},
		{integer(Int, 16), Float32Type, "float32"},
		{Int32Type, Float32Type, "float64"},
		{Int64Type, Float64Type, ""},
		{Float32Type, Float64Type, "float64"},
		{DecimalType(5, 2), DecimalType(6, 4), "decimal(7,4)"},
		{Int64Type, DecimalType(5, 2), "decimal(21,2)"},
		{DecimalType(76, 0), DecimalType(5, 2), ""},
		{DecimalType(5, 2), Float64Type, ""},
		{TimestampType(Millis, true), TimestampType(Micros, true), "timestamptz(us)"},
		{TimestampType(Micros, true), TimestampType(Micros, false), ""},
		{DateType, TimestampType(Micros, false), "timestamp(us)"},
		{DateType, TimestampType(Micros, true), ""},
		{&Type{Kind: Enum}, &Type{Kind: JSON}, "string"},
		{StringType, &Type{Kind: Binary, Length: 4}, "binary"},
		{StringType, &Type{Kind: UUID}, ""},
		{StringType, Int32Type, ""},
		{BoolType, Int32Type, ""},
		{list("item", Int32Type), list("element", Int64Type), "list<int64>"},
		{list("item", Int32Type), Int32Type, ""},
	} {
		for _, pair := range [][2]*Type{{c.a, c.b}, {c.b, c.a}} {
			got := ""
			if united, ok := Unite(pair[0], pair[1]); ok {
				got = united.String()
			}
			if got != c.want {
				t.Errorf("%v with %v gives %q, want %q", pair[0], pair[1], got, c.want)
			}
		}
	}
}

func TestUniteMatchesStructFieldsByName(t *testing.T) {
	a := &Type{Kind: Struct, Fields: []Field{{Name: "gone", Type: BoolType}, {Name: "n", Type: Int32Type}}}
	b := &Type{Kind: Struct, Fields: []Field{{Name: "n", Type: Int64Type}, {Name: "new", Type: DateType}}}
	united, _ := Unite(a, b)
	if got := united.String(); got != "struct<gone boolean, n int64, new date>" {
		t.Fatal(got)
	}
	if f := united.Fields; !f[0].Nullable || f[1].Nullable || !f[2].Nullable {
		t.Errorf("only the fields that one side lacks should be nullable: %+v", f)
	}
	if again, _ := Unite(united, b); again != united {
		t.Error("a type that holds the other already was not returned itself")
	}
}
