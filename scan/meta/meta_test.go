package meta_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/expr"
	"prunefs/scan/meta"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// row has a column that ascends, one that repeats in each row group, and one that is the
// same throughout a row group.
type row struct {
	ID    int64   `parquet:"id"`
	Cycle *int32  `parquet:"cycle,optional"`
	Shop  string  `parquet:"shop,dict"`
	Tags  []int32 `parquet:"tags,list"`
}

type fileList []table.File

func (f fileList) Len() int                                  { return len(f) }
func (f fileList) File(i int) table.File                     { return f[i] }
func (f fileList) Bounds(*expr.Column) func(int) expr.Bounds { return nil }

// newTable has one file of three row groups of three rows, written by parquet-go.
func newTable(t *testing.T) *table.Snapshot {
	t.Helper()
	rows := make([]row, 9)
	for i := range rows {
		rows[i] = row{ID: int64(i), Shop: []string{"north", "north", "south"}[i/3]}
		if i%3 > 0 {
			rows[i].Cycle = new(int32(i % 3))
		}
	}
	path := filepath.Join(t.TempDir(), "t.parquet")
	err := peer.WriteFile(path, rows, peer.MaxRowsPerRowGroup(3), peer.Compression(&peer.Zstd),
		peer.KeyValueMetadata("owner", "sales"), peer.CreatedBy("exporter", "1.0", "abc"))
	object, statErr := local.New().Stat(t.Context(), path)
	if err := errors.Join(err, statErr); err != nil {
		t.Fatal(err)
	}
	return &table.Snapshot{
		Fields: []vector.Field{
			{Name: "id", Type: vector.Int64Type},
			{Name: "cycle", Type: vector.Int32Type, Nullable: true},
			{Name: "shop", Type: vector.StringType},
			{Name: "tags", Type: &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: vector.Int32Type}}}},
			{Name: "added_later", Type: vector.Int64Type, Nullable: true},
		},
		Files: fileList{{Name: "t.parquet", Object: object, Rows: scan.Unknown}},
	}
}

// read returns some columns of a metadata table, with | between its rows.
func read(t *testing.T, snapshot *table.Snapshot, name, columns string) (string, error) {
	plan, found := meta.Open(name, snapshot)
	if !found {
		t.Fatalf("there is no table %s", name)
	}
	run := scan.NewRun(&scan.Env{Budget: budget.New(2, 64<<20), Cache: metacache.New(8 << 20)})
	defer run.Close()
	vectors, err := scan.Collect(t.Context(), run, plan)
	if err != nil {
		return "", err
	}
	rows := make([]string, vectors[0].Len)
	for i := range rows {
		var cells []string
		for column := range strings.SplitSeq(columns, ",") {
			v := vectors[slices.IndexFunc(plan.Fields(), func(f vector.Field) bool { return f.Name == column })]
			cells = append(cells, strings.Trim(string(text.AppendJSON(nil, v, i)), `"`))
		}
		rows[i] = strings.Join(cells, ",")
	}
	return strings.Join(rows, "|"), nil
}

func TestTablesShowWhatWasWritten(t *testing.T) {
	snapshot := newTable(t)
	for _, c := range []struct{ name, columns, want string }{
		{"files", "file_name,created_by,num_rows,num_row_groups,compression", "t.parquet,exporter version 1.0(build abc),9,3,ZSTD"},
		{"kv", "file_name,key,value", "t.parquet,owner,sales"},
		{
			"schema", "name,type,repetition_type,converted_type,duckdb_type",
			"row,null,REQUIRED,null,null|id,INT64,REQUIRED,INT_64,BIGINT|cycle,INT32,OPTIONAL,INT_32,INTEGER|shop,BYTE_ARRAY,REQUIRED,UTF8,VARCHAR|" +
				"tags,null,REQUIRED,LIST,null|list,null,REPEATED,null,null|element,INT32,REQUIRED,INT_32,INTEGER",
		},
		{
			"chunks", "row_group_id,path_in_schema,stats_min_value,stats_max_value,stats_null_count",
			"0,id,0,2,0|0,cycle,1,2,1|0,shop,north,north,0|0,tags, list, element,null,null,3|" +
				"1,id,3,5,0|1,cycle,1,2,1|1,shop,north,north,0|1,tags, list, element,null,null,3|" +
				"2,id,6,8,0|2,cycle,1,2,1|2,shop,south,south,0|2,tags, list, element,null,null,3",
		},
		{
			"clustering", "name,row_groups,with_bounds,overlap,sorting_helps",
			"id,3,3,0.0,false|cycle,3,3,1.0,true|shop,3,3,0.0,false|added_later,3,0,null,null",
		},
	} {
		if got, err := read(t, snapshot, c.name, c.columns); err != nil || got != c.want {
			t.Errorf("%s: got %s (%v)\nwant %s", c.name, got, err, c.want)
		}
	}
}

func TestEveryTableFailsOnADamagedFile(t *testing.T) {
	snapshot := newTable(t)
	file := &snapshot.Files.(fileList)[0]
	err := os.Truncate(file.Object.Path, 100)
	object, statErr := local.New().Stat(t.Context(), file.Object.Path)
	if err := errors.Join(err, statErr); err != nil {
		t.Fatal(err)
	}
	file.Object = object
	for _, name := range meta.Names {
		if _, err := read(t, snapshot, name, ""); err == nil || !strings.Contains(err.Error(), "t.parquet") {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}
