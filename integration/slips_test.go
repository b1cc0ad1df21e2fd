package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

// expectError checks that a view fails, and that its error file holds some words.
func expectError(t *testing.T, m *harness.Mounted, view, words string) {
	t.Helper()
	if rows, err := m.TryRead(view + "/data.csv"); err == nil {
		t.Errorf("%s gives %q, want an error", view, rows)
	} else if message := m.Read(view + "/error"); !strings.Contains(message, words) {
		t.Errorf("%s fails with %q, want %q in it", view, message, words)
	}
}

func TestSlipsAreErrorsAndNotOtherRows(t *testing.T) {
	dir := t.TempDir()
	harness.DuckDB(t, fmt.Sprintf(`copy (select n as "2024", 'c' || n as name, format('{:02d}', n) as month, n %% 2 = 0 as even,
		timestamp '2026-01-01' + to_hours(n) as ts from range(1, 13) t(n)) to '%s/t' (format parquet, partition_by (month, even, ts))`, dir))
	m := harness.Mount(t, dir+"/t")
	for predicate, want := range map[string]string{
		"month.gt.02": "10", "month.ge.10": "3", "month.in.01,12": "2", "month.eq.13": "0", "month.gt.'2'": "0",
		"month.starts.1": "3", "cast(month as bigint).gt.2": "10", "even.eq.true": "6", "ts.ge.2026-01-01": "12",
		"ts.lt.2026-01-01 03:00:00": "2", `"2024">7`: "5", `name.eq.'"c1"'`: "0", "name.in.c1,c2,www.in.gov": "2",
	} {
		if got := m.Read("where/" + predicate + "/count"); got != want+"\n" {
			t.Errorf("%s keeps %q rows, want %s", predicate, got, want)
		}
	}
	for predicate, hint := range map[string]string{
		"month.gt.2": "cast(month as bigint).gt.2", "month=2": `"02"`, "month.notin.1,12": `"01"`, "month.between.1,3": "month is text",
		"even.eq.True": "boolean", "ts.eq.2026-01-01T01:00:00": "2026-01-01 01:00:00", "2024>7": "2024.gt.",
		`name.eq."c1"`: "write 'c1'", "name.eq.‘c1’": "write 'c1'", "name.in.[c1,c2]": "name.in.c1,c2",
		"name.in.c1,c2,2024.gt.1": "where/name.in.c1,c2/where/2024.gt.1",
	} {
		expectError(t, m, "where/"+predicate, hint)
	}
	expectError(t, m, "select/month as m/where/m.lt.9", "m is text")
	harness.Shell(t, dir, "mkdir n; cp -r t/month=09 n/k=9; cp -r t/month=10 n/k=10; cp -r t/month=11 n/k=NULL")
	expectError(t, harness.Mount(t, dir+"/n"), "where/k.gt.9", `"10"`)
}

func TestEverythingBelowABadArgumentListsOnlyError(t *testing.T) {
	m := harness.Mount(t, harness.Lake())
	for _, bad := range []string{"flights/limit/x", "flights/where/nope.in/from", "flights/limit/x/where/year.in/from"} {
		below := []string{"", "/sales", "/sales/select", "/sales/select/year", "/sales/select/year/end", "/flights/meta"}
		if !strings.HasSuffix(bad, "from") {
			below = []string{"", "/select", "/select/year", "/parts", "/hive", "/hive/k=1", "/by/year", "/by/year/year.null", "/meta"}
		}
		for _, rest := range below {
			if names := m.List(bad + rest); !slices.Equal(names, []string{"error"}) || m.Read(bad+rest+"/error") == "" {
				t.Errorf("%s%s lists %q", bad, rest, names)
			}
		}
	}
	const manyRows = "flights/where/year.gt/from/sales/select/year/end"
	expectError(t, m, manyRows, "one row")
	if names := m.List(manyRows); !slices.Equal(names, []string{"error"}) {
		t.Errorf("%s lists %q", manyRows, names)
	}
	for dir, want := range map[string]string{"": "sales", "/flights": "select", "/sales/select/year": "end"} {
		if names := m.List("flights/where/year.in/from" + dir); !slices.Contains(names, want) {
			t.Errorf("from%s lists %q, without %s", dir, names, want)
		}
	}
}
