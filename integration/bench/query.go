package main

import (
	"cmp"
	"strings"
)

// query is a workload that every side can answer from SQL.
type query struct {
	name   string
	title  string   // in the report, if that is not the name
	tables []string // as make_data.py names them; the SQL leaves out .parquet
	sql    string   // DuckDB's. It must allow only one result, so an ORDER BY before a LIMIT leaves no ties.
	format string   // csv unless set

	file       string   // what prunefs reads, if that is not data.FORMAT in the view that `prunefs path` gives
	expected   string   // SQL for the columns of ours that are checked, if those are not the result of sql
	cached     bool     // we read the file a second time, which does not count towards the suite's mean
	waits      bool     // see reading
	program    []string // see reading; the peers export a file for it
	duckDBOnly bool     // Polars cannot run the SQL, or write its result in the format
}

func querySuite(name, about string, queries []query) suite {
	s := suite{name: name, about: about}
	for _, q := range queries {
		s.workloads = append(s.workloads, workload{q.name, q.run})
	}
	return s
}

// on gives queries the table that they all read.
func on(table string, queries []query) []query {
	for i := range queries {
		queries[i].tables = append(queries[i].tables, table)
	}
	return queries
}

func (q query) run(b *bench) {
	t := task{SQL: q.sql, Tables: map[string]string{}, Format: cmp.Or(q.format, "csv"), Program: q.program}
	for _, table := range q.tables {
		t.Tables[strings.TrimSuffix(table, ".parquet")] = b.table(table)
	}
	if q.file == "" {
		q.file = b.output(b.binary, "path", q.sql) + "/data." + t.Format
	}
	engines := []string{duckDB, polars}
	if q.duckDBOnly {
		engines = engines[:1]
	}
	expected := t
	expected.SQL = cmp.Or(q.expected, q.sql)
	r, race := reading{paths: paths(q.file), waits: q.waits, program: q.program}, b.race
	if q.cached {
		r.before, race = r.paths, b.compare
	}
	ours := b.checked(r, "verify.py", b.request(duckDB, expected))
	o := b.withPeers([]contender{ours}, t, engines...)
	o[1].answer = ours.answer // verify.py has held our rows against DuckDB's
	race(cmp.Or(q.title, q.name), o[0], o[1:]...)
}
