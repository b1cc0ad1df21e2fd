package integration

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

// benchmarkTables returns a folder of the benchmark's tables, at a fraction of their size.
func benchmarkTables(t *testing.T, scale string, tables ...string) string {
	harness.NeedPython(t, "duckdb", "pyarrow", "deltalake")
	source := t.TempDir()
	script := filepath.Join(harness.Root(), "integration", "bench", "make_data.py")
	harness.Output(t, "python3", append([]string{script, source, scale}, tables...)...)
	return source
}

func expectReportLine(t *testing.T, m *harness.Mounted, path, line string) {
	t.Helper()
	if report := m.Read(path); !regexp.MustCompile("(?m)^" + line + "$").MatchString(report) {
		t.Errorf("%s has no line %q:\n%s", path, line, report)
	}
}

func TestPricingSummaryIsDuckDBsUnderBothPlans(t *testing.T) {
	const aggregates = "sum(l_quantity) as sum_qty,sum(l_extendedprice) as sum_base_price," +
		"sum(l_extendedprice*(1-l_discount)) as sum_disc_price,sum(l_extendedprice*(1-l_discount)*(1+l_tax)) as sum_charge," +
		"avg(l_quantity) as avg_qty,avg(l_extendedprice) as avg_price,avg(l_discount) as avg_disc,count(*) as count_order"
	const view = "lineitem_1/where/l_shipdate.le.1998-09-02/group/l_returnflag,l_linestatus/agg/" + aggregates
	source := benchmarkTables(t, "0.05", "lineitem_1")
	files := source + "/lineitem_1/*/*/*.parquet"
	want := harness.DuckDB(t, fmt.Sprintf(`select l_returnflag, l_linestatus, %s from '%s'
		where l_shipdate <= date '1998-12-01' - interval 90 day group by all order by all`, aggregates, files))
	for plan, flag := range map[string]string{"partitioned": "--threads=4", "hash": "--pushdown-partition-info=false"} {
		m := harness.Mount(t, flag, source)
		expectReportLine(t, m, view+"/explain", "aggregate: "+plan)
		if plan == "partitioned" {
			expectReportLine(t, m, view+"/explain", "estimated rows: 4")
		}
		if got := m.Read(view + "/data.csv"); got != want {
			t.Errorf("the %s plan gives\n%swant\n%s", plan, got, want)
		}
	}
}

func TestAggregatesChooseTheCheapestPlan(t *testing.T) {
	source := benchmarkTables(t, "0.015", "lineitem_1", "flights.parquet")
	m := harness.Mount(t, source)
	tables := fmt.Sprintf(`create table flights as from '%[1]s/flights.parquet';
		create view lineitem_1 as from '%[1]s/lineitem_1/*/*/*.parquet';`, source)
	for _, c := range []struct{ view, plan, sql string }{
		{
			"flights/agg/count,count.dep_delay,min.dep_delay,max.fare,max.flight_date", "metadata",
			"select count(*), count(dep_delay), min(dep_delay), max(fare), max(flight_date) from flights",
		},
		{
			"lineitem_1/group/l_returnflag/agg/count,min.l_shipdate,max.l_extendedprice,max.l_linestatus", "metadata",
			"select l_returnflag, count(*), min(l_shipdate), max(l_extendedprice), max(l_linestatus) from lineitem_1 group by 1 order by 1",
		},
		{
			"lineitem_1/where/l_linestatus.eq.F/group/l_returnflag", "metadata",
			"select distinct l_returnflag from lineitem_1 where l_linestatus = 'F' order by 1",
		},
		{
			"lineitem_1/where/l_quantity.lt.9/group/l_linestatus/agg/count,max.l_quantity,distinct.l_shipdate", "partitioned",
			"select l_linestatus, count(*), max(l_quantity), count(distinct l_shipdate) from lineitem_1 where l_quantity < 9 group by 1 order by 1",
		},
		{
			"lineitem_1/group/l_linestatus,l_tax/agg/sum.l_quantity/where/l_linestatus.eq.O", "hash",
			"select l_linestatus, l_tax, sum(l_quantity) from lineitem_1 where l_linestatus = 'O' group by all order by all",
		},
		{"flights/limit/1000/agg/max.flight_id", "hash", "select 999"},
		{"flights/where/flight_id.lt.0/agg/count,sum.fare", "hash", "select 0, null"},
	} {
		expectReportLine(t, m, c.view+"/explain", "aggregate: "+c.plan)
		if c.plan == "metadata" {
			expectReportLine(t, m, c.view+"/analyze", `rows scanned: 0/\d+`)
		}
		_, got, _ := strings.Cut(m.Read(c.view+"/data.csv"), "\n")
		_, want, _ := strings.Cut(strings.ReplaceAll(harness.DuckDB(t, tables+c.sql), "NULL", ""), "\n")
		if got != want {
			t.Errorf("%s gives\n%swant\n%s", c.view, got, want)
		}
	}
}

