package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const threeYears = "where/year.between.2018,2020/data.csv"

func lakeSuite() suite {
	const narrow = "select carrier, dep_delay from %s where dep_delay > 60"
	again := query{title: "The same again, from the cache", tables: paths("flights.parquet"), sql: fmt.Sprintf(narrow, "flights"), cached: true}
	return suite{"lake", "filters on a table of flights, Delta tables and S3", []workload{
		{"narrow", onBothFiles("2 columns of 6% of the rows, CSV", narrow, "csv")},
		{"cached", again.run},
		{"rare", onBothFiles("All columns of rare values, CSV", "select * from %s where carrier = 'HA' and origin = 'NLZ'", "csv")},
		{"years", onBothFiles("All columns of three years, CSV", "select * from %s where year between 2018 and 2020", "csv")},
		{"late", onBothFiles("All columns of 6% of the rows, Parquet", "select * from %s where dep_delay > 60", "parquet")},
		{"five", onBothFiles("5 columns, Parquet", "select flight_date, carrier, origin, dep_delay, fare from %s", "parquet")},
		{"first-line", firstLine},
		{"delta-lookup", deltaLookup},
		{"s3-delta-lookup", remoteDeltaLookup},
		{"s3-year", remoteYear},
		{"cloud-year", cloudYear},
		{"s3-many-views", manyRemoteViews},
		{"tpch-q1", pricingSummary},
		{"sorts", sorts},
		{"tenfold", tenfold},
		{"long-log", longLog},
		{"duckdb-join", join},
		{"start", start},
	}}
}

// onBothFiles runs SQL, which has %s for its table, on each of the two files of flights.
func onBothFiles(title, sql, format string) func(*bench) {
	return func(b *bench) {
		for _, f := range []struct{ table, remark string }{{"flights", ""}, {"flights_zstd", " (pyarrow, zstd)"}} {
			query{title: title + f.remark, tables: paths(f.table + ".parquet"), sql: fmt.Sprintf(sql, f.table), format: format}.run(b)
		}
	}
}

func sorts(b *bench) {
	b.onFlights("Top 10 by one column, CSV", "top", "order/dep_delay.desc/limit/10/data.csv")
	b.onFlights("Sort of 3 columns, Parquet", "sort", "select/flight_date,carrier,dep_delay/order/dep_delay/data.parquet")
}

func paths(path string) []string { return []string{path} }

func (b *bench) onFlights(title, query, view string) {
	t := task{Query: query, Source: b.table("flights.parquet"), Format: filepath.Ext(view)[1:]}
	b.racePeers(title, reading{paths: paths("flights/" + view)}, t, duckDB, polars)
}

func (b *bench) expect(what string, got, want any) {
	if got != want {
		b.fail(fmt.Errorf("%s: got %.200v, want %.200v", what, fmt.Sprint(got), fmt.Sprint(want)))
	}
}

func firstLine(b *bench) {
	b.table("flights.parquet")
	all := reading{name: "the whole file", paths: paths("flights/data.csv")}
	first := reading{paths: all.paths, firstLine: true}
	b.expect("the columns in the first line", strings.Count(b.text(first), ",")+1, 30)
	var read tally
	o := b.inTurns(b.timed(first), b.tallied(all, &read))
	b.expect("the rows in the file", fmt.Sprintln(read.lines-1), b.text(reading{paths: paths("flights/count")}))
	b.cost("First line of all rows as CSV", o[0].Wall/o[1].Wall, o[0], o[1])
}

const lookupView = "ids/where/id.lt.100/"

var filesLine = regexp.MustCompile(`(?m)^files: \d+/\d+$`)

func deltaLookup(b *bench) {
	t := task{Query: "lookup", Source: b.table("ids"), Format: "csv"}
	files := filesLine.FindString(b.text(reading{paths: paths(lookupView + "explain")}))
	b.add(row{title: "Delta lookup", result: files})
	r := reading{paths: paths(lookupView + "data.csv")}
	b.racePeers("Delta lookup, cold", r, t, duckDB, polars, deltalake)
	t.Loaded, r.before = true, paths("ids/count")
	b.racePeers("Delta lookup, snapshot loaded", r, t, duckDB, polars, deltalake)
}

func remoteDeltaLookup(b *bench) {
	t := task{Query: "lookup", Source: b.remoteTable("ids"), Format: "csv"}
	ours := b.ours(t.Query, reading{source: remoteRoot, paths: paths(lookupView + "data.csv")})
	o := b.withPeers([]contender{ours}, t, deltalake, duckDB)
	b.race("Delta lookup on S3, cold", o[0], o[1])
	b.compare("Delta lookup on S3, against a glob", o[0], o[2])
}

func manyRemoteViews(b *bench) {
	const views, idsRows = 100, 100_000_000
	b.remoteTable("ids")
	r, want := reading{source: remoteRoot}, ""
	for i := range views {
		id := int(float64(i) * math.Floor(0.9*idsRows*b.scale/views))
		r.paths = append(r.paths, fmt.Sprintf("ids/where/id.eq.%d/data.csv", id))
		want += fmt.Sprintf("id,value\n%d,val-%[1]d\n", id)
	}
	with := func(name string, flags ...string) contender {
		r := r
		r.flags = flags
		return contender{outcome{name: name, answer: want}, func() sample {
			var got strings.Builder
			s := b.once(r, &got)
			b.expect("the rows", got.String(), want)
			return s
		}}
	}
	o := b.inTurns(with("prunefs"), with("`--refresh 0`", "--refresh", "0"), with("`--pin-snapshot`", "--pin-snapshot"))
	usual, always, pinned := o[0], o[1], o[2]
	b.compare("100 Delta views on S3, against no cache", usual, always)
	b.cost("Their time, against a pinned snapshot", usual.Wall/pinned.Wall, usual, pinned)
}

