package main

import (
	"fmt"
	"slices"
	"strings"
)

// The tables of these suites are made by suite_tables.py, which gives their shapes.

const (
	telemetryFilter = "speed > 70"
	surveyFilter    = "choice_0 = 'agree'"
	basketsFilter   = "channel = 'store'"
	reviewsFilter   = "stars = 1"
	vectorsFilter   = "model = 'small'"
	logsFilter      = "level in ('WARN', 'ERROR')"
)

func exportsSuite() suite {
	return querySuite("exports", "seven kinds of table, whole and filtered, to CSV, JSONL and Parquet", exports())
}

// waitingSuite has the largest exports, which must be kept whole before such a program reads any.
func waitingSuite() suite {
	var queries []query
	for _, q := range exports() {
		if strings.Contains(q.name, "-whole-") {
			q.name, q.waits = q.name+"-waiting", true
			queries = append(queries, q)
		}
	}
	return querySuite("waiting", "the whole exports, for a program that does not stream and reads large blocks", queries)
}

// programsSuite has programs that read small blocks. Each only prints the file, so that the cost of
// reading shows, and so that what it read can be checked.
func programsSuite() suite {
	const printLines = "import sys; sys.stdout.writelines(open(sys.argv[1], newline=''))"
	var queries []query
	for _, table := range []string{"logs", "telemetry"} {
		add := func(name string, program ...string) {
			queries = append(queries, query{
				name: table + "-" + name, tables: []string{table + ".parquet"}, sql: "select * from " + table, program: program,
			})
		}
		add("mawk", "mawk", "1")
		add("sed", "sed", "")
		add("perl", "perl", "-pe", "")
		add("python", "python3", "-c", printLines)
		add("mawk-redirected", "sh", "-c", `exec mawk 1 <"$0"`)
	}
	return querySuite("programs", "awk, sed, Perl and Python on a view, against an export and then the same program", queries)
}

func exports() (queries []query) {
	for _, t := range []struct {
		file, filter string
		nested       bool
	}{
		{"telemetry.parquet", telemetryFilter, false},
		{"vectors.parquet", vectorsFilter, true},
		{"reviews.parquet", reviewsFilter, false},
		{"logs.parquet", logsFilter, false},
		{"baskets.parquet", basketsFilter, true},
		{"survey.parquet", surveyFilter, false},
		{"payments", "amount > 60", false},
	} {
		table := strings.TrimSuffix(t.file, ".parquet")
		add := func(rows, sql string, formats ...string) {
			for _, format := range formats {
				queries = append(queries, query{
					name: table + "-" + rows + "-" + format, tables: []string{t.file}, sql: sql, format: format,
					duckDBOnly: t.nested && format == "csv",
				})
			}
		}
		add("whole", "select * from "+table, "csv", "jsonl")
		add("filtered", "select * from "+table+" where "+t.filter, "csv", "jsonl", "parquet")
	}
	return queries
}

// writersSuite reads tables that make_data.py rewrites.
func writersSuite() suite {
	var queries []query
	addFile := func(file, filter, format string) {
		table := strings.TrimSuffix(file, ".parquet")
		queries = append(queries, query{
			name: table + "-filtered-" + format, tables: []string{file},
			sql: "select * from " + table + " where " + filter, format: format,
		})
	}
	add := func(table, writer, filter, format string) { addFile(table+"_"+writer+".parquet", filter, format) }
	for _, writer := range []string{"duckdb_v2", "polars", "gzip", "brotli", "lz4", "none", "huge_pages", "tiny_groups"} {
		add("logs", writer, logsFilter, "csv")
		add("telemetry", writer, telemetryFilter, "parquet")
	}
	for _, writer := range []string{"duckdb_v2", "polars", "pyarrow"} {
		add("survey", writer, surveyFilter, "csv")
	}
	for _, writer := range []string{"duckdb_v2_zstd", "duckdb_lz4", "lz4", "none"} {
		add("reviews", writer, reviewsFilter, "csv")
	}
	add("baskets", "pyarrow", basketsFilter, "jsonl")
	add("vectors", "pyarrow", vectorsFilter, "jsonl")
	addFile("telemetry_small_files", telemetryFilter, "parquet")
	addFile("survey_small_files", surveyFilter, "parquet")
	return querySuite("writers", "six of the exports, from other writers, codecs, encodings and layouts", queries)
}

