package encode

import (
	"encoding/csv"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

func planOf(names []string, columns ...*vector.Vector) scan.Plan {
	fields := make([]vector.Field, len(columns))
	for i, column := range columns {
		fields[i] = vector.Field{Name: names[i], Type: column.Type}
	}
	return scan.Values(fields, columns)
}

func newRun() *scan.Run { return scan.NewRun(&scan.Env{Budget: budget.New(1, 1<<20)}) }

func writeAll(t testing.TB, out io.Writer, segments Segments) error {
	for segment, err := range segments {
		if err != nil {
			return err
		}
		err = segment.Produce(t.Context(), func(block []byte) error {
			defer budget.Recycle(block)
			_, err := out.Write(block)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func contentOf(t *testing.T, segments Segments) string {
	t.Helper()
	var out strings.Builder
	if err := writeAll(t, &out, segments); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func encoded(t *testing.T, format Format, names []string, columns ...*vector.Vector) string {
	t.Helper()
	return contentOf(t, Text(t.Context(), newRun(), planOf(names, columns...), format))
}

func texts(values ...string) *vector.Vector {
	b := vector.NewBuilder(vector.StringType)
	for _, s := range values {
		b.AppendValue(vector.Value{Text: s, Null: s == "<null>"})
	}
	return b.Vector()
}

func TestEachFormatKeepsTextApart(t *testing.T) {
	words := texts("<null>", "", `"a",b`, "x\ty\\\n", "=1+1")
	numbers := vector.Of(vector.Int32Type, vector.Value{Int: -1}, vector.Value{Null: true}, vector.Value{}, vector.Value{}, vector.Value{})
	for format, want := range map[Format]string{
		CSV:   "@w,\"n,\"\n,-1\n\"\",\n\"\"\"a\"\",b\",0\n\"x\ty\\\n\",0\n=1+1,0\n",
		TSV:   "@w\tn,\n\t-1\n\t\n\\\"a\",b\t0\nx\\ty\\\\\\n\t0\n=1+1\t0\n",
		Excel: "\uFEFF'@w,\"n,\"\r\n,-1\r\n\"\",\r\n\"\"\"a\"\",b\",0\r\n\"x\ty\\\n\",0\r\n'=1+1,0\r\n",
		JSONL: `{"@w":null,"n,":-1}` + "\n" + `{"@w":"","n,":null}` + "\n" + `{"@w":"\"a\",b","n,":0}` + "\n" +
			`{"@w":"x\ty\\\n","n,":0}` + "\n" + `{"@w":"=1+1","n,":0}` + "\n",
	} {
		if got := encoded(t, format, []string{"@w", "n,"}, words, numbers); got != want {
			t.Errorf("format %d:\n got %q\nwant %q", format, got, want)
		}
	}
}

func TestALoneColumnLeavesNoBlankLineForNull(t *testing.T) {
	for format, want := range map[Format]string{CSV: "w\n\"\"\n\" \"\n", TSV: "w\n\\N\n \n"} {
		if got := encoded(t, format, []string{"w"}, texts("<null>", " ")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for value, cell := range map[string]string{"a": "a", "": `""`, "<null>": `""`, "\u00A0\t": "\"\u00A0\t\"", " a": " a", "a,": `"a,"`} {
		if got, want := encoded(t, CSV, []string{"w"}, texts("x", value)), "w\nx\n"+cell+"\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCSVReadsBackWhateverTheCodingAndWidth(t *testing.T) {
	const rows = 3*vector.BatchRows + 5
	r := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		return strings.Repeat([]string{"a", "é", ",", `"`, "\n"}[r.IntN(5)], r.IntN(1+r.IntN(70)))
	}
	want := [][]string{{"small", "large", "flat"}}
	for range rows {
		want = append(want, nil)
	}
	var columns []*vector.Vector
	for _, size := range []int{3, 2 * rows, rows} {
		entries := make([]string, size)
		for i := range entries {
			entries[i] = word()
		}
		column := texts(entries...)
		if size == rows {
			entries[rows/2] = strings.Repeat("longer than a block", 1<<17)
			column = texts(entries...)
		} else {
			column = &vector.Vector{Type: vector.StringType, Len: rows, Dict: column}
			for range rows {
				column.Codes = append(column.Codes, r.Int32N(int32(size)))
			}
		}
		for row := range rows {
			want[row+1] = append(want[row+1], column.Value(row).Text)
		}
		columns = append(columns, column)
	}
	got, err := csv.NewReader(strings.NewReader(encoded(t, CSV, want[0], columns...))).ReadAll()
	if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("%d records read back (%v), and they differ from the %d written", len(got), err, len(want))
	}
}

func TestATableWithNoColumnsIsAnError(t *testing.T) {
	var last error
	for _, last = range Text(t.Context(), nil, scan.Values(nil, nil), JSONL) {
		if last == nil {
			t.Fatal("it has a segment")
		}
	}
	if last == nil || !strings.Contains(last.Error(), "no columns") {
		t.Errorf("got %v", last)
	}
}
