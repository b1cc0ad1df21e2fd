package integration

import (
	"strconv"
	"testing"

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
