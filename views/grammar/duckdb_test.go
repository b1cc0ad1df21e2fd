package grammar

import (
	"os"
	"strings"
	"testing"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// The values were recorded by testdata/duckdb/record.py, so this needs no DuckDB.
func TestConstantsHaveDuckDBsValues(t *testing.T) {
	recorded, err := os.ReadFile("testdata/duckdb/values.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(recorded)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 3)
		zone, err := ZoneNamed(fields[0])
		if err != nil {
			t.Fatal(err)
		}
		var v *vector.Vector
		outputs, err := Scope{Zone: zone}.Select(escapeSQL("cast(" + fields[1] + " as text) as v"))
		if err == nil {
			v, err = expr.NewEvaluator(outputs.Exprs[0]).Eval(&vector.Batch{Rows: 1})
		}
		got := "ERROR"
		if err == nil && v.IsNull(0) {
			got = "NULL"
		} else if err == nil {
			got = v.Value(0).Text
		}
		if got != fields[2] {
			t.Errorf("in %s, %s is %q (%v), want %q", zone, fields[1], got, err, fields[2])
		}
	}
}
