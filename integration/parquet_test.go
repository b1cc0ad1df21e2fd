package integration

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"prunefs/integration/harness"
)

// runParquetChecks mounts a folder and runs a script of checks on it.
func runParquetChecks(t *testing.T, script, source string) {
	t.Helper()
	harness.NeedPython(t, "duckdb", "pyarrow", "polars")
	mount := harness.Mount(t, "--refresh=0", source)
	harness.Python(t, "parquet/"+script, source, mount.Dir, strconv.Itoa(mount.PID))
}

func TestParquetOutputKeepsTypesAndValues(t *testing.T) {
	runParquetChecks(t, "encoded.py", t.TempDir())
}

func TestParquetOutputCopiesOnlyWhatIsSafe(t *testing.T) {
	runParquetChecks(t, "copied.py", t.TempDir())
}

func TestParquetOutputOfPublicFilesSuitsEveryReader(t *testing.T) {
	runParquetChecks(t, "public.py", harness.Corpus(t))
}

func TestMisleadingMetadataLosesNoRows(t *testing.T) {
	runParquetChecks(t, "pruning.py", t.TempDir())
}

func TestMetaTablesAgreeWithDuckDB(t *testing.T) {
	runParquetChecks(t, "meta.py", t.TempDir())
}

// Row groups this large are encoded a few columns at a time, the last ones by several threads.
func TestFilteredRowsOfLargeRowGroupsAsParquet(t *testing.T) {
	type row struct {
		ID         int64
		A, B, C, D float64
		Tags       []int64 `parquet:",list"`
		Note       *string
	}
	r, rows, lake := rand.New(rand.NewPCG(2, 9)), make([]row, 250_000), t.TempDir()
	var want []row
	for i := range rows {
		rows[i] = row{int64(i), r.Float64(), r.Float64(), r.Float64(), r.Float64(), []int64{r.Int64(), 7}[:1+i%2], nil}
		if i%3 > 0 {
			rows[i].Note = new(strconv.Itoa(r.Int()))
		}
		if rows[i].B < 0.1 {
			want = append(want, rows[i])
		}
	}
	if err := parquet.WriteFile(lake+"/t.parquet", rows, parquet.MaxRowsPerRowGroup(130_000), parquet.Compression(&parquet.Snappy)); err != nil {
		t.Fatal(err)
	}
	const view = "t/where/B.lt.0.1/data.parquet"
	content := harness.Mount(t, "--threads", "4", lake).Read(view)
	if got, err := parquet.Read[row](strings.NewReader(content), int64(len(content))); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%d rows came back (%v), want %d or their values differ", len(got), err, len(want))
	}
	if harness.Cat(t, "--threads", "1", "--memory", "64MiB", lake, view) != content {
		t.Error("the bytes depend on threads or memory")
	}
}

func TestFilteredRowsOfOneRowGroupAreCutAtAbout64MiB(t *testing.T) {
	type row struct {
		ID            int64
		A, B, C, D, E [16]byte
	}
	r, rows, lake := rand.NewChaCha8([32]byte{}), make([]row, 900_000), t.TempDir()
	for i := range rows {
		rows[i].ID = int64(i)
		for _, column := range []*[16]byte{&rows[i].A, &rows[i].B, &rows[i].C, &rows[i].D, &rows[i].E} {
			_, _ = r.Read(column[:])
		}
	}
	if err := parquet.WriteFile(lake+"/t.parquet", rows, parquet.Compression(&parquet.Snappy)); err != nil {
		t.Fatal(err)
	}
	content := harness.Mount(t, "--threads", "4", lake).Read("t/where/ID.ne.77/data.parquet")
	got, err := parquet.Read[row](strings.NewReader(content), int64(len(content)))
	if err != nil || !slices.Equal(got, slices.Delete(rows, 77, 78)) {
		t.Fatalf("%d rows came back (%v), or their values differ", len(got), err)
	}
	if file, _ := parquet.OpenFile(strings.NewReader(content), int64(len(content))); len(file.RowGroups()) != 2 {
		t.Errorf("%d bytes are in %d row groups", len(content), len(file.RowGroups()))
	}
}

// One task produces many row groups this small, which must not show in what is read.
func TestTinyRowGroupsKeepTheirRowsAndStayApart(t *testing.T) {
	type row struct {
		ID   int64
		Word string `parquet:",dict"`
	}
	const groups, groupRows = 400, 50
	rows, lake := make([]row, groups*groupRows), t.TempDir()
	var kept []row
	lines := []string{"ID,Word"}
	for i := range rows {
		rows[i] = row{int64(i), fmt.Sprint("group ", i/groupRows, " word ", i%3)}
		if lines = append(lines, fmt.Sprint(i, ",", rows[i].Word)); i%3 == 0 {
			kept = append(kept, rows[i])
		}
	}
	if err := parquet.WriteFile(lake+"/t.parquet", rows, parquet.MaxRowsPerRowGroup(groupRows)); err != nil {
		t.Fatal(err)
	}
	m := harness.Mount(t, lake)
	content := m.Read("t/where/Word.ends.0/data.parquet")
	got, err := parquet.Read[row](strings.NewReader(content), int64(len(content)))
	if err != nil || !slices.Equal(got, kept) {
		t.Fatalf("%d rows came back (%v), want %d or their values differ", len(got), err, len(kept))
	}
	if file, _ := parquet.OpenFile(strings.NewReader(content), int64(len(content))); len(file.RowGroups()) != groups {
		t.Errorf("%d row groups became %d", groups, len(file.RowGroups()))
	}
	if m.Read("t/data.csv") != strings.Join(lines, "\n")+"\n" {
		t.Error("the lines of data.csv differ")
	}
}
