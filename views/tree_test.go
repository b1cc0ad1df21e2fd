package views

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"prunefs/delta"
	"prunefs/scan/store"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
	"prunefs/scan/table/folder"
	"prunefs/views/route"
)

const lake = "../testdata/lake"

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func open(t testing.TB, config Config) (*Tree, error) {
	config.Threads, config.Memory, config.CacheDir = cmp.Or(config.Threads, 2), cmp.Or(config.Memory, 256<<20), t.TempDir()
	config.Registry = Registry{
		Drivers:  []func(*store.Registry) store.Driver{local.NewDriver},
		Formats:  []func(*table.Lake) table.Format{delta.New},
		Catalogs: []func(*table.Lake) table.Catalog{folder.New},
	}
	tree, err := Open(context.Background(), config)
	if err == nil {
		t.Cleanup(tree.Close)
	}
	return tree, err
}

func mustOpen(t testing.TB, config Config) *Tree {
	t.Helper()
	tree, err := open(t, config)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func read(ctx context.Context, tree *Tree, path []string) (string, error) {
	entry, err := tree.Lookup(ctx, path)
	if err != nil {
		return "", err
	}
	var content strings.Builder
	err = tree.Spool().WriteTo(ctx, entry.File, &content, func(_, _ int64) {})
	return content.String(), err
}

func mustRead(t *testing.T, tree *Tree, path string) string {
	t.Helper()
	content, err := read(t.Context(), tree, route.Split(path))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return strings.TrimSpace(content)
}

// cost returns what looking up a path takes from the sources.
func cost(t *testing.T, tree *Tree, path string) (requests, bytes int64) {
	t.Helper()
	var meter store.Meter
	if _, err := tree.Lookup(store.WithMeter(t.Context(), &meter), route.Split(path)); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return meter.Requests.Load(), meter.Bytes.Load()
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(lake, from))
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestStepsCostNothing(t *testing.T) {
	tree := mustOpen(t, Config{Source: lake}) // with a refresh of 0
	for _, table := range []string{"flights", "sales", "events"} {
		if requests, _ := cost(t, tree, table); requests == 0 {
			t.Errorf("the real entry %s was not checked", table)
		}
		cost(t, tree, table+"/where") // learns what kind of table it is
		for _, steps := range []string{"where/x.in/from/orders/select/id/end", "select/nothing/limit", "by/year", "meta/schema", "parts"} {
			if requests, _ := cost(t, tree, table+"/"+steps); requests != 0 {
				t.Errorf("%s/%s costs %d requests", table, steps, requests)
			}
		}
	}
}

func TestLookupReadsNoRows(t *testing.T) {
	tree := mustOpen(t, Config{Source: lake})
	for _, table := range []string{"flights", "orders"} {
		if _, bytes := cost(t, tree, table+"/schema.csv"); bytes == 0 {
			t.Errorf("the footer of %s was not counted", table)
		}
	}
	const view = "flights/where/flight.in/from/orders/where/price.gt.100/select/id/end/order/dest/"
	for _, file := range []string{"data.csv", "data.parquet", "count", "explain", "analyze"} {
		if _, bytes := cost(t, tree, view+file); bytes != 0 {
			t.Errorf("looking up %s reads %d bytes", file, bytes)
		}
	}
}

func TestPartitionFiltersSpareFooters(t *testing.T) {
	source := t.TempDir()
	copyFile(t, "loads.parquet", filepath.Join(source, "k=1", "a.parquet"))
	copyFile(t, "customers.parquet", filepath.Join(source, "k=2", "a.parquet"))
	copyFile(t, "../make_lake.py", filepath.Join(source, "k=3", "damaged.parquet"))
	tree := mustOpen(t, Config{Source: source})
	for view, want := range map[string]string{
		"where/k.eq.1":                   "6",
		"where/k.eq.1/or/k.eq.2":         "206",
		"where/k < 3 and id > 5":         "196",
		"select/id,k/order/id/where/k=2": "200",
		"where/filename.starts.k%3D1":    "6",
	} {
		if got := mustRead(t, tree, view+"/count"); got != want {
			t.Errorf("%s has %s rows, want %s", view, got, want)
		}
	}
	// Here the filter is not about the folders, so every file is needed.
	for _, view := range []string{"limit/300/where/k.eq.1", "select/id as k/where/k.eq.1", "where/k.eq.1/or/id.eq.1"} {
		if _, err := read(t.Context(), tree, route.Split(view+"/count")); err == nil || !strings.Contains(err.Error(), "damaged.parquet") {
			t.Errorf("%s: got %v, want the damaged file named", view, err)
		}
	}

	if err := os.RemoveAll(filepath.Join(source, "k=3")); err != nil {
		t.Fatal(err)
	}
	for view, want := range map[string]string{"where/k.eq.1/where/name.null": "6", "where/name.ne.x and false": "200"} {
		if got := mustRead(t, tree, view+"/count"); got != want {
			t.Errorf("%s has %s rows, want %s", view, got, want)
		}
	}
}

func TestOverridesAndPins(t *testing.T) {
	source := t.TempDir()
	for _, name := range []string{"live/a.parquet", "held/a.parquet", "attached/a.parquet", "slow/a.parquet"} {
		copyFile(t, "loads.parquet", filepath.Join(source, name))
	}
	tree := mustOpen(t, Config{
		Source: source,
		Tables: map[string][]string{"early": {filepath.Join(source, "attached")}},
		Overrides: map[string]Options{
			"held": {Options: table.Options{Pin: true}}, "early": {Options: table.Options{Pin: true}},
			"slow": {Options: table.Options{Refresh: time.Hour}},
		},
	})
	for _, table := range []string{"live", "held", "slow"} {
		mustRead(t, tree, table+"/count")
	}
	for _, folder := range []string{"live", "held", "attached", "slow"} {
		copyFile(t, "loads.parquet", filepath.Join(source, folder, "b.parquet"))
	}
	for table, want := range map[string]string{"live": "12", "held": "6", "early": "6", "attached": "12", "slow": "6"} {
		if got := mustRead(t, tree, table+"/count"); got != want {
			t.Errorf("%s has %s rows, want %s", table, got, want)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	for want, config := range map[string]Config{
		`did you mean "flights"`:   {Source: lake, Overrides: map[string]Options{"flihgts": {}}},
		"only a table or a folder": {Source: lake, Overrides: map[string]Options{"flights/limit/1": {}}},
		`did you mean "dep_delay"`: {Source: lake, Views: map[string]string{"late": "flights/where/dep_dealy.gt.60"}},
		"not the directory":        {Source: lake, Views: map[string]string{"late": "flights/data.csv"}},
		"name itself":              {Source: lake, Views: map[string]string{"a": "b/limit/1", "b": "a/limit/1"}},
		"three slashes":            {Source: "file://data/lake"},
		"table t: ":                {Tables: map[string][]string{"t": {lake + "/flights.parquet", lake + "/absent.parquet"}}},
	} {
		if _, err := open(t, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestFailuresAreBounded(t *testing.T) {
	var f failures
	for i := range 3 * maxFailures {
		f.record([]string{strings.Repeat("d", i+1)}, "", "", errors.New(strings.Repeat("é", maxMessageBytes)))
	}
	message, ok := f.standing([]string{strings.Repeat("d", 3*maxFailures)})
	if len(f.recent) != maxFailures || !ok || len(message) > maxMessageBytes+len("…") {
		t.Errorf("%d failures are kept, the latest (%v) with %d bytes", len(f.recent), ok, len(message))
	}
}
