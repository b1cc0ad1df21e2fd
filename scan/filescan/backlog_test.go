package filescan

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// note is a row that is wanted if its Tag is not empty.
type note struct {
	Tag   string
	Body  *string
	Word  string  `parquet:"Word,dict"`
	Marks []int64 `parquet:"Marks,list"`
}

// wantedNotes returns a scan of the wanted rows of a table, and then their numbers. Every tenth is deleted.
func wantedNotes(t *testing.T, rows []note, options ...peer.WriterOption) (plan scan.Plan, want []string) {
	t.Helper()
	deleted := roaring64.New()
	for i, n := range rows {
		if i%10 == 0 {
			deleted.AddInt(i)
		} else if n.Tag != "" {
			want = append(want, spellNote(n, int64(i)))
		}
	}
	file := writeFile(t, "notes.parquet", rows, options...)
	file.Deletions = &table.Deletions{Load: func(context.Context) (*roaring64.Bitmap, error) { return deleted, nil }}
	snapshot := &table.Snapshot{Files: plainFiles{file}, Fields: []vector.Field{
		{Name: "Tag", Type: vector.StringType},
		{Name: "Body", Type: vector.StringType, Nullable: true},
		{Name: "Word", Type: vector.StringType},
		{Name: "Marks", Type: &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: vector.Int64Type}}}},
	}}
	tagged := scan.Predicate{Expr: compare(t, snapshot, 0, expr.Gt, vector.Value{}), Prune: true}
	return scan.Filter(Read(snapshot), tagged).Project([]int{0, 1, 2, 3, 5}), want
}

func spellNote(n note, number int64) string {
	if n.Body == nil {
		n.Body = new("null")
	}
	return fmt.Sprint(number, n.Marks, []string{n.Tag, *n.Body, n.Word})
}

// readNotes returns the rows of such a scan, and how many batches they came in.
func readNotes(t *testing.T, plan scan.Plan) (got []string, batches int) {
	t.Helper()
	for _, part := range partsOf(t, plan, scan.RowGroups) {
		err := part.Produce(t.Context(), func(batch *vector.Batch) error {
			batches++
			if batch.Rows > vector.BatchRows || batch.Rows > 1 && batch.Size() > vector.BatchBytes {
				t.Errorf("a batch has %d rows and %d bytes", batch.Rows, batch.Size())
			}
			for i := range batch.Rows {
				c := batch.Columns
				n := note{Tag: c[0].Value(i).Text, Word: c[2].Value(i).Text}
				if !c[1].IsNull(i) {
					n.Body = new(c[1].Value(i).Text)
				}
				for element := c[3].Offsets[i]; element < c[3].Offsets[i+1]; element++ {
					n.Marks = append(n.Marks, c[3].Children[0].Value(int(element)).Int)
				}
				got = append(got, spellNote(n, c[4].Value(i).Int))
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return got, batches
}

// drawNotes returns rows of which one in so many is wanted, for each stretch of ten thousand. One
// in longOneIn of those has a long tag or body.
func drawNotes(r *rand.Rand, longOneIn int, oneIn ...int) (rows []note) {
	for i := range 10_000 * len(oneIn) {
		n := note{Word: fmt.Sprint("w", r.IntN(50)), Marks: []int64{int64(i), 7}[:r.IntN(3)]}
		if r.IntN(8) > 0 {
			n.Body = new(fmt.Sprint("body of ", i))
		}
		if r.IntN(oneIn[i/10_000]) == 0 {
			n.Tag = fmt.Sprint("tag of ", i)
			switch r.IntN(2 * longOneIn) {
			case 0:
				n.Tag += strings.Repeat("t", r.IntN(400<<10))
			case 1:
				n.Body = new(strings.Repeat("b", r.IntN(3<<20)))
			}
		}
		rows = append(rows, n)
	}
	return rows
}

func TestScatteredRowsComeInOrderAmongOthers(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for _, codec := range []peer.WriterOption{peer.Compression(&peer.Snappy), peer.Compression(&peer.Zstd)} {
		for _, rows := range [][]note{
			drawNotes(r, 1e9, 5000, 2, 26, 26, 26, 26, 26, 26, 26, 26, 26, 26, 26, 26, 26, 26, 1e9, 100),
			drawNotes(r, 12, 1000, 200, 1e9, 100),
		} {
			plan, want := wantedNotes(t, rows, codec, peer.PageBufferSize(20<<10<<r.IntN(6)),
				peer.DataPageVersion(1+r.IntN(2)), peer.DefaultEncodingFor(peer.ByteArray, &peer.Plain))
			if got, _ := readNotes(t, plan); !slices.Equal(got, want) {
				t.Errorf("%d rows came, want %d or their values differ", len(got), len(want))
			}
		}
	}
}

func TestScatteredRowsMakeOneBatchUnlessALimitMayEndTheScan(t *testing.T) {
	plan, want := wantedNotes(t, drawNotes(rand.New(rand.NewPCG(13, 14)), 1e9, 300, 300, 300, 300),
		peer.PageBufferSize(20<<10), peer.DefaultEncodingFor(peer.ByteArray, &peer.Plain))
	if got, batches := readNotes(t, plan); batches != 1 || !slices.Equal(got, want) {
		t.Errorf("%d rows came in %d batches, want %d in one", len(got), batches, len(want))
	}
	if got, batches := readNotes(t, plan.(*tableScan).Limited()); batches < 10 || !slices.Equal(got, want) {
		t.Errorf("under a limit %d rows came in %d batches, want %d in one for each window", len(got), batches, len(want))
	}
}
