package filescan

import (
	"fmt"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// wideTable has 40 columns of 100 rows. The value of column c in row r is 2*(r+c).
func wideTable(t *testing.T, files *failingStore) *table.Snapshot {
	t.Helper()
	snapshot, schema := new(table.Snapshot), peer.Group{}
	for c := range 40 {
		field := vector.Field{Name: fmt.Sprintf("c%02d", c), Type: vector.Int64Type}
		snapshot.Fields, schema[field.Name] = append(snapshot.Fields, field), peer.Int(64)
	}
	rows := make([]map[string]any, 100)
	for r := range rows {
		rows[r] = map[string]any{}
		for c, field := range snapshot.Fields {
			rows[r][field.Name] = int64(2 * (r + c))
		}
	}
	file := writeFile(t, "wide.parquet", rows, peer.NewSchema("wide", schema))
	file.Object.Store = files
	snapshot.Files = plainFiles{file}
	return snapshot
}

func TestTinyChunksAreReadTogetherOnceARowHasPassed(t *testing.T) {
	const plenty = 1000
	files := &failingStore{Store: local.New()}
	snapshot := wideTable(t, files)
	read := func(c00 int64, step int) (reads int64) {
		plan := scan.Filter(Read(snapshot), scan.Predicate{Expr: compare(t, snapshot, 0, expr.Eq, vector.Value{Int: c00})})
		var wanted []int
		for c := 0; c < len(snapshot.Fields); c += step {
			wanted = append(wanted, c)
		}
		files.countdown.Store(plenty)
		columns, err := scan.Collect(t.Context(), scan.NewRun(newEnv(1)), plan.Project(wanted))
		if err != nil {
			t.Fatal(err)
		}
		for i, column := range columns {
			if column.Len != int(1-c00%2) || column.Len == 1 && column.Ints[0] != c00+2*int64(wanted[i]) {
				t.Errorf("column %d is %v where the first is %d", wanted[i], column.Ints, c00)
			}
		}
		return plenty - files.countdown.Load()
	}
	if none, all, apart := read(51, 1), read(50, 1), read(50, 2); all != none+1 || apart < 20 {
		t.Errorf("it took %d reads for no row, %d for all columns, and %d for every other one", none, all, apart)
	}
}
