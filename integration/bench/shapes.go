package main

import "strings"

// The tables of this suite are made by shape_tables.py.

func shapesSuite() suite {
	s := suite{name: "shapes", about: "tables that are hard on memory, at two sizes"}
	for _, c := range []shapeCase{
		{"repeated_string", "A 900 KB string in a struct, 700 times", "data.csv"},
		{"huge_values", "24 values of 16 MiB", "data.csv"},
		{"uneven_values", "100 values of 2 MiB among 200,000 small ones", "data.jsonl"},
		{"one_row_group", "5M rows in one row group of huge pages", "data.csv"},
		{"large_values", "Sort of 200 values of 1 MiB", "order/id.desc/data.csv"},
		{"wide", "Sort of 3,000 columns", "order/c0/data.csv"},
	} {
		s.workloads = append(s.workloads, workload{strings.ReplaceAll(c.table, "_", "-"), c.run})
	}
	return s
}

// shapeCase reads one file of a table, and of ten copies of it, under a small budget.
type shapeCase struct{ table, title, file string }

func (c shapeCase) run(b *bench) {
	read := func(table string, to *tally) sample {
		return b.once(reading{source: b.table(c.table), flags: []string{"--memory", "256MiB"}, paths: paths(table + "/" + c.file)}, to)
	}
	// The large one takes ten times as long, and so has that much less noise in a single run.
	var small, large tally
	var samples []sample
	for range min(b.repetitions, 3) {
		small = tally{}
		samples = append(samples, read("once", &small))
	}
	once := b.summarise("the table once", samples)
	tenfold := b.summarise("prunefs", []sample{read("tenfold", &large)})

	var header tally
	if strings.HasSuffix(c.file, ".csv") {
		_, _ = header.Write([]byte(b.text(reading{source: b.table(c.table), paths: paths("once/limit/0/data.csv")})))
	}
	b.expect("bytes and lines", large, tally{10*small.bytes - 9*header.bytes, 10*small.lines - 9*header.lines})
	b.cost(c.title+", ten times over: time", tenfold.Wall/once.Wall, tenfold, once)
	b.cost("Its memory", tenfold.Peak/once.Peak, tenfold, once)
}
