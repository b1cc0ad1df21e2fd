package integration

import (
	"testing"

	"prunefs/integration/harness"
)

// TestExpressionsMeanWhatTheyDoInDuckDB compares the types, values and failures of
// expressions, and the rows of the paths that `prunefs path` makes of statements.
func TestExpressionsMeanWhatTheyDoInDuckDB(t *testing.T) {
	harness.NeedPython(t, "duckdb")
	harness.NeedFUSE(t)
	source := t.TempDir()
	harness.Python(t, "expressions/compare.py", "write", source)
	mount := harness.Mount(t, source)
	for _, check := range []string{"expressions", "statements"} {
		t.Run(check, func(t *testing.T) {
			if differences := harness.Python(t, "expressions/compare.py", check, mount.Dir); differences != "" {
				t.Error(differences)
			}
		})
	}
}
