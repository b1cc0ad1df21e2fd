package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

const awkwardScript = "outputs/awkward.py"

// awkwardColumns are those of the table that awkwardScript makes, with their SQL types.
var awkwardColumns = []struct{ name, postgres, sqlite string }{
	{"words", "text", "text"}, {"small", "int", "integer"}, {"id", "bigint", "integer"},
	{"price", "numeric", "real"}, {"ratio", "float8", "real"}, {"flag", "bool", "integer"},
	{"day", "date", "text"}, {"instant", "timestamptz", "text"}, {"blob", "bytea", "text"}, {"tags", "jsonb", "text"},
}

// TestProgramsLoadEveryValueAndNull follows the recipes of docs/outputs.md with the real
// programs. It also loads single columns, where a null can look like a blank line.
func TestProgramsLoadEveryValueAndNull(t *testing.T) {
	harness.NeedPython(t, "pyarrow")
	lake := t.TempDir()
	harness.Python(t, awkwardScript, "make", lake+"/awkward.parquet")
	m := harness.Mount(t, lake)
	var all []string
	for _, column := range awkwardColumns {
		all = append(all, column.name)
	}
	eachView := func(t *testing.T, program string, load func(view string, columns []string) (loaded string)) {
		for _, columns := range [][]string{all, {"words"}, {"small"}} {
			loaded := load(m.Path("awkward/tz/Asia/Kolkata/select/"+strings.Join(columns, ",")), columns)
			harness.Python(t, awkwardScript, append([]string{program, loaded}, columns...)...)
		}
	}
	t.Run("R", func(t *testing.T) { eachView(t, "r", loaderForR(t)) })
	t.Run("PostgreSQL", func(t *testing.T) { eachView(t, "postgres", loaderForPostgres(t)) })
	t.Run("sqlite3", func(t *testing.T) { eachView(t, "sqlite", loaderForSQLite(t)) })

	spreadsheet := m.Path("awkward/as/report.xlsx")
	t.Run("openpyxl", func(t *testing.T) {
		harness.NeedPython(t, "openpyxl")
		harness.Python(t, awkwardScript, append([]string{"openpyxl", spreadsheet}, all...)...)
	})
	t.Run("LibreOffice", func(t *testing.T) {
		harness.Need(t, "soffice")
		dir := t.TempDir()
		// In German, a point in a number would be lost if the cell were read as text.
		harness.Shell(t, dir, `LC_ALL=de_DE.UTF-8 soffice -env:UserInstallation="file://$PWD" --headless --convert-to fods "$1"`, spreadsheet)
		harness.Python(t, awkwardScript, append([]string{"libreoffice", dir + "/report.fods"}, all...)...)
	})
}

// loaderForR uses the function that the manual gives.
func loaderForR(t *testing.T) func(string, []string) string {
	harness.Need(t, "Rscript")
	dir := t.TempDir()
	examplesOf(t, harness.ReadFile(t, filepath.Join(harness.Root(), "docs", "outputs.md")), dir)
	const dump = `source("read_view.R"); rows <- read_view(commandArgs(TRUE))
		for (name in names(rows)) for (value in as.list(rows[[name]])) {
			text <- if (is.character(value)) value else sprintf("%.17g", as.numeric(value))
			missing <- is.na(value) && !identical(value, NaN)
			cat(name, class(value)[1], if (missing) "NA\n" else paste0(paste(charToRaw(text), collapse = ""), "\n"))
		}`
	harness.WriteFile(t, dir+"/dump.R", dump)
	return func(view string, _ []string) string {
		harness.Shell(t, dir, `Rscript dump.R "$1" > loaded`, view)
		return dir + "/loaded"
	}
}

// loaderForPostgres starts a server that listens only on a socket in its own folder.
func loaderForPostgres(t *testing.T) func(string, []string) string {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if found == nil {
		harness.Missing(t, "PostgreSQL is not installed")
	}
	dir, err := os.MkdirTemp("", "postgres") // the server's user could not enter t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	prelude := "PATH=" + filepath.Dir(found[0]) + ":$PATH; export PGHOST=$PWD PGDATA=$PWD/data PGUSER=postgres PGPORT=5432 PGTZ=UTC\n"
	asServer := ""
	if os.Getuid() == 0 { // which the server refuses to be
		harness.Output(t, "chown", "nobody", dir)
		asServer = "setpriv --reuid nobody --regid nogroup --clear-groups "
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	harness.Shell(t, dir, prelude+asServer+"initdb --no-sync --no-locale -E UTF8 -U postgres -A trust")
	server := harness.Background(t, "bash", "-c", prelude+"exec "+asServer+`postgres -h '' -k "$PWD"`)
	server.Dir = dir
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	})
	harness.Shell(t, dir, prelude+"until pg_isready; do sleep 0.1; done")
	return func(view string, columns []string) string {
		harness.Shell(t, dir, prelude+`psql -XqAt -v ON_ERROR_STOP=1 -c "create temporary table loaded ($2)" \
			-c "\copy loaded from '$1/csv/postgres/data.csv' (format csv, header)" -c 'select json_agg(loaded) from loaded' > loaded`,
			view, eachColumn(columns, func(i int) string { return awkwardColumns[i].name + " " + awkwardColumns[i].postgres }))
		return dir + "/loaded"
	}
}

func loaderForSQLite(t *testing.T) func(string, []string) string {
	harness.Need(t, "sqlite3")
	return func(view string, columns []string) string {
		database := t.TempDir() + "/loaded.db"
		declared := eachColumn(columns, func(i int) string { return awkwardColumns[i].name + " " + awkwardColumns[i].sqlite })
		nulls := eachColumn(columns, func(i int) string { return awkwardColumns[i].name + " = nullif(" + awkwardColumns[i].name + `, '\N')` })
		harness.Output(t, "sqlite3", database, "create table loaded ("+declared+")",
			".import --csv --skip 1 "+view+"/csv/sqlite/data.csv loaded", "update loaded set "+nulls)
		return database
	}
}

// eachColumn spells an SQL list, with an item for each of the named awkwardColumns.
func eachColumn(names []string, item func(i int) string) string {
	var items []string
	for i, column := range awkwardColumns {
		if slices.Contains(names, column.name) {
			items = append(items, item(i))
		}
	}
	return strings.Join(items, ", ")
}