func groupsSuite() suite {
	return querySuite("groups", "aggregates by keys of 12 to 300,000 values", on("calls.parquet", []query{
		{name: "few-text-keys", sql: "select plan, count(*) as n, sum(charge) as billed from calls group by plan"},
		{name: "few-integer-keys", sql: "select month, avg(seconds) as mean, min(signal) as weakest, max(signal) as best from calls group by month"},
		{name: "two-keys", sql: "select tower, month, sum(seconds) as busy from calls group by tower, month"},
		{name: "many-text-keys", sql: "select caller, sum(charge) as billed, avg(signal) as mean from calls group by caller"},
		{name: "many-integer-keys", sql: "select device, count(*) as n, sum(seconds) as busy, sum(signal) as total from calls group by device"},
		{name: "sums-combined", sql: "select caller, sum(signal) / sum(seconds) as rate, max(month) - min(month) as months from calls group by caller"},
		{name: "median-and-deviation", sql: "select cell, median(signal) as middle, stddev(signal) as spread from calls group by cell"},
		{name: "correlation", sql: "select plan, month, corr(seconds, signal) as r from calls group by plan, month"},
		{
			name: "best-two-of-each",
			sql:  "select device, signal from calls qualify row_number() over (partition by device order by signal desc) <= 2",
			file: "calls/order/signal.desc/per/device/limit/2/select/device,signal/data.csv",
		},
		{name: "mostly-unique-keys", format: "parquet", sql: "select plan, caller, cell, count(*) as n, sum(charge) as billed from calls group by plan, caller, cell"},
	}))
}

func keysSuite() suite {
	var queries []query
	for _, key := range [][2]string{{"sorted", "basket"}, {"recurring", "till"}, {"long-tail", "article"}, {"mostly-zero", "voucher"}} {
		for _, measures := range [][2]string{{"sum", "count(*) as n, sum(price) as total"}, {"deviation", "stddev(price) as spread"}} {
			queries = append(queries, query{
				name: key[0] + "-" + measures[0], sql: fmt.Sprintf("select %s, %s from sales group by %[1]s", key[1], measures[1]),
			})
		}
	}
	return querySuite("keys", "aggregates by keys that are sorted, recur in turn or are skewed", on("sales.parquet", append(queries,
		query{name: "long-tail-correlation", sql: "select article, corr(price, weight) as r from sales group by article having count(*) > 1"},
		query{
			name: "latest-of-each",
			sql:  "select chain, sold from sales qualify row_number() over (partition by chain order by sold desc) <= 50",
			file: "sales/order/sold.desc/per/chain/limit/50/select/chain,sold/data.csv",
		},
	)))
}

func clicksSuite() suite {
	var sums []string
	for i := range 24 {
		sums = append(sums, fmt.Sprintf("sum(flag_%d) as f%[1]d, sum(millis + %[1]d) as m%[1]d", i))
	}
	return querySuite("clicks", "reports on a web log", on("visits.parquet", []query{
		{name: "filtered-totals", sql: "select count(*) as n, avg(millis) as mean, min(seen) as earliest from visits where advert > 0"},
		{name: "distinct-visitors", sql: "select count(distinct visitor) as n from visits"},
		{name: "distinct-pages", sql: "select count(distinct page) as n from visits"},
		{name: "visitors-by-town", sql: "select town, count(distinct visitor) as n, max(millis) as slowest from visits group by town order by n desc, town limit 10"},
		{name: "visitors-by-phone", sql: "select phone, count(distinct visitor) as n from visits where phone <> '' group by phone order by n desc, phone limit 10"},
		{name: "busiest-visitors", sql: "select visitor, count(*) as n, min(seen) as earliest from visits group by visitor order by n desc, visitor limit 10"},
		{name: "top-searches", sql: "select search, count(*) as n, count(distinct visitor) as people from visits where search <> '' group by search order by n desc, search limit 10"},
		{name: "slowest-pages", sql: "select page, sum(millis) as total from visits group by page order by total desc, page limit 10"},
		{name: "busiest-minutes", sql: "select visitor, date_part('minute', seen) as m, phone, count(*) as n from visits group by visitor, m, phone order by n desc, visitor, m, phone limit 10"},
		{name: "unique-keys", sql: "select id, host, count(*) as n, sum(millis) as total from visits group by id, host order by n desc, id limit 10"},
		{name: "like-count", sql: "select count(*) as n from visits where page like '%session=c4%'"},
		{name: "like-and-group", sql: "select host, min(heading) as sample, count(*) as n from visits where heading like '%Recipes%' and origin not like '%/amp/%' and search <> '' group by host order by n desc, host limit 10"},
		{name: "like-all-columns", sql: "select * from visits where origin like '%session=0ff%' order by millis desc, id limit 10"},
		{name: "text-lengths", duckDBOnly: true, sql: "select host, avg(strlen(page)) as mean, max(strlen(heading)) as longest from visits group by host having count(*) > 2000"},
		{name: "regexp-key", duckDBOnly: true, sql: `select regexp_replace(origin, '^https://([a-z]+)[.].*$', '\1') as site, count(*) as n, min(origin) as sample from visits where origin <> '' group by site order by n desc, site limit 20`},
		{name: "many-sums", sql: "select " + strings.Join(sums, ", ") + " from visits"},
		{name: "top-rows", sql: "select page, seen from visits where advert = 0 order by millis desc, id limit 10"},
		{name: "top-text", sql: "select search from visits where search <> '' order by search limit 10"},
		{name: "one-visitor", sql: "select seen, page from visits where visitor = 4242424242424242"},
		{name: "paged-report", sql: "select heading, case when search = '' then origin else search end as via, count(*) as n from visits where host = 0 and day between '2026-04-05' and '2026-04-18' group by heading, via order by n desc, heading, via limit 10 offset 100"},
	}))
}

