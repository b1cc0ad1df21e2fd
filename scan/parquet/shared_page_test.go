package parquet

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// footerWithoutIndexes reads a footer as if its writer kept no page index.
func footerWithoutIndexes(t *testing.T, file inMemory) *Footer {
	t.Helper()
	footer, err := ReadFooter(t.Context(), file, int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	for i := range footer.RowGroups[0].Chunks {
		footer.RowGroups[0].Chunks[i].OffsetIndex = store.Range{}
	}
	return footer
}

// openSlice returns the reader of one column of a slice, which is closed when the test ends.
func openSlice(t *testing.T, footer *Footer, file store.Reader, field vector.Field, rows RowRange, shared *Shared) *ColumnReader {
	t.Helper()
	g := footer.OpenRowGroup(t.Context(), file, 0)
	g.Slice(rows, shared)
	g.SetAccess(Access{Local: true})
	t.Cleanup(g.Close)
	reader, err := openColumn(t, footer, g, field)
	if err == nil {
		_, err = g.Restrict([]RowRange{rows})
	}
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func TestSlicesThatSharePagesReadTheirOwnRows(t *testing.T) {
	const rows, slices = 3000, 4
	records := randomRecords(rand.New(rand.NewPCG(7, 8)), rows)
	for name, options := range map[string][]peer.WriterOption{
		"one page":    {peer.DataPageVersion(1), peer.Compression(&peer.Snappy)},
		"a few pages": {peer.Compression(&peer.Zstd), peer.PageBufferSize(8 << 10)},
		"fallback":    {peer.DataPageVersion(1), peer.PageBufferSize(900), peer.DictionaryMaxBytes(2000)},
	} {
		file := writeRecords(t, records, options...)
		footer := footerWithoutIndexes(t, file)
		for _, field := range footer.Fields() {
			for _, allowance := range []int64{1, 1 << 30} { // the first runs out after one page
				t.Run(fmt.Sprint(name, "/", field.Name, "/", allowance), func(t *testing.T) {
					shared := &Shared{PageBytes: allowance}
					var all sync.WaitGroup
					for i := range int64(slices) {
						wanted := RowRange{i * rows / slices, (i + 1) * rows / slices}
						reader := openSlice(t, footer, file, field, wanted, shared)
						all.Go(func() {
							t.Run(fmt.Sprint(i), func(t *testing.T) {
								checkRandomReads(t, rand.New(rand.NewPCG(9, uint64(i))), reader, wanted, func(row int64) any {
									return reflect.ValueOf(records[row]).FieldByName(field.Name).Interface()
								})
							})
						})
					}
					all.Wait()
				})
			}
		}
	}
}

type countingReader struct {
	inMemory
	bytes atomic.Int64
}

func (c *countingReader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	c.bytes.Add(int64(len(p)))
	return c.inMemory.ReadAt(ctx, p, offset)
}

// oneTextPage returns a file whose column Text is one page of some megabytes.
func oneTextPage(t *testing.T, rows int) (inMemory, *Footer, *Node) {
	records := make([]record, rows)
	for i := range records {
		records[i].Text = new(fmt.Sprint("row ", i, strings.Repeat(".", 1000)))
	}
	file := writeRecords(t, records, peer.DataPageVersion(1), peer.PageBufferSize(1<<30))
	footer := footerWithoutIndexes(t, file)
	return file, footer, Matching{}.find(footer.Columns, vector.Field{Name: "Text"})
}

func TestASharedPageIsReadOnce(t *testing.T) {
	t.Parallel()
	const rows, slices = 2000, 4
	file, footer, leaf := oneTextPage(t, rows)
	stored, source := footer.RowGroups[0].Chunks[leaf.Leaf].Bytes.Length, &countingReader{inMemory: file}
	sharing, ok := footer.OpenRowGroup(t.Context(), file, 0).PlanSharing([]*Node{leaf}, slices)
	if !ok || sharing != (Sharing{stored, stored}) {
		t.Fatalf("sharing a page of %d bytes is planned as %+v, %v", stored, sharing, ok)
	}
	shared := &Shared{PageBytes: sharing.Bytes}
	var pagesRead, pagesKnown int
	for i := range int64(slices) {
		from, to := i*rows/slices, (i+1)*rows/slices
		reader := openSlice(t, footer, source, leaf.Field, RowRange{from, to}, shared)
		v, err := readRows(reader, from, to, nil)
		if err != nil || !strings.HasPrefix(v.Strings[0], fmt.Sprint("row ", from, ".")) {
			t.Fatalf("slice %d does not start at row %d: %v", i, from, err)
		}
		read, known := reader.leaf.group.Pages()
		pagesRead, pagesKnown = pagesRead+read, pagesKnown+known
	}
	if read := source.bytes.Load(); read > stored+stored/8 || pagesRead != 1 || pagesKnown != 1 {
		t.Errorf("%d bytes were read of a page of %d, and counted as %d of %d pages", read, stored, pagesRead, pagesKnown)
	}
}

func TestSlicesAfterADamagedLengthFail(t *testing.T) {
	const rows, slices = 2000, 4
	file, footer, leaf := oneTextPage(t, rows)
	file = withoutChecksums(t, footer, file)
	file[strings.Index(string(file), "row 700.")-2] = 0x7F
	shared := &Shared{PageBytes: 1 << 30}
	for i := range int64(slices) {
		from, to := i*rows/slices, (i+1)*rows/slices
		_, err := readRows(openSlice(t, footer, file, leaf.Field, RowRange{from, to}, shared), from, to, nil)
		if (err != nil) != (to > 700) {
			t.Errorf("rows %d to %d gave %v", from, to, err)
		}
	}
}

func TestPagesOfUnknownSizeAreNotShared(t *testing.T) {
	file := writeRecords(t, randomRecords(rand.New(rand.NewPCG(7, 9)), 100))
	footer := footerWithoutIndexes(t, file)
	prefixed := Matching{}.find(footer.Columns, vector.Field{Name: "Prefixed"})
	if _, ok := footer.OpenRowGroup(t.Context(), file, 0).PlanSharing([]*Node{prefixed}, 2); ok {
		t.Error("strings that build on each other can be of any size, but are shared")
	}
}
