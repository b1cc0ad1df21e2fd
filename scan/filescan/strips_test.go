package filescan

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// noise is a row whose pages, but for those of ID, do not shrink.
type noise struct {
	ID         int64
	A, B, C, D int64
	E          *int64
}

// noisyScan returns a filtered scan of one large row group, of which every fifth row is deleted,
// and the columns that it should give.
func noisyScan(t *testing.T, options ...peer.WriterOption) (plan scan.Plan, file *table.File, want [6][]int64) {
	t.Helper()
	r, rows, deleted := rand.New(rand.NewPCG(3, 5)), make([]noise, 90_000), roaring64.New()
	for i := range rows {
		n := noise{int64(i), r.Int64(), r.Int64(), r.Int64(), r.Int64(), new(r.Int64())}
		e := *n.E
		if i%11 == 0 {
			n.E, e = nil, 0
		}
		rows[i] = n
		if i%5 == 0 && i < 80_000 {
			deleted.AddInt(i)
		} else if i < 100 || i > 70_000 {
			for column, value := range []int64{n.ID, n.A, n.B, n.C, n.D, e} {
				want[column] = append(want[column], value)
			}
		}
	}
	files := plainFiles{writeFile(t, "noise.parquet", rows, append(options, peer.Compression(&peer.Snappy))...)}
	files[0].Deletions = &table.Deletions{Load: func(context.Context) (*roaring64.Bitmap, error) { return deleted, nil }}
	snapshot := &table.Snapshot{Files: files}
	for _, name := range strings.Fields("ID A B C D E") {
		snapshot.Fields = append(snapshot.Fields, vector.Field{Name: name, Type: vector.Int64Type, Nullable: true})
	}
	ends := expr.Or(compare(t, snapshot, 0, expr.Lt, vector.Value{Int: 100}), compare(t, snapshot, 0, expr.Gt, vector.Value{Int: 70_000}))
	return scan.Filter(Read(snapshot), scan.Predicate{Expr: ends, Prune: true}).Project([]int{0, 1, 2, 3, 4, 5}), &files[0], want
}

// readStrips returns the columns of a plan of one part, and how many strips they came in.
func readStrips(t *testing.T, plan scan.Plan, maxBytes int64) (columns [][]int64, count int, err error) {
	t.Helper()
	columns = make([][]int64, len(plan.Fields()))
	run := scan.NewRun(newEnv(2))
	defer run.Close()
	for part, err := range plan.Parts(t.Context(), run, scan.RowGroups) {
		if err != nil {
			return columns, 0, err
		}
		stripping := part.Stripping()
		for total := 1; count < total; count++ {
			strips, err := stripping.Cut(t.Context(), maxBytes)
			if err != nil {
				return columns, 0, err
			}
			strip := strips[count]
			err = strip.Produce(t.Context(), func(batch *vector.Batch) error {
				for i, v := range batch.Columns {
					columns[strip.From+i] = append(columns[strip.From+i], v.Flat(new(vector.Vector)).Ints...)
				}
				return nil
			})
			if err != nil {
				return columns, 0, err
			}
			total = len(strips)
			runtime.GC() // so that the filter runs again
		}
	}
	return columns, count, nil
}

func TestStripsHoldTheRowsThatPass(t *testing.T) {
	for version := range 2 {
		plan, _, want := noisyScan(t, peer.DataPageVersion(1+version), peer.PageBufferSize(400<<10))
		for maxBytes, whole := range map[int64]bool{64 << 20: false, 1 << 10: true} {
			got, count, err := readStrips(t, plan, maxBytes)
			if err != nil || whole != (count == 1) || !slices.EqualFunc(got, want[:], slices.Equal) {
				t.Errorf("within %d bytes, %d strips gave %d rows, want %d or their values differ (%v)", maxBytes, count, len(got[0]), len(want[0]), err)
			}
		}
	}
}

func TestARowGroupOfMillionsComesInStripsHoweverManyRowsPass(t *testing.T) {
	type row struct {
		Flag int32 `parquet:"Flag,dict"`
		A, B int64
	}
	rows := make([]row, 2_300_001)
	for i := range rows {
		rows[i] = row{int32(i % 16), int64(i), -int64(i)}
	}
	snapshot := &table.Snapshot{
		Files:  plainFiles{writeFile(t, "large.parquet", rows, peer.PageBufferSize(4<<20))},
		Fields: []vector.Field{{Name: "Flag", Type: vector.Int32Type}, {Name: "A", Type: vector.Int64Type}, {Name: "B", Type: vector.Int64Type}},
	}
	for _, below := range []int64{1, 15} {
		var want [2][]int64
		for _, r := range rows {
			if int64(r.Flag) < below {
				want[0], want[1] = append(want[0], r.A), append(want[1], r.B)
			}
		}
		passing := scan.Predicate{Expr: compare(t, snapshot, 0, expr.Lt, vector.Value{Int: below}), Prune: true}
		got, count, err := readStrips(t, scan.Filter(Read(snapshot), passing).Project([]int{1, 2}), 64<<20)
		if err != nil || count < 2 || !slices.EqualFunc(got, want[:], slices.Equal) {
			t.Errorf("below %d, %d strips gave %d rows, want %d or their values differ (%v)", below, count, len(got[0]), len(want[0]), err)
		}
	}
}