func typesSuite() suite {
	const numbers = "select branch, account, amount from ledger"
	ledger := on("ledger.parquet", []query{
		{name: "wide-numbers-csv", sql: numbers},
		{name: "wide-numbers-filtered-parquet", sql: numbers + " where branch < 5", format: "parquet"},
		{name: "wide-extremes", sql: "select branch, min(amount) as least, max(amount) as most, max(account) as last from ledger group by branch"},
		{name: "wide-arithmetic", sql: "select branch, sum(round(amount, 2)) as total, avg(amount::double) as mean from ledger group by branch"},
		{name: "sample-by-hash", sql: "select account, amount from ledger where account % 100 = 0"},
		{name: "small-keys", sql: "select cleared, date_part('hour', booked) as h, count(*) as n from ledger group by cleared, h"},
		{name: "text-to-decimal", sql: "select branch, sum(price_text::decimal(18, 2)) as total from ledger group by branch"},
		{name: "text-to-date", sql: "select booked_text::date as day, count(*) as n from ledger group by day", duckDBOnly: true},
		{name: "first-element", sql: "select branch, sum(lines[1].units) as units from ledger group by branch", duckDBOnly: true},
		{name: "sorted-lists-jsonl", sql: "select branch, booked, lines from ledger order by branch, booked", format: "jsonl"},
	})
	activity := on("activity.parquet", []query{
		{name: "null-structs-jsonl", sql: "select * from activity", format: "jsonl"},
		{name: "null-structs-filtered-parquet", sql: "select * from activity where kind < 2", format: "parquet"},
	})
	features := on("features.parquet", []query{
		{name: "booleans-csv", sql: "select * from features"},
		{name: "booleans-filtered-parquet", sql: "select * from features where has_2", format: "parquet"},
	})
	sales := on("sales.parquet", []query{{name: "tiny-floats-csv", sql: "select chain, risk from sales"}})
	const about = "38-digit decimals, unsigned hashes, tiny floats, booleans, lists of structs, null structs, and casts from text"
	return querySuite("types", about, slices.Concat(ledger, activity, features, sales))
}

func analysisSuite() suite {
	flights := on("flights.parquet", []query{
		{
			name: "look-up-and-group", tables: []string{"airports.parquet"},
			sql:  "select region, count(*) as n, avg(dep_delay) as mean from flights join airports on flights.origin = airports.code group by region",
			file: "flights/join/origin.eq.code/from/airports/end/group/region/agg/count(*) as n,avg(dep_delay) as mean/data.csv",
		},
		{
			name: "look-up-and-export", tables: []string{"carriers.parquet"},
			sql:  "select flight_id, dep_delay, alliance from flights join carriers on flights.carrier = carriers.code",
			file: "flights/join/carrier.eq.code/from/carriers/end/select/flight_id,dep_delay,alliance/data.csv",
		},
		{
			name: "top-three-of-each",
			sql: "select carrier, flight_id, dep_delay from flights " +
				"qualify row_number() over (partition by carrier order by dep_delay desc nulls last, flight_id) <= 3",
			file:       "flights/order/dep_delay.desc,flight_id/per/carrier/limit/3/select/carrier,flight_id,dep_delay/data.csv",
			duckDBOnly: true,
		},
		{name: "median-by-group", sql: "select origin, median(dep_delay) as middle from flights group by origin"},
		{name: "top-100000", sql: "select flight_id, origin, fuel_gallons from flights order by fuel_gallons desc, flight_id limit 100000"},
		{
			name: "daily-totals",
			sql:  "select flight_date, sum(case when dep_delay > 15 then 1 else 0 end) as late, sum(distance) as miles from flights group by flight_date",
		},
		{
			name: "joined-texts", sql: "select tail_number, string_agg(dest, ' ') as route from flights group by tail_number",
			expected: "select tail_number, string_agg(dest, ' ' order by flight_id) as route from flights group by tail_number",
		},
		{
			name: "summary", sql: "from (summarize flights)", file: "flights/summary.csv", duckDBOnly: true,
			expected: `unpivot (select count(*) - count(columns(*)) from flights) on columns(*) into name "column" value "nulls"`,
		},
	})
	customers := []string{"customers.parquet"}
	calls := on("calls.parquet", []query{
		{name: "large-look-up-by-text", tables: customers, sql: "select name, seconds from calls join customers using (caller)"},
		{name: "large-look-up-by-id", tables: customers, sql: "select county, sum(seconds) as busy from calls join customers using (device) group by county"},
		{name: "best-row-of-each", duckDBOnly: true, sql: "select device, arg_max(seconds, signal) as s, arg_max(tower, signal) as t from calls group by device"},
	})
	return querySuite("analysis", "joins, top rows, daily totals, medians, `string_agg` and `summary`, on 10M flights and 6M calls", append(flights, calls...))
}
