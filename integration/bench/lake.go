package main

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const threeYears = "where/year.between.2018,2020/data.csv"

func lakeSuite() suite {
	onBothFiles := func(title, query, view string) func(*bench) {
		return func(b *bench) { b.onBothFiles(title, query, view) }
	}
	return suite{"lake", "filters on a table of flights, Delta tables and S3", []workload{
		{"narrow", narrow},
		{"rare", onBothFiles("All columns of rare values, CSV", "rare", "where/carrier.eq.HA/where/origin.eq.NLZ/data.csv")},
		{"years", onBothFiles("All columns of three years, CSV", "years", threeYears)},
		{"late", onBothFiles("All columns of 6% of the rows, Parquet", "late", "where/dep_delay.gt.60/data.parquet")},
		{"five", onBothFiles("5 columns, Parquet", "five", "select/flight_date,carrier,origin,dep_delay,fare/data.parquet")},
		{"first-line", firstLine},
		{"delta-lookup", deltaLookup},
		{"s3-delta-lookup", remoteDeltaLookup},
		{"s3-year", remoteYear},
		{"s3-many-views", manyRemoteViews},
		{"tpch-q1", pricingSummary},
		{"sorts", sorts},
		{"tenfold", tenfold},
		{"long-log", longLog},
		{"duckdb-join", join},
	}}
}

func narrow(b *bench) {
	const view = "where/dep_delay.gt.60/select/carrier,dep_delay/data.csv"
	b.onBothFiles("2 columns of 6% of the rows, CSV", "narrow", view)
	path := paths("flights/" + view)
	t := task{Query: "narrow", Source: b.table("flights.parquet"), Format: "csv"}
	o := b.withPeers([]contender{b.ours(t.Query, reading{before: path, paths: path})}, t, duckDB, polars)
	b.compare("The same again, from the cache", o[0], fastest(o[1:]))
}

func sorts(b *bench) {
	b.onFlights("Top 10 by one column, CSV", "top", "flights", "order/dep_delay.desc/limit/10/data.csv")
	b.onFlights("Sort of 3 columns, Parquet", "sort", "flights", "select/flight_date,carrier,dep_delay/order/dep_delay/data.parquet")
}

func paths(path string) []string { return []string{path} }

func (b *bench) onBothFiles(title, query, view string) {
	b.onFlights(title, query, "flights", view)
	b.onFlights(title+" (pyarrow, zstd)", query, "flights_zstd", view)
}

func (b *bench) onFlights(title, query, table, view string) {
	t := task{Query: query, Source: b.table(table + ".parquet"), Format: filepath.Ext(view)[1:]}
	b.racePeers(title, reading{paths: paths(table + "/" + view)}, t, duckDB, polars)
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
	b.once(all, &read)
	b.expect("the rows in the file", fmt.Sprintln(read.lines-1), b.text(reading{paths: paths("flights/count")}))
	o := b.inTurns(b.timed(first), b.timed(all))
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

func remoteYear(b *bench) {
	t := task{Query: "year", Source: b.remoteTable("flights.parquet"), Format: "csv"}
	ours := b.ours(t.Query, reading{source: remoteRoot, paths: paths("flights/where/year.eq.2020/select/carrier,dep_delay/data.csv")})
	o := b.withPeers([]contender{ours}, t, duckDB, polars)
	b.race("2 columns of one year on S3", o[0], o[1:]...)
	bytes, err := strconv.ParseFloat(b.python("needed_bytes.py", b.table("flights.parquet")), 64)
	b.fail(err)
	needed := outcome{name: "footer and chunks", sample: sample{Bytes: bytes}}
	fetched := outcome{sample: sample{Bytes: o[0].Bytes}}
	b.cost("The bytes fetched for it", fetched.Bytes/needed.Bytes, fetched, needed)
}

func manyRemoteViews(b *bench) {
	const views, idsRows = 100, 100_000_000
	b.remoteTable("ids")
	r, want := reading{source: remoteRoot}, outcome{name: "the table's formula"}
	for i := range views {
		id := int(float64(i) * math.Floor(0.9*idsRows*b.scale/views))
		r.paths = append(r.paths, fmt.Sprintf("ids/where/id.eq.%d/data.csv", id))
		want.answer += fmt.Sprintf("id,value\n%d,val-%[1]d\n", id)
	}
	with := func(name string, flags ...string) contender {
		r.name, r.flags = name, flags
		c := b.timed(r)
		c.answer = b.text(r)
		return c
	}
	o := b.inTurns(with("prunefs"), with("`--refresh 0`", "--refresh", "0"), with("`--pin-snapshot`", "--pin-snapshot"))
	usual, always, pinned := o[0], o[1], o[2]
	b.agree(want, usual, always, pinned)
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
	for _, factor := range []int{1, 10} {
		name, title := fmt.Sprint("lineitem_", factor), fmt.Sprint("TPC-H Q1, scale factor ", factor)
		t := task{Query: "q1", Source: b.table(name), Format: "csv"}
		r := reading{paths: paths(name + q1)}
		ours := b.ours(t.Query, r)
		r.name, r.flags = "our hash plan", []string{"--pushdown-partition-info=false"}
		o := b.withPeers([]contender{ours, b.ours(t.Query, r)}, t, duckDB, polars, deltalake)
		b.race(title, o[0], o[2:]...)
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
	b.once(one, &small)
	b.once(ten, &large)
	b.expect("bytes and lines", large, tally{header + 10*(small.bytes-header), 1 + 10*(small.lines-1)})
	o := b.inTurns(b.timed(ten), b.timed(one))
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
	ours.answer = filesLine.FindString(b.text(r))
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