func TestTopRowsSkipRowGroups(t *testing.T) {
	source := t.TempDir()
	const rows = "select n, n // 3 as third, hash(n) % 1000 as noise, 'row ' || n as label from range(204800) t(n)"
	harness.DuckDB(t, fmt.Sprintf("copy (%s) to '%s/t.parquet' (row_group_size 2048)", rows, source))
	m := harness.Mount(t, source)
	for _, c := range []struct{ view, sql, rowGroups string }{
		{"t/order/third.desc/limit/10", "order by third desc, n limit 10", "1/100"},
		{"t/order/third/offset/3000/limit/5", "order by third, n limit 5 offset 3000", "2/100"},
		{"t/where/noise.lt.500/order/n.desc/limit/3", "where noise < 500 order by n desc limit 3", "1/100"},
		{"t/order/noise.desc/limit/20", "order by noise desc, n limit 20", `\d\d?/100`},
	} {
		if got, want := m.Read(c.view+"/data.tsv"), harness.DuckDB(t, rows+" "+c.sql); got != strings.ReplaceAll(want, ",", "\t") {
			t.Errorf("%s gives\n%swant\n%s", c.view, got, want)
		}
		expectReportLine(t, m, c.view+"/analyze", "row groups: "+c.rowGroups)
	}
}

func TestSortAndGroupByStayWithinMemory(t *testing.T) {
	const memory = 64 << 20
	source, expected := t.TempDir(), t.TempDir()
	// About 210 MB, and nearly as many groups as rows.
	harness.DuckDB(t, fmt.Sprintf(`create table t as
			select n, md5((hash(n) %% 4000000)::text) || repeat('k', 40) as key, md5(n::text) || repeat('p', 28) as pad from range(1500000) t(n);
		copy t to '%[1]s/t.parquet' (row_group_size 32768);
		copy (from t order by key desc, n) to '%[2]s/sorted.csv';
		copy (select key, count(*) as count, sum(n) as sum_n, max(pad) as max_pad from t group by 1 order by 1) to '%[2]s/grouped.csv'`,
		source, expected))
	digest := func(path string) string {
		sum, err := harness.Within(t, "reading "+path, func() (string, error) {
			file, err := os.Open(path)
			if err != nil {
				return "", err
			}
			defer file.Close()
			hash := sha256.New()
			_, err = io.Copy(hash, file)
			return string(hash.Sum(nil)), err
		})
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	for view, file := range map[string]string{"t/order/key.desc": "sorted.csv", "t/group/key/agg/count,sum.n,max.pad": "grouped.csv"} {
		m := harness.Mount(t, "--memory", strconv.Itoa(memory), "--threads", "2", source)
		if digest(m.Path(view+"/data.csv")) != digest(filepath.Join(expected, file)) {
			t.Errorf("%s differs from DuckDB's result", view)
		}
		// The budget is for data; the rest is the program and garbage not yet collected.
		_, peak := m.Resident()
		t.Logf("%s: peak of %d MiB", view, peak>>20)
		if peak > memory*3/2 && !harness.Race() {
			t.Errorf("%s took %d MiB with --memory %d MiB", view, peak>>20, memory>>20)
		}
	}
}