func TestTheOnlyRowGroupComesInStripsEvenIfItsPagesAreSmall(t *testing.T) {
	r, rows := rand.New(rand.NewPCG(4, 6)), make([]noise, 300_000)
	var want [2][]int64
	for i := range rows {
		if rows[i] = (noise{ID: int64(i % 4), A: r.Int64(), B: r.Int64()}); i%4 == 0 {
			want[0], want[1] = append(want[0], rows[i].A), append(want[1], rows[i].B)
		}
	}
	snapshot := &table.Snapshot{Files: plainFiles{writeFile(t, "paged.parquet", rows, peer.PageBufferSize(64<<10), peer.Compression(&peer.Snappy))}}
	for _, name := range strings.Fields("ID A B") {
		snapshot.Fields = append(snapshot.Fields, vector.Field{Name: name, Type: vector.Int64Type})
	}
	first := scan.Predicate{Expr: compare(t, snapshot, 0, expr.Lt, vector.Value{Int: 1}), Prune: true}
	for maxBytes, bands := range map[int64]int{64 << 20: 1, 500_000: 3} { // 1.2 MB pass
		got, count, err := readStrips(t, scan.Filter(Read(snapshot), first).Project([]int{1, 2}), maxBytes)
		if err != nil || count != 2*bands || !slices.EqualFunc(got, want[:], slices.Equal) {
			t.Errorf("%d strips gave %d rows, want %d and %d, or their values differ (%v)", count, len(got[0]), 2*bands, len(want[0]), err)
		}
	}
}

func TestARowGroupOfLongValuesIsSlicedByItsBytes(t *testing.T) {
	type text struct{ Body string }
	rows := slices.Repeat([]text{{strings.Repeat("x", 64<<10)}}, 1024)
	snapshot := &table.Snapshot{
		Files:  plainFiles{writeFile(t, "long.parquet", rows, peer.Compression(&peer.Snappy))},
		Fields: []vector.Field{{Name: "Body", Type: vector.StringType}},
	}
	run := scan.NewRun(newEnv(1))
	defer run.Close()
	var sizes []int64
	var total int64
	for part, err := range Read(snapshot).Project([]int{0}).Parts(t.Context(), run, scan.Slices) {
		if err != nil {
			t.Fatal(err)
		}
		sizes, total = append(sizes, part.Rows), total+part.Rows
	}
	if total != 1024 || len(sizes) < 7 || len(sizes) > 8 {
		t.Errorf("64 MiB are in slices of %v rows", sizes)
	}
}

func TestEveryFailedReadOfAStripSurfaces(t *testing.T) {
	plan, file, _ := noisyScan(t, peer.PageBufferSize(400<<10))
	for read := int64(1); ; read++ {
		faulty := &failingStore{Store: local.New()}
		faulty.countdown.Store(read)
		file.Object.Store = faulty
		_, _, err := readStrips(t, plan, 64<<20)
		if faulty.countdown.Load() > 0 && err == nil && read > 10 {
			return
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(err.Error(), "noise.parquet") {
			t.Fatalf("read %d failed, and the scan gave %v", read, err)
		}
	}
}

func TestDamageToAPageThatIsReadDirectlyIsFound(t *testing.T) {
	plan, file, _ := noisyScan(t, peer.PageBufferSize(400<<10))
	content, err := os.ReadFile(file.Object.Path)
	if err != nil {
		t.Fatal(err)
	}
	content[len(content)/2] ^= 1
	err = os.WriteFile(file.Object.Path, content, 0o600)
	object, statErr := local.New().Stat(t.Context(), file.Object.Path)
	file.Object = object
	if _, _, readErr := readStrips(t, plan, 64<<20); err != nil || statErr != nil || !strings.Contains(fmt.Sprint(readErr), "checksum") {
		t.Errorf("it gave %v", errors.Join(err, statErr, readErr))
	}
}
