package integration

import (
	"flag"
	"strconv"
	"testing"

	"prunefs/integration/harness"
)

var (
	propertySeed  = flag.Int("property.seed", 1, "the first seed of TestRandomViews")
	propertySeeds = flag.Int("property.seeds", 1, "how many seeds TestRandomViews tries")
)

// TestRandomViews requires the same rows with pruning, without it, and in DuckDB.
func TestRandomViews(t *testing.T) {
	harness.NeedPython(t, "duckdb", "pyarrow", "deltalake")
	const viewsPerTable = "70"
	source := t.TempDir()
	pruned := harness.Mount(t, "--refresh=0", source)
	unpruned := harness.Mount(t, "--refresh=0", "--pushdown-filters=none", "--pushdown-partition-info=false", "--threads=3", source)
	for seed := *propertySeed; seed < *propertySeed+*propertySeeds; seed++ {
		t.Log(harness.Python(t, "property/check.py", source, pruned.Dir, unpruned.Dir, strconv.Itoa(seed), viewsPerTable))
	}
}
