package views

import (
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/views/bind"
	"prunefs/views/route"
)

// FuzzPath requires that the tree agrees with itself on any path: what it lists can be
// looked up, and what it refuses has an error file that says why.
func FuzzPath(f *testing.F) {
	for _, seed := range []string{
		"", "orders/where/id.lt.5/or/status.eq.open/limit/3/offset/1/data.csv", "loads/group/id/agg/count/@count",
		"orders/where/ts.gt/from/loads/agg/max.ts/end/explain", "orders/where/id.in/from/loads/where/id.eq/from",
		"sales/year=2024/files/**/by/region/region.eq.east/hive", "sales/year%3D2024/meta/files/error", "sales/hive/year=2024",
		"events/version/1/meta/adds/select/error", "events/asof/2100-01-01/parts", "loads/end/from/end/or/error",
		"first/offset/1/with/filename/rowgroup/2/data.parquet", "loads/where/id='1'/select/error/count", "loads/by/nothing/count",
	} {
		f.Add(seed)
	}
	tree := openSamples(f)
	f.Fuzz(func(t *testing.T, text string) { checkPath(t, tree, route.Split(text)) })
}

// TestRandomPaths is FuzzPath on whole words, which mutating bytes seldom gives.
func TestRandomPaths(t *testing.T) {
	tables := strings.Fields("loads sales events first sales/year=2024 sales/year%3D2025/region=east/part-0")
	pieces := slices.Concat(tables, slices.Sorted(maps.Keys(bind.New(nil).Shapes())), strings.Fields(`
		help as as/x.csv summary data.txt join/id/from per/id sample/2 tz/America tz/UTC csv/r
		from end end parts hive error @error count data.csv data.parquet snapshot explain analyze 1 id nothing
		where/id.lt.3 where/id.in/from where/id.eq/from or/id.gt/from where/year=2024 or/id=1 select/id select/year limit/1 offset/1
		group/year agg/count agg/max.id order/1 with/filename files/** version/1 meta/files meta/adds by/year year.eq.2024 day=2026-03-01`))
	tree, random := openSamples(t), rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		path := tables[random.IntN(len(tables))]
		for range random.IntN(8) {
			if strings.HasSuffix(path, "from") && random.IntN(8) > 0 {
				path += "/" + tables[random.IntN(len(tables))]
			}
			path += "/" + pieces[random.IntN(len(pieces))]
		}
		checkPath(t, tree, route.Split(path))
	}
}

func openSamples(t testing.TB) *Tree {
	config := Config{Tables: map[string][]string{}, Views: map[string]string{"first": "loads/limit/2"}, Options: Options{Options: table.Options{Pin: true}}}
	for _, name := range []string{"orders.parquet", "loads.parquet", "sales", "events"} {
		config.Tables[strings.TrimSuffix(name, ".parquet")] = []string{filepath.Join(lake, name)}
	}
	return mustOpen(t, config)
}

// checkPath follows a path a segment at a time, as the kernel does.
func checkPath(t *testing.T, tree *Tree, path []string) {
	for end := range len(path) + 1 {
		entry, err := tree.Lookup(t.Context(), path[:end])
		switch {
		case errors.Is(err, ErrArgument):
			checkExplained(t, tree, path[:end-1])
		case errors.Is(err, ErrNotFound) || errors.Is(err, store.ErrChanged):
		case err != nil:
			t.Fatalf("%q: %v", path[:end], err)
		case entry.Dir:
			checkListing(t, tree, path[:end])
			continue
		case tree.Spool().WriteTo(t.Context(), entry.File, io.Discard, func(_, _ int64) {}) != nil:
			checkExplained(t, tree, path[:end-1])
		}
		return
	}
}

func checkExplained(t *testing.T, tree *Tree, directory []string) {
	message, err := read(t.Context(), tree, append(slices.Clip(directory), "@error"))
	if errors.Is(err, ErrNotFound) { // a dataset has no steps, and so no @
		message, err = read(t.Context(), tree, append(slices.Clip(directory), "error"))
	}
	if err != nil || len(message) < 2 || strings.Contains(message, "internal error") {
		t.Fatalf("%q: the error file gives %q, %v", directory, message, err)
	}
}

func checkListing(t *testing.T, tree *Tree, directory []string) {
	listing, err := tree.List(t.Context(), directory)
	if err != nil && !errors.Is(err, ErrNotFound) {
		t.Fatalf("%q: %v", directory, err)
	}
	for _, listed := range listing[:min(len(listing), 30)] {
		entry, err := tree.Lookup(t.Context(), append(slices.Clip(directory), listed.Name))
		if err != nil || entry.Dir != listed.Dir {
			t.Fatalf("%q lists %+v, which is %+v, %v", directory, listed, entry, err)
		}
	}
}
