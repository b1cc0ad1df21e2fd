package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"prunefs/integration/harness"
)

// writeNumberedFiles writes files of one row, 100 to a partition, and returns their CSV.
func writeNumberedFiles(t *testing.T, dir string, count int) string {
	type row struct {
		N int64 `parquet:"n"`
	}
	var file bytes.Buffer
	writer := parquet.NewGenericWriter[row](&file)
	var want strings.Builder
	want.WriteString("n,hundred\n")
	for n := range count {
		file.Reset()
		writer.Reset(&file)
		if _, err := writer.Write([]row{{int64(n)}}); err != nil || writer.Close() != nil {
			t.Fatal("cannot write a file:", err)
		}
		harness.WriteFile(t, fmt.Sprintf("%s/hundred=%d/part-%d.parquet", dir, n/100, n), file.String())
		fmt.Fprintf(&want, "%d,%d\n", n, n/100)
	}
	return want.String()
}

func TestTenThousandFilesWithFewDescriptors(t *testing.T) {
	t.Parallel()
	harness.NeedFUSE(t)
	dir := t.TempDir()
	want := writeNumberedFiles(t, dir+"/t", 10_000)
	t.Cleanup(func() { harness.Prunefs(t, "unmount", dir+"/mnt") })
	got := harness.Shell(t, dir, `
		ulimit -n 256
		"$1" mount t mnt
		cat mnt/data.csv mnt/count mnt/agg/sum.n/data.csv mnt/where/n.eq.7777/with/filename/data.csv
		cp mnt/data.parquet copy.parquet
		"$1" cat copy.parquet data.csv`, harness.Binary(t))
	if answers := "10000\nsum_n\n49995000\nn,hundred,filename\n7777,77,hundred=77/part-7777.parquet\n"; got != want+answers+want {
		t.Errorf("between the two copies of the rows: %.200q", strings.TrimPrefix(got, want))
	}
}

func TestPathsPruneBeforeFootersAreRead(t *testing.T) {
	dir := t.TempDir()
	writeNumberedFiles(t, dir, 300)
	harness.WriteFile(t, dir+"/hundred=0/broken.parquet", "cut short")
	harness.WriteFile(t, dir+"/notes.txt", "")
	m := harness.Mount(t, dir)
	for view, want := range map[string]string{
		"where/hundred.ge.1":                   "200\n",
		"where/hundred.eq.9":                   "0\n",
		"select/n,hundred/where/hundred.eq.1":  "100\n",
		"where/n.lt.150/where/hundred.in.1,2":  "50\n",
		"where/filename.ends.part-5.parquet":   "1\n",
		"hundred%3D2":                          "100\n",
		"files/**%2Fpart-?.parquet,*=2%2F*9.*": "20\n",
	} {
		if got := m.Read(view + "/count"); got != want {
			t.Errorf("%s has %q rows, want %q", view, got, want)
		}
	}
	if report := m.Read("where/hundred.eq.1/explain"); !strings.Contains(report, "files: 100/301\n") || reported(t, report, "files left out") != 1 {
		t.Errorf("explain says:\n%s", report)
	}
	for view, want := range map[string]string{"limit/500": "hundred=0/broken.parquet", "files/*.pq": "matches no files", "files/..%2F*": "outside"} {
		if _, err := m.TryRead(view + "/data.csv"); err == nil || !strings.Contains(m.Read(view+"/error"), want) {
			t.Errorf("%s gives %v, and should say %q", view, err, want)
		}
	}
}

func TestDriftingSchemasMatchDuckDB(t *testing.T) {
	dir := t.TempDir()
	for i, columns := range []string{
		"1::tinyint a, 1.5::float f, 1.25::decimal(4,2) d, {x: 1::int} s, 'gone' gone",
		"{y: 'new', x: 5000000000} s, 300::int a, 123.5::decimal(5,1) d",
		"null::double f, 4000000000::uinteger a, date '2026-01-31' added",
	} {
		harness.Shell(t, dir, fmt.Sprintf("mkdir -p 'day=2026-01-0%d/city=S%%C3%%A3o a+b'", i+1))
		harness.DuckDB(t, fmt.Sprintf("copy (select %s) to '%s/day=2026-01-0%d/city=S%%C3%%A3o a+b/f.parquet'", columns, dir, i+1))
	}
	m := harness.Mount(t, dir)
	const query = "select a, f, d, s.x, s.y, gone, added, day, typeof(day), city from read_parquet('%s', union_by_name = true)"
	got, want := harness.DuckDB(t, fmt.Sprintf(query, m.Path("data.parquet"))), harness.DuckDB(t, fmt.Sprintf(query, dir+"/**/*.parquet"))
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if header, _, _ := strings.Cut(m.Read("data.csv"), "\n"); header != "a,f,d,s,gone,added,day,city" {
		t.Errorf("the columns are %s", header)
	}
	// No file that this filter keeps has the column.
	if got := m.Read("where/day.eq.2026-01-03/select/a,gone/data.csv"); got != "a,gone\n4000000000,\n" {
		t.Errorf("got %q", got)
	}
}

