package main

import (
	"os"
	"strconv"
	"testing"

	"prunefs/integration/storeserver"
)

// The workloads here hold the bytes that a view fetches from a store against those it needs.

const yearView = "where/year.eq.2020/select/carrier,dep_delay/data.csv"

func remoteYear(b *bench) {
	t := task{Query: "year", Source: b.remoteTable("flights.parquet"), Format: "csv"}
	ours := b.ours(t.Query, reading{source: remoteRoot, paths: paths("flights/" + yearView)})
	o := b.withPeers([]contender{ours}, t, duckDB, polars)
	b.race("2 columns of one year on S3", o[0], o[1:]...)
	b.addFetched("S3", o[0].Bytes)
}

func cloudYear(b *bench) {
	content, err := os.ReadFile(b.table("flights.parquet"))
	if b.fail(err) {
		return
	}
	want := b.text(reading{paths: paths("flights/" + yearView)})
	fetchFrom := func(name string, start func(testing.TB) storeserver.Store) {
		owner := &serverOwner{bench: b}
		defer owner.close()
		server := start(owner)
		b.fail(server.Put("lake/flights.parquet", content))
		b.expect("the rows", b.text(reading{source: server.Root + "/lake", paths: paths("flights/" + yearView)}), want)
		b.addFetched(name, float64(server.Front.Bytes()))
	}
	fetchFrom("Google Cloud Storage", storeserver.GCS)
	fetchFrom("Azure", storeserver.ADLS)
}

func (b *bench) addFetched(store string, fetched float64) {
	needed, err := strconv.ParseFloat(b.python("needed_bytes.py", b.table("flights.parquet")), 64)
	b.fail(err)
	b.cost("The bytes fetched for it from "+store, fetched/needed,
		outcome{sample: sample{Bytes: fetched}}, outcome{name: "footer and chunks", sample: sample{Bytes: needed}})
}

// serverOwner stands in for the test that a server of package storeserver expects. Those that
// run in this process call only its two methods.
type serverOwner struct {
	testing.TB
	bench    *bench
	cleanups []func()
}

func (o *serverOwner) Setenv(name, value string) { o.bench.fail(os.Setenv(name, value)) }

func (o *serverOwner) Cleanup(cleanup func()) { o.cleanups = append(o.cleanups, cleanup) }

func (o *serverOwner) close() {
	for _, cleanup := range o.cleanups {
		cleanup()
	}
}