const q1 = "/where/l_shipdate.le.1998-09-02/group/l_returnflag,l_linestatus/agg/" +
	"sum(l_quantity) as sum_qty,sum(l_extendedprice) as sum_base_price," +
	"sum(l_extendedprice*(1-l_discount)) as sum_disc_price," +
	"sum(l_extendedprice*(1-l_discount)*(1+l_tax)) as sum_charge," +
	"avg(l_quantity) as avg_qty,avg(l_extendedprice) as avg_price,avg(l_discount) as avg_disc," +
	"count(*) as count_order/data.csv"

func pricingSummary(b *bench) {
	engines := []string{duckDB, polars, deltalake}
	for _, factor := range []int{1, 10} {
		name, title := fmt.Sprint("lineitem_", factor), fmt.Sprint("TPC-H Q1, scale factor ", factor)
		t := task{Query: "q1", Source: b.table(name), Format: "csv"}
		r := reading{paths: paths(name + q1)}
		ours := b.ours(t.Query, r)
		r.name, r.flags = "our hash plan", []string{"--pushdown-partition-info=false"}
		o := b.withPeers([]contender{ours, b.ours(t.Query, r)}, t, engines...)
		peers := o[2:]
		b.race(title, o[0], peers...)
		engines = slices.DeleteFunc(engines, func(engine string) bool { // too far behind to wait for on a larger table
			return peers[slices.IndexFunc(peers, func(o outcome) bool { return o.name == engine })].Wall > 3*fastest(peers).Wall
		})
		b.compare(title+", against hashing", o[0], o[1])
	}
	b.compare("Its aggregation alone, 1M rows in memory",
		b.inProcess("prunefs", "PricingSummary/partitioned"), b.inProcess("our hash plan", "PricingSummary/hash"))
}

func tenfold(b *bench) {
	b.table("flights_tenfold")
	one := reading{name: "the rows once", paths: paths("flights/" + threeYears)}
	ten := reading{paths: paths("flights_tenfold/" + threeYears)}
	header := len(b.text(reading{paths: one.paths, firstLine: true}))
	var small, large tally
	o := b.inTurns(b.tallied(ten, &large), b.tallied(one, &small))
	b.expect("bytes and lines", large, tally{header + 10*(small.bytes-header), 1 + 10*(small.lines-1)})
	ours, base := o[0], o[1]
	b.cost("Ten times the rows of three years: time", ours.Wall/base.Wall, ours, base)
	b.cost("Ten times the rows of three years: memory", ours.Peak/base.Peak, ours, base)
}

func longLog(b *bench) {
	const memory = 1 << 30
	table := filepath.Clean(b.longLog)
	if b.longLog == "" {
		table = b.table("long_log")
	}
	r := reading{
		source: filepath.Dir(table),
		flags:  []string{"--memory", fmt.Sprint(memory>>20, "MiB")},
		paths:  paths(filepath.Base(table) + "/where/partition_col.eq.none/explain"),
	}
	ours := b.timed(r)
	ours.answer, _, _ = strings.Cut(filesLine.FindString(b.text(r)), "/") // the files that are kept
	o := b.withPeers([]contender{ours}, task{Query: "files", Source: table, Format: "txt"}, deltalake)
	b.race("First explain on a log of 300,000 files", o[0], o[1])
	b.cost("Its memory", o[0].Peak/memory, o[0], outcome{name: "`--memory`", sample: sample{Peak: memory}})
}

func join(b *bench) {
	for _, name := range []string{"flights", "airports", "carriers"} {
		b.table(name + ".parquet")
	}
	// Each run is a fresh process, since a second would find a mount's views cached.
	var direct, mounted reply
	t := task{Query: "join", Source: b.data, Format: "csv"}
	onFiles := func() sample {
		direct = b.ask(duckDB, t)
		return direct.Sample
	}
	onViews := func() (s sample) {
		b.withMount(b.data, nil, func(m mount) error {
			t := t
			t.Mount = m.dir
			daemon, err := m.measure(func() error {
				mounted = b.ask(duckDB, t)
				return nil
			})
			s = mounted.Sample
			s.CPU, s.Peak = s.CPU+daemon.CPU, s.Peak+daemon.Peak
			return err
		})
		return s
	}
	o := b.inTurns(contender{outcome{name: "through prunefs"}, onViews}, contender{outcome{name: "the raw files"}, onFiles}, b.throughBindfs(t))
	ours, raw := o[0], o[1]
	ours.answer, raw.answer = mounted.Answer, direct.Answer
	b.compare("DuckDB joining three views", ours, raw)
	if passedOn := o[2]; !passedOn.unavailable {
		b.add(row{title: "The raw files through a plain FUSE pass-through", ours: passedOn, theirs: raw, result: times(raw.Wall / passedOn.Wall)})
	}
	same := mounted.Plan == direct.Plan
	b.add(row{title: "Its join order", result: map[bool]string{true: "the same", false: "different"}[same]})
}

// start measures the program's size, and a whole run of it on a table of a few rows.
func start(b *bench) {
	table := b.table("carriers.parquet")
	o := b.inTurns(contender{outcome{name: "prunefs"}, func() sample {
		began := time.Now()
		b.expect("the rows", b.output(b.binary, "cat", table, "count"), "15")
		return sample{Wall: time.Since(began).Seconds()}
	}})
	b.add(row{title: "`prunefs cat` of a small table, from start to end", ours: o[0]})
	if info, err := os.Stat(b.binary); !b.fail(err) {
		b.add(row{title: "The size of the program", ours: outcome{sample: sample{Bytes: float64(info.Size())}}})
	}
}