func TestSourceMayHoldTheMountAndTheCache(t *testing.T) {
	dir := t.TempDir()
	want := writeNumberedFiles(t, dir, 3)
	harness.Shell(t, dir, "ln -s mnt into; ln -s mnt/limit/1 deep; ln -s . loop; mkfifo pipe")
	m := harness.MountAt(t, dir+"/mnt", "--refresh=0", "--cache-dir", dir+"/cache", dir)
	for range 2 {
		if got := m.Read("data.csv"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if names := m.List(""); slices.ContainsFunc(names, func(name string) bool { return strings.Contains("mnt cache into deep loop pipe", name) }) {
		t.Errorf("the root lists %q", names)
	}
	// Another process must not take the first one's views for data either.
	harness.Shell(t, dir, "rm into deep")
	if got := harness.Cat(t, "--cache-dir", dir+"/cache", dir, "data.csv"); got != want {
		t.Errorf("beside a mount, got %q, want %q", got, want)
	}
}

func TestReplacedFileGivesTheNewRows(t *testing.T) {
	dir := t.TempDir()
	writeNumberedFiles(t, dir, 3)
	m := harness.Mount(t, "--refresh=0", dir)
	const file = "hundred=0/part-0"
	for _, n := range []string{"1", "2"} {
		m.Read(file + "/data.csv")
		m.Read("data.csv")
		// In place, with the same size and the same modification time.
		harness.Shell(t, filepath.Join(dir, "hundred=0"), "touch -r part-0.parquet part-$1.parquet; cp -p part-$1.parquet part-0.parquet", n)
		if got := m.Read(file+"/data.csv") + m.Read("limit/1/data.csv"); got != fmt.Sprintf("n\n%s\nn,hundred\n%[1]s,0\n", n) {
			t.Errorf("got %q, want the row %s", got, n)
		}
	}
	if err := os.Remove(dir + "/" + file + ".parquet"); err != nil || m.Read("count") != "2\n" {
		t.Errorf("a removed file is still counted: %v", err)
	}
}

func TestColumnsDoNotDependOnPushdown(t *testing.T) {
	dir := t.TempDir()
	for file, columns := range map[string]string{
		"added/k=1": "1 a, 'x' gone", "added/k=2": "2.5::double later, 2 a",
		"wider/k=1": "1::int a", "wider/k=2": "5000000000 a",
		"clash/k=1": "1 a", "clash/k=2": "'two' a",
	} {
		harness.Shell(t, dir, "mkdir -p "+file)
		harness.DuckDB(t, fmt.Sprintf("copy (select %s) to '%s/%s/f.parquet'", columns, dir, file))
	}
	all, none := harness.Mount(t, dir), harness.Mount(t, "--pushdown-filters=none", dir)
	for _, table := range []string{"added", "wider", "clash"} {
		for _, k := range []string{"1", "2", "3"} {
			for _, file := range []string{"schema.csv", "data.csv", "group/k/agg/count/data.csv"} {
				path := table + "/where/k.eq." + k + "/" + file
				if got, want := none.Read(path), all.Read(path); got != want {
					t.Errorf("%s is %q without pushdown, and %q with it", path, got, want)
				}
			}
		}
	}
	if got := harness.DuckDB(t, "from '"+none.Path("added/where/k.eq.2/data.parquet")+"'"); got != "later,a,k\n2.5,2,2\n" {
		t.Errorf("got %q", got)
	}
	if report := none.Read("added/where/k.eq.1/explain"); !strings.Contains(report, "files: 2/2\n") {
		t.Errorf("without pushdown, explain says:\n%s", report)
	}
}

func TestPartOfAManagedTableIsNoSource(t *testing.T) {
	dir := t.TempDir()
	for table, marker := range map[string]string{
		"delta": "_delta_log/00000000000000000000.json", "hudi": ".hoodie/hoodie.properties",
		"iceberg/data": "../metadata/v1.metadata.json", "plain/data": "../metadata/notes.txt",
	} {
		folder := filepath.Join(dir, table)
		writeNumberedFiles(t, folder+"/k=1", 2)
		harness.WriteFile(t, filepath.Join(folder, marker), "{}")
		inner := folder + "/k=1/hundred=0"
		for _, args := range [][]string{{inner, "count"}, {"--table", "t=" + inner, "--table", "t=" + folder + "/k=1", "t/count"}} {
			got := harness.Prunefs(t, append([]string{"cat"}, args...)...)
			if plain := table == "plain/data"; plain && got.Stdout != "2\n" || !plain && !strings.Contains(got.Stderr, "dead rows") {
				t.Errorf("%q gives %q and %q", args, got.Stdout, got.Stderr)
			}
		}
		if got := harness.Cat(t, "--table", "raw="+inner+"/*.parquet", "raw/count"); got != "2\n" {
			t.Errorf("a glob in %s has %q rows", table, got)
		}
	}
}

func TestDeltaTableReplacedByPlainParquet(t *testing.T) {
	dir := t.TempDir()
	harness.Shell(t, dir, `cp -r "$1"/events .`, harness.Lake())
	m := harness.Mount(t, "--refresh=0", dir)
	m.Read("events/count")
	harness.Shell(t, dir, `rm -r events; mkdir events; cp "$1"/loads.parquet events`, harness.Lake())
	expectError(t, m, "events", "if the folder is now plain Parquet, mount it again")
	harness.Shell(t, dir, "rm -r events")
	if _, err := m.Stat("events"); !os.IsNotExist(err) {
		t.Errorf("a deleted table gives %v", err)
	}
}
