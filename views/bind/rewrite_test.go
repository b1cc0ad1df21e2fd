package bind

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/logical"
	"prunefs/scan/store"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
	"prunefs/scan/table/folder"
	"prunefs/scan/vector"
	"prunefs/views/route"
)

var update = flag.Bool("update", false, "rewrite testdata/plans.txt")

// sampleLake binds paths over the sample lake, with the rewrites or without.
type sampleLake struct {
	*Binder
	root *route.Root
}

func openSampleLake(t *testing.T, rewrites bool) sampleLake {
	lake := &table.Lake{
		Env:    &scan.Env{Budget: budget.New(2, 256<<20), Cache: metacache.New(32 << 20), SpillDir: t.TempDir()},
		Stores: store.NewRegistry(store.Config{}, local.NewDriver),
	}
	options := route.Options{Options: table.Options{Refresh: time.Hour}}
	entry, err := folder.New(lake).Connect(t.Context(), []string{"../../testdata/lake"}, options.Options)
	if err != nil {
		t.Fatal(err)
	}
	binder := New(lake)
	binder.rewrites = rewrites
	return sampleLake{binder, &route.Root{
		Source: route.Node{Entry: entry, Options: options}, Steps: binder.Shapes(), IsFile: func(string) bool { return false },
	}}
}

func (l sampleLake) relation(t *testing.T, path string) (*Relation, error) {
	r, err := l.root.Walk(t.Context(), route.Split(path), route.Fresh)
	if err != nil {
		return nil, err
	}
	q, err := l.Plan(t.Context(), r)
	if err != nil {
		return nil, err
	}
	return q.Rows(t.Context())
}

// TestPlans shows, for each path in testdata/plans.txt, the plan as written and as rewritten.
func TestPlans(t *testing.T) {
	const file = "testdata/plans.txt"
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	before, after := openSampleLake(t, false), openSampleLake(t, true)
	var cases []string
	for want := range strings.SplitSeq(strings.TrimSpace(string(content)), "\n\n") {
		lines := strings.Split(want, "\n")[:2] // a comment and a path
		for i, lake := range []sampleLake{before, after} {
			relation, err := lake.relation(t, lines[1])
			if err != nil {
				t.Fatalf("%s: %v", lines[1], err)
			}
			lines = slices.Concat(lines, []string{"-- as written", "-- rewritten"}[i:i+1], logical.Lines(relation.Logical))
		}
		got := strings.Join(lines, "\n")
		if got != want && !*update {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		cases = append(cases, got)
	}
	if *update {
		if err := os.WriteFile(file, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// rows returns the header and the rows of a path.
func (l sampleLake) rows(t *testing.T, path string) ([]string, error) {
	relation, err := l.relation(t, path)
	if err != nil {
		return nil, err
	}
	var header string
	for _, field := range relation.Plan.Fields() {
		header += fmt.Sprint(field.Name, " ", field.Type, ",")
	}
	rows, run := []string{header}, scan.NewRun(l.lake.Env)
	defer run.Close()
	add := func(batch *vector.Batch) error { //nolint:unparam // Produce asks for this signature
		for row := range batch.Rows {
			var values []vector.Value
			for _, column := range batch.Columns {
				values = append(values, column.Value(row))
			}
			rows = append(rows, fmt.Sprint(values))
		}
		return nil
	}
	for part, err := range relation.Plan.Parts(t.Context(), run, scan.Slices) {
		if err == nil {
			err = part.Produce(t.Context(), add)
		}
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// TestRewritesKeepTheRows grows random paths, a step at a time for as long as they still run.
// Steps reuse and shadow a few names, and some fail on rows that earlier steps have dropped.
func TestRewritesKeepTheRows(t *testing.T) {
	pieces := []string{
		"where/year.eq.2025", "where/year.lt.2026/or/units.gt.45", "where/region.eq.east", "where/units.lt.3", "where/units.ne.7",
		"where/year=2024 and units>20", "where/count.gt.2", "where/name.null", "where/vip.eq.true", "where/amount.lt.90", "where/product.starts.g",
		"where/CAST(units*60 AS TINYINT)>70", "where/CAST(year-1897 AS TINYINT)>0", "where/units.in/from/loads/select/id/end", "where/filename.contains.west",
		"select/units,year,region", "select/year as units,units as year", "select/product,units,amount,year+1 as year", "drop/amount", "drop/year",
		"with/units*2 as count", "with/units+2000 as year", "with/product as region", "with/CAST(units*60 AS TINYINT) as count",
		"order/units.desc", "order/region,amount", "order/count", "limit/700", "limit/5", "offset/1200", "limit/40/offset/3", "sample/200", "sample/0.3,2",
		"group/year,units/agg/count", "group/region,year/agg/max.units as units", "group/units%3 as year/agg/count", "agg/count,min.year as year", "group/units",
		"group/units,units%3 as year,units-1 as count", "group/units%3 as year,units/agg/count", "group/year,region,upper(region) as name/agg/count",
		"group/units,(units-7)*-1.5::DOUBLE as amount", "group/units,CAST(units*60 AS TINYINT) as count", "group/1 as year,2 as units/agg/count",
		"per/year/limit/30", "per/units,region/limit/1/offset/1", "per/units%5/limit/4",
		"join/units.eq.id/from/customers/select/id,name,vip/end", "leftjoin/units.eq.id/from/customers/where/vip.eq.true/select/id,name,vip/end",
		"join/year/from/sales/group/year/agg/count/where/year.gt.2024/end", "join/units.eq.id/from/customers/select/id,tags/end/unnest/tags",
	}
	before, after := openSampleLake(t, false), openSampleLake(t, true)
	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	for range 80 {
		path := "sales"
		for range 8 {
			longer := path + "/" + pieces[random.IntN(len(pieces))]
			want, err := before.rows(t, longer)
			if err != nil {
				continue
			}
			got, err := after.rows(t, longer)
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s: %d rows and the error %v, but with no rewrite %d rows", longer, len(got)-1, err, len(want)-1)
			}
			path, compared = longer, compared+1
		}
	}
	if compared < 300 {
		t.Errorf("only %d paths ran", compared)
	}
}
