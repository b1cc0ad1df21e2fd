package folder

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"prunefs/scan/expr"

	"github.com/parquet-go/parquet-go"
)

// column returns a file with one optional column x, and a row for each value.
func column(node parquet.Node, values ...any) []byte {
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("", parquet.Group{"x": parquet.Optional(node)}))
	for _, value := range values {
		defined := 1
		if value == nil {
			defined = 0
		}
		must(w.WriteRows([]parquet.Row{{parquet.ValueOf(value).Level(0, defined, 0)}}))
	}
	if err := w.Close(); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func TestTypesUniteInAnyOrderOfFiles(t *testing.T) {
	const clash, either = "a clash", "the first file's"
	const year9999, year1 = 253402214400, -62135596800 // in seconds
	var (
		long, double, text = parquet.Int(64), parquet.Leaf(parquet.DoubleType), parquet.String()
		nanos              = column(parquet.TimestampAdjusted(parquet.Nanosecond, false), int64(1))
		millis             = func(seconds ...any) []byte {
			for i := range seconds {
				seconds[i] = int64(seconds[i].(int)) * 1000
			}
			return column(parquet.TimestampAdjusted(parquet.Millisecond, false), seconds...)
		}
	)
	for name, c := range map[string]struct {
		files [][]byte
		want  string
	}{
		"numbers with a float":     {[][]byte{column(long, int64(1)), column(double, 0.5), column(parquet.Decimal(2, 9, parquet.Int32Type), int32(1))}, "float64"},
		"nulls that clash":         {[][]byte{column(long, nil), column(text, "a")}, "string"},
		"nulls that unite":         {[][]byte{column(long, nil), column(parquet.Int(32), int32(1))}, "int64"},
		"no rows":                  {[][]byte{column(long), column(text, nil)}, "string"},
		"nulls and a value":        {[][]byte{column(long, nil, int64(1)), column(text, "a")}, clash},
		"nulls, then values":       {[][]byte{column(long, nil), column(long, int64(1)), column(text, "a")}, clash},
		"only nulls, that clash":   {[][]byte{column(long, nil), column(text, nil), column(parquet.Leaf(parquet.BooleanType))}, either},
		"nulls that widen a vote":  {[][]byte{column(long, nil), column(text, nil), column(parquet.Int(32), int32(1))}, "int64"},
		"times within nanoseconds": {[][]byte{nanos, millis(0, 1)}, "timestamp(ns)"},
		"a late time":              {[][]byte{nanos, millis(0, 1), millis(0, year9999)}, "timestamp(ms)"},
		"an early time":            {[][]byte{nanos, millis(year1, 0)}, "timestamp(ms)"},
		"a late date":              {[][]byte{nanos, column(parquet.Date(), int32(year9999/86400))}, "timestamp(us)"},
	} {
		for range 2 {
			l := newLake(t, false)
			for i, file := range c.files {
				l.put(fmt.Sprint(i), file)
			}
			got := must(l.table("", nil)).Fields[0].Type
			if (got.Conflict != nil) != (c.want == clash) || c.want != clash && c.want != either && got.String() != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
			slices.Reverse(c.files)
		}
	}
}

func TestAFileOfNoRowsMayHoldAKeyColumn(t *testing.T) {
	l := newLake(t, false)
	l.put("x=1/a", plainFile)
	l.put("schema", column(parquet.String()))
	l.expect("N:int32 x:int64 | schema,<null> x=1/a,1 |")(l.table("", nil))
}

// A file outside any k=... folder may hold a column k of its own, so no filter on k rules it out.
func TestAnAbsentKeyRulesNothingOut(t *testing.T) {
	everywhere(t, "t/k=1/a t/k=2/b t/loose", func(l *lake) {
		l.expect("| t/k=1/a,1 t/loose,<null> | 1 unlisted")(l.table("t", equals("k", "1")))
	})
}

func TestAFilterThatMayMeanAStoredColumnRulesNothingOut(t *testing.T) {
	for _, stored := range []string{"K", "k.eq"} {
		l := newLake(t, false)
		var file bytes.Buffer
		if err := parquet.NewWriter(&file, parquet.NewSchema("", parquet.Group{stored: parquet.Int(32)})).Close(); err != nil {
			t.Fatal(err)
		}
		l.put("k=1/a", file.Bytes())
		l.put("k=2/b", file.Bytes())
		l.expect("| k=1/a,1 k=2/b,2 | 0 unlisted")(l.table("", equals("k", "1")))
	}
}

func TestOnlyKeysHaveBounds(t *testing.T) {
	l := newLake(t, false)
	l.put("k=7/a", plainFile)
	files := must(l.table("", nil)).Files
	if files.Bounds(&expr.Column{Index: 0}) != nil || files.Bounds(&expr.Column{Index: 2}) != nil {
		t.Error("a column that is no key has bounds")
	}
	if b := files.Bounds(&expr.Column{Index: 1})(0); b.Min.Int != 7 || b.Max.Int != 7 || !b.NoNulls {
		t.Errorf("the key has the bounds %+v", b)
	}
}
