package parquet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// record has a column for each encoding and nesting. parquet-go writes it, and
// encoding/json says what should be read back.
type record struct {
	Plain    int64            `parquet:"Plain,plain"`
	Delta    *int32           `parquet:"Delta,optional"`
	Deltas   int64            `parquet:"Deltas,delta"`
	Split    float64          `parquet:"Split,split"`
	Flag     *bool            `parquet:"Flag,optional"`
	Coded    *string          `parquet:"Coded,optional,dict"`
	Prefixed string           `parquet:"Prefixed,delta"`
	Text     *string          `parquet:"Text,optional,plain"`
	Lengths  *string          `parquet:"Lengths,optional"` // which it writes as DELTA_LENGTH_BYTE_ARRAY
	Unsigned uint64           `parquet:"Unsigned"`
	Tags     []string         `parquet:"Tags,list"`
	Bare     []int32          `parquet:"Bare"`
	Counts   map[string]int64 `parquet:"Counts"`
	Owner    *owner           `parquet:"Owner,optional"`
	Route    *route           `parquet:"Route,optional"`
	Voted    *bool            `parquet:"Voted,optional,dict"`
	Runs     []bool           `parquet:"Runs"`
}

// route has structs that may be null, in a list and outside one.
type route struct {
	First *gate `parquet:"First,optional"`
	Legs  []leg `parquet:"Legs,list"`
}

type leg struct {
	To *gate `parquet:"To,optional"`
}

type gate struct {
	Number *int64 `parquet:"Number,optional"`
}

type owner struct {
	Name  *string `parquet:"Name,optional,dict"`
	Stops []stop  `parquet:"Stops,list"`
}

type stop struct {
	At    *int64  `parquet:"At,optional"`
	Gates []int32 `parquet:"Gates,list"`
}

func sometimes[T any](r *rand.Rand, value T) *T {
	if r.IntN(4) == 0 {
		return nil
	}
	return &value
}

func several[T any](r *rand.Rand, item func() T) []T {
	items := make([]T, r.IntN(4))
	for i := range items {
		items[i] = item()
	}
	return items
}

func randomRecords(r *rand.Rand, n int) []record {
	word := func() string { return strings.Repeat("ab", r.IntN(4)) + fmt.Sprint(r.IntN(300)) }
	anyGate := func() *gate { return sometimes(r, gate{sometimes(r, r.Int64N(99))}) }
	records := make([]record, n)
	for i := range records {
		stops := several(r, func() stop { return stop{sometimes(r, r.Int64N(99)), several(r, r.Int32)} })
		records[i] = record{
			r.Int64(), sometimes(r, r.Int32()), int64(r.Uint64()), float64(r.IntN(999)) + 0.5, sometimes(r, r.IntN(2) == 0),
			sometimes(r, word()), word(), sometimes(r, word()), sometimes(r, word()), r.Uint64(), several(r, word), several(r, r.Int32),
			map[string]int64{word(): r.Int64()}, sometimes(r, owner{sometimes(r, word()), stops}),
			sometimes(r, route{anyGate(), several(r, func() leg { return leg{anyGate()} })}),
			sometimes(r, i < 9 || r.IntN(3) == 0), several(r, func() bool { return i/100%2 == 0 || r.IntN(2) == 0 }),
		}
		if i/200%3 == 1 { // whole pages of nulls
			records[i].Coded, records[i].Owner = nil, nil
		}
	}
	return records
}

