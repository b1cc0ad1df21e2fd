package encode

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"

	"prunefs/scan"
	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// listOf returns a list column of one row, which holds all of elements.
func listOf(elements *vector.Vector) *vector.Vector {
	return &vector.Vector{
		Type: &vector.Type{Kind: vector.List, Fields: []vector.Field{{Type: elements.Type}}},
		Len:  1, Offsets: []int32{0, int32(elements.Len)}, Children: []*vector.Vector{elements},
	}
}

func unalignedDialects(fields []vector.Field) []dialect {
	var style text.Style
	return []dialect{
		csvDialect(fields, style, CSVOptions{}), csvDialect(fields, style, csvSet(forExcel)), csvDialect(fields, style, csvSet(forPostgres)),
		csvDialect(fields, style, CSVOptions{separator: "§"}), tsvDialect(fields, style), jsonlDialect(fields, style),
	}
}

func eachDialect(t *vector.Type) []dialect {
	fields := []vector.Field{{Name: "c", Type: t}}
	return append(unalignedDialects(fields), alignedDialect(fields, text.Style{}, []int{5}))
}

func TestALongValueHasTheTextThatItWouldHaveWhole(t *testing.T) {
	const size = 100_000
	var values []*vector.Vector
	for _, s := range []string{
		strings.Repeat("日本§", size/8), "=" + strings.Repeat("a", size), strings.Repeat(" ", size), `"` + strings.Repeat(`"`, size),
		strings.Repeat("é", size/2) + ",\n\\\xff", strings.Repeat("\x80", size),
	} {
		blob := vector.Of(vector.BinaryType, vector.Value{Text: s})
		values = append(values, texts(s), blob, listOf(texts(s, "<null>", "b")), listOf(blob))
	}
	floats := new(vector.Vector).Reset(vector.Float64Type, size/4)
	for i := range floats.Floats {
		floats.Floats[i] = float64(i) / 7
	}
	for i, value := range append(values, listOf(floats)) {
		for j, d := range eachDialect(value.Type) {
			c := d.columns[0]
			var got strings.Builder
			out := NewBlockWriter(func(block []byte) error {
				_, err := got.Write(block)
				return err
			})
			c.writeLong(out, value)
			if err := out.Flush(); err != nil || got.String() != string(c.Cells(nil, make([]simd.Span, 1), value, "", "")) {
				t.Errorf("value %d in dialect %d differs (%v): %.40q", i, j, err, got.String())
			}
		}
	}
}

func TestHugeValuesTakeLittleMemory(t *testing.T) {
	const copies = 300
	entry := texts(strings.Repeat("\"quoted\" text ", 20_000))
	repeated := vector.Repeat(entry, copies)
	for name, column := range map[string]*vector.Vector{"rows": repeated, "elements": listOf(repeated)} {
		for _, format := range []Format{CSV, JSONL} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			largest := &largestWrite{}
			if err := writeAll(t, largest, Text(t.Context(), newRun(), planOf([]string{"c"}, column), format)); err != nil {
				t.Fatal(err)
			}
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; largest.bytes > 2*fullBlock || allocated > 16<<20 {
				t.Errorf("%s in format %d: a block of %d bytes, and %d allocated", name, format, largest.bytes, allocated)
			}
		}
	}
}

type largestWrite struct{ bytes int }

func (w *largestWrite) Write(p []byte) (int, error) {
	w.bytes = max(w.bytes, len(p))
	return len(p), nil
}

func TestTheLinesOfEarlierPartsOutliveAFailure(t *testing.T) {
	var out []byte
	dialect, failure := tsvDialect([]vector.Field{{Name: "a", Type: vector.StringType}}, text.Style{}), errors.New("damaged")
	w := newLineWriter(dialect, text.Style{}, func(block []byte) error { out = append(out, block...); return nil })
	failing := scan.Part{Produce: func(context.Context, func(*vector.Batch) error) error { return failure }}
	err := w.writeParts(t.Context(), []scan.Part{newRun().PartOf([]*vector.Vector{texts("x", "y")}), failing})
	if !errors.Is(err, failure) || string(out) != "x\ny\n" {
		t.Errorf("got %q, and then %v", out, err)
	}
}
