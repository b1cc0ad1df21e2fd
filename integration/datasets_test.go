package integration

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

func TestEnginesReadDatasets(t *testing.T) {
	harness.NeedPython(t, "duckdb", "pyarrow", "polars")
	source := t.TempDir()
	const rows = "select n, n % 3 as year, ['a b', 'x/y=z', '50%', 'NULL', null][n % 5 + 1] as city from range(300) t(n)"
	harness.Python(t, `
import sys, duckdb, pyarrow.parquet as pq
pq.write_to_dataset(duckdb.sql(sys.argv[1]).to_arrow_table(), sys.argv[2], partition_cols=["year", "city"])`,
		rows, filepath.Join(source, "t"))
	m := harness.Mount(t, source)
	var cases []string
	for view, query := range map[string]string{
		"t":                              "from (%s)",
		"t/where/n.lt.40/drop/year":      "select n, city from (%s) where n < 40",
		"t/select/year,city":             "select year, city from (%s)",
		"t/where/n.lt.0":                 "from (%s) where n < 0",
		"t/group/year/agg/count/limit/2": "select year, count(*) as count from (%s) group by 1 order by 1 limit 2",
	} {
		cases = append(cases, m.Path(view), fmt.Sprintf(query, rows))
	}
	harness.Python(t, "datasets/readers.py", cases...)

	for view, want := range map[string]int{"t": 15, "t/where/year.eq.1": 5, "t/where/n.lt.0": 1, "t/order/n": 1, "t/limit/9": 1} {
		if got := m.List(view + "/parts"); len(got) != want {
			t.Errorf("%s/parts has %d parts, want %d: %v", view, len(got), want, got)
		}
	}
	if got, want := m.List("t/hive"), []string{"year=0", "year=1", "year=2"}; !slices.Equal(got, want) {
		t.Errorf("hive/ lists %v, want %v", got, want)
	}
	for _, absent := range []string{"t/hive/year=7", "t/parts/_SUCCESS", "t/hive/year=1/" + m.List("t/parts")[0]} {
		if _, err := m.Stat(absent); err == nil {
			t.Errorf("%s exists", absent)
		}
	}
}

func TestLargeFileIsSplitAtRowGroups(t *testing.T) {
	source := t.TempDir()
	harness.DuckDB(t, fmt.Sprintf(`copy (select n, repeat('x', 1000) || n as pad from range(81920) t(n))
		to '%s/t.parquet' (compression uncompressed, row_group_size 8192)`, source))
	listed, other := harness.Mount(t, source), harness.Mount(t, source)
	parts := listed.List("t/select/n/parts")
	if len(parts) != 2 {
		t.Fatalf("80 MB gives the parts %v, want two", parts)
	}
	got := harness.DuckDB(t, fmt.Sprintf("select count(*), count(distinct n) from read_parquet(['%[1]s/%[2]s', '%[1]s/%[3]s'])",
		other.Path("t/select/n/parts"), parts[0], parts[1]))
	if !strings.HasSuffix(got, "\n81920,81920\n") {
		t.Errorf("the parts hold:\n%s", got)
	}
	if got := listed.List("t/where/n.lt.5/parts"); len(got) != 1 {
		t.Errorf("a filter that keeps one row group gives the parts %v", got)
	}
}

// TestPartsAcrossMountsAndCommits plays a driver that lists and a worker that only reads.
func TestPartsAcrossMountsAndCommits(t *testing.T) {
	harness.NeedPython(t, "deltalake", "pyarrow")
	table := filepath.Join(t.TempDir(), "t")
	const write = `
import sys, deltalake, pyarrow as pa
n = int(sys.argv[2])
keys = ["a", "b", "c"] if n == 0 else ["b"]
deltalake.write_deltalake(sys.argv[1], pa.table({"k": keys, "n": [n] * len(keys)}),
    partition_by=["k"], mode="overwrite", predicate="k = 'b'" if n else None)`
	harness.Python(t, write, table, "0")
	driver, worker := harness.Mount(t, "--refresh=0", table), harness.Mount(t, "--refresh=0", "--threads=1", table)
	late := harness.Mount(t, "--refresh=0", table)

	names, before := driver.List("where/n.ge.0/parts"), map[string]string{}
	for _, name := range names {
		path := "where/n.ge.0/parts/" + name
		before[path] = worker.Read(path)
		if before[path] != driver.Read(path) {
			t.Errorf("%s differs between two mounts", name)
		}
	}
	hive := driver.List("hive")
	hivePart := worker.List("hive/k=b")

	harness.Python(t, write, table, "1")
	var served int
	for path, content := range before {
		if driver.Read(path) != content {
			t.Errorf("after a commit, %s changed on the mount that listed it", path)
		}
		if got, err := late.TryRead(path); err == nil {
			if served++; got != content {
				t.Errorf("after a commit, %s gives other bytes", path)
			}
		}
	}
	if len(names) != 3 || len(hive) != 3 || served != 2 {
		t.Errorf("parts %v and folders %v; a fresh mount serves %d, want the 2 that the commit left alone", names, hive, served)
	}
	if got := driver.List("hive/k=b"); !slices.Equal(got, hivePart) {
		t.Errorf("a walk of hive/ that began before the commit finds %v, want %v", got, hivePart)
	}
	if got := driver.List("hive/k=b"); slices.Equal(got, hivePart) {
		t.Errorf("a new listing still finds %v", got)
	}
}

func TestSparkReadsDatasets(t *testing.T) {
	harness.NeedPython(t, "pyspark", "pyarrow")
	harness.Need(t, "java")
	const table = "dv-partitioned-with-checkpoint"
	corpus := harness.Corpus(t)
	m := harness.Mount(t, filepath.Join(corpus, "delta", table))
	view := m.Path("version/" + strings.TrimSpace(m.Read("snapshot")))
	harness.Python(t, "datasets/spark.py", view, filepath.Join(corpus, "expected", table+".parquet"), t.TempDir())
}