func writeRecords(t testing.TB, records []record, options ...peer.WriterOption) inMemory {
	t.Helper()
	var file bytes.Buffer
	w := peer.NewGenericWriter[record](&file, options...)
	if _, err := w.Write(records); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

type inMemory []byte

func (m inMemory) Close() error { return nil }

func (m inMemory) ReadAt(_ context.Context, p []byte, offset int64) error {
	if offset < 0 || offset+int64(len(p)) > int64(len(m)) {
		return io.ErrUnexpectedEOF
	}
	copy(p, m[offset:])
	return nil
}

func openColumn(t testing.TB, f *Footer, g *GroupReader, field vector.Field) (*ColumnReader, error) {
	t.Helper()
	column, err := f.Column([]vector.Field{field}, Matching{})
	if err != nil {
		t.Fatalf("a file's own column does not match it: %v", err)
	}
	return g.Column(column)
}

func TestReadsAnySelectionOfRows(t *testing.T) {
	const rows = 3000
	r := rand.New(rand.NewPCG(1, 2))
	records := randomRecords(r, rows)
	for name, options := range map[string][]peer.WriterOption{
		"v1 snappy":          {peer.DataPageVersion(1), peer.Compression(&peer.Snappy), peer.PageBufferSize(700)},
		"v2 zstd":            {peer.DataPageVersion(2), peer.Compression(&peer.Zstd), peer.PageBufferSize(700), peer.DefaultEncodingFor(peer.Boolean, &peer.RLE)},
		"v2 gzip, one page":  {peer.Compression(&peer.Gzip)},
		"v1 lz4, fallback":   {peer.DataPageVersion(1), peer.Compression(&peer.Lz4Raw), peer.PageBufferSize(300), peer.DictionaryMaxBytes(2000)},
		"v2 brotli, 2 pages": {peer.Compression(&peer.Brotli), peer.PageBufferSize(16 << 10)},
	} {
		file := writeRecords(t, records, options...)
		footer, err := ReadFooter(t.Context(), file, int64(len(file)))
		if err != nil {
			t.Fatal(name, err)
		}
		for _, field := range footer.Fields() {
			for round := range 6 {
				t.Run(fmt.Sprint(name, "/", field.Name, "/", round), func(t *testing.T) {
					g := footer.OpenRowGroup(t.Context(), file, 0)
					defer g.Close()
					reader, err := openColumn(t, footer, g, field)
					if err != nil {
						t.Fatal(err)
					}
					wanted := RowRange{0, rows}
					if round%2 == 1 { // through the offset index
						wanted = RowRange{r.Int64N(rows / 2), rows - r.Int64N(rows/2)}
					}
					if _, err := g.Restrict([]RowRange{wanted}); err != nil {
						t.Fatal(err)
					}
					checkRandomReads(t, r, reader, wanted, func(row int64) any {
						return reflect.ValueOf(records[row]).FieldByName(field.Name).Interface()
					})
				})
			}
		}
	}
}

// readRows requests rows, and joins the pieces that it takes them in.
func readRows(reader *ColumnReader, from, to int64, selection []int32) (*vector.Vector, error) {
	reader.Request(from, to, selection)
	wanted := int(to - from)
	if selection != nil {
		wanted = len(selection)
	}
	all := vector.NewBuilder(reader.column.typ)
	for left := wanted; left > 0; {
		rows, size, err := reader.Ready(min(left, wanted/(1+int(from%3))+1))
		if err != nil {
			return nil, err
		}
		piece, err := reader.Take(rows)
		if err != nil {
			return nil, err
		}
		if piece.Type.Storage() == vector.Strings && len(reader.leaves) > 0 && piece.Size(0, rows) > size && piece.Type.Kind != vector.Decimal {
			panic(fmt.Sprintf("rows of %d bytes were said to have at most %d", piece.Size(0, rows), size))
		}
		all.Append(piece)
		left -= rows
	}
	return all.Vector(), nil
}

func checkRandomReads(t *testing.T, r *rand.Rand, reader *ColumnReader, wanted RowRange, expected func(row int64) any) {
	t.Helper()
	for from := wanted.From; from < wanted.To; {
		to := min(from+1+r.Int64N(400), wanted.To)
		var selection, rows []int32
		every := []int{1, 2, 60}[r.IntN(3)]
		for offset := range int32(to - from) {
			if offset == int32(to-from)/2 || r.IntN(every) == 0 {
				rows = append(rows, offset)
			}
		}
		if every > 1 {
			selection = rows
		}
		v, err := readRows(reader, from, to, selection)
		if err != nil || v.Len != len(rows) {
			t.Fatalf("rows %d to %d: %v", from, to, err)
		}
		for i, offset := range rows {
			want, _ := json.Marshal(expected(from + int64(offset)))
			if got := text.AppendJSON(nil, v, i); !bytes.Equal(got, want) {
				t.Fatalf("row %d: got %s, want %s", from+int64(offset), got, want)
			}
		}
		from = to + r.Int64N(2)*r.Int64N(300)
	}
}

func TestChunkCutAtAPageBoundaryIsAnError(t *testing.T) {
	file := writeRecords(t, randomRecords(rand.New(rand.NewPCG(3, 4)), 1000), peer.PageBufferSize(700))
	footer, err := ReadFooter(t.Context(), file, int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	whole := footer.OpenRowGroup(t.Context(), file, 0)
	for _, leaf := range footer.Leaves {
		pages, err := whole.pageLocations(leaf)
		if err != nil {
			t.Fatal(err)
		}
		footer.RowGroups[0].Chunks[leaf.Leaf].Bytes.Length -= pages[len(pages)-1].bytes.Length
	}
	for _, field := range footer.Fields() {
		reader, err := openColumn(t, footer, footer.OpenRowGroup(t.Context(), file, 0), field)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := readRows(reader, 0, 1000, nil); err == nil || !strings.Contains(err.Error(), "end before its last row") {
			t.Errorf("%s without its last page: %v", field.Name, err)
		}
	}
}

func TestAfterPrefixIsAboveEveryExtension(t *testing.T) {
	for _, c := range []struct {
		prefix, want string
		text         bool
	}{
		{"abc", "abd", true}, {"é", "ê", true}, {"a\U0010FFFF", "b", true}, {"a\uD7FF", "b", true},
		{"a\xff", "b", false}, {"a\xbf", "a\xc0", false}, {"\xff\xff", "", false}, {"", "", true},
	} {
		if got, ok := AfterPrefix(c.prefix, c.text); got != c.want || ok != (c.want != "") {
			t.Errorf("AfterPrefix(%q) = %q, %v; want %q", c.prefix, got, ok, c.want)
		}
	}
}
