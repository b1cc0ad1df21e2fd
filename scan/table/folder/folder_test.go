package folder

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

func TestNaturalOrder(t *testing.T) {
	sorted := strings.Fields("01 1 1a 2 10 a a-1 a/2/z a/10/a part-00000009 part-0000010 part-99999999999999999999 part-100000000000000000000 parts")
	for i, a := range sorted {
		for j, b := range sorted {
			if got := table.CompareNames(a, b); got < 0 != (i < j) || got > 0 != (i > j) {
				t.Errorf("table.CompareNames(%q, %q) = %d", a, b, got)
			}
		}
	}
}

func TestListing(t *testing.T) {
	files := "f10.parquet f2.PQ both.parquet both/x two.parq two.pq data.parquet notes.txt README _x.parquet .y.parquet " +
		"_tmp/x _k=1/x d/_delta_log/0.json d/x.parquet"
	everywhere(t, files, func(l *lake) {
		want := strings.Fields("_k=1 both both.parquet d data f2 f10 two.parq two.pq")
		if got := must(l.names(t.Context(), l.root)); !slices.Equal(got, want) {
			l.t.Errorf("got %q, want %q", got, want)
		}
		for name, want := range map[string]bool{"f10.parquet": true, "data.parquet": false, "two": false, "README": false, "_tmp": false} {
			if _, found, err := l.lister.find(t.Context(), l.root, name); found != want || err != nil {
				l.t.Errorf("finding %s gave %v, %v", name, found, err)
			}
		}
		if must(l.formatOf(t.Context(), l.find("d"))) == nil || must(l.formatOf(t.Context(), l.find("both"))) != nil {
			l.t.Error("d alone is a Delta table")
		}
		l.expect("N:int32 | f10.parquet | 0 unlisted []")(l.table("f10", nil))
	})
}

func TestFolderAsTable(t *testing.T) {
	files := "t/y=10/m=04/000_0 t/y=9/m=11/b.parq t/y=9/m=11/b.crc t/y=9/m=11/.b.crc t/_SUCCESS t/_temporary/0/y=1/l.parquet " +
		"t/y=9_$folder$ t/y=__HIVE_DEFAULT_PARTITION__/l.pq twice/k=1/k=2/f none/notes.txt"
	everywhere(t, files, func(l *lake) {
		l.expect("N:int32 y:int64 m:string | t/y=9/m=11/b.parq,9,11 t/y=10/m=04/000_0,10,04 " +
			"t/y=__HIVE_DEFAULT_PARTITION__/l.pq,<null>,<null> | 0 unlisted [{files left out 1} {left out (not named as Parquet) t/y=9/m=11/b.crc}]")(l.table("t", nil))
		l.expect("y:int64 m:string | t/y=10/m=04/000_0,10,04 |")(l.table("t/y=10/m=04", nil))
		l.expect("N:int32 | t/y=9/m=11/b.parq |")(l.table("t/y=9/m=11/b", nil))
		l.expect(`twice/k=1/k=2/ gives the partition column "k" two values`)(l.table("twice", nil))
		l.expect("no Parquet files in or below none")(l.table("none", nil))
	})
}

func TestPartitionValues(t *testing.T) {
	for values, want := range map[string]string{
		"1 -5 __HIVE_DEFAULT_PARTITION__": "int64", "1 04": "string", "1 +2": "string", "0 -0": "string", "1 NULL": "string",
		"1.5 2.0": "float64", "1 1.5": "string", "1.50 2.25": "decimal(38,2)", "1.5 nan": "string", "1e5": "string",
		"1 99999999999999999999": "decimal(38,0)", "2026-01-31": "date", "2026-01-31 2026-2-1": "string",
		"2026-02-30": "string", "true": "string", "__HIVE_DEFAULT_PARTITION__": "string",
	} {
		keys, _, _ := parsePartitions(strings.Fields("k=" + strings.ReplaceAll(values, " ", " k=")))
		if got := keys[0].Type.String(); got != want {
			t.Errorf("%s gives %s, want %s", values, got, want)
		}
	}
	for written, want := range map[string]string{"a%20b+c": "a b+c", "%2525": "%25", "100%": "100%", "a=b": "a=b", "": "", "%C3%A9%zz": "é%zz", "5%de": "5%de"} {
		if _, value, _ := cutPartition("k=" + written); value.Null || value.Text != want {
			t.Errorf("%q gives %+v, want %q", written, value, want)
		}
	}
}

func TestManagedTablesAreRefused(t *testing.T) {
	files := "a/d/_delta_log/0.json a/d/k=1/x.parquet a/ok.parquet b/i/metadata/v1.metadata.json b/i/data/x.parquet " +
		"c/h/.hoodie/hoodie.properties c/h/x.parquet d/s/_spark_metadata/0 d/s/x.parquet e/metadata/x.parquet"
	everywhere(t, files, func(l *lake) {
		for path, want := range map[string]string{
			"a": "a/d is a Delta table", "b": "b/i is an indexed",
			"c": "c/h is a Hudi", "d/s": "_spark_metadata/0", "e": "| e/metadata/x.parquet |",
		} {
			l.expect(want)(l.table(path, nil))
		}
		for pattern, want := range map[string]string{
			"a/**": "is a Delta", "a/d/k=1/*": "is a Delta", "c/h/*.parquet": "is a Hudi", "b/*/data/*": "is an indexed",
			"a/**/ok.*": "| a/ok.parquet |",
		} {
			l.expect(want)(l.tableOf(l.match(l.root, []string{pattern})))
		}
		l.expect("b/i is an indexed table")(l.tableOf(l.attached("b/i/data")))
		l.expect("a/d is a Delta table")(l.tableOf(l.attached("a/d/k=1")))
		l.expect("| k=1/x.parquet,1 |")(l.tableOf(l.attached("a/d/**/*.parquet")))
	})
}

func TestDeltaTableWithoutItsLogIsNoPlainFolder(t *testing.T) {
	everywhere(t, "a/d/_delta_log/0.json a/d/x.parquet a/ok.parquet", func(l *lake) {
		must(l.formatOf(t.Context(), l.find("a/d")))
		l.remove("a/d/_delta_log/0.json")
		if l.server == nil {
			l.remove("a/d/_delta_log")
		}
		if must(l.formatOf(t.Context(), l.find("a/d"))) == nil {
			l.t.Error("its raw files are shown")
		}
		l.expect("a/d is a Delta table")(l.table("a", nil))
		l.remove("a/d/x.parquet")
		l.expect("| a/ok.parquet |")(l.table("a", nil))
	})
}

func (l *lake) attached(paths ...string) (*fileSource, error) {
	var list []store.Object
	for _, path := range paths {
		list = append(list, store.Object{Store: l.root.Store, Path: l.root.Path + "/" + path})
	}
	return l.attachAll(l.t.Context(), list)
}

func TestPatternsAndLists(t *testing.T) {
	everywhere(t, "out.parquet t/a1.parquet t/b2.parquet t/c[1].parquet t/x.bin t/s/a3.parquet t/s/u/a4 t/.h/a5.parquet", func(l *lake) {
		for patterns, want := range map[string]string{
			"*":              "| t/a1.parquet t/b2.parquet t/c[1].parquet | 0 unlisted [{files left out 1} {left out (not named as Parquet) t/x.bin}]",
			"**/a*":          "| t/a1.parquet t/s/a3.parquet t/s/u/a4 |",
			"s/** ?2.* b*":   "| t/b2.parquet t/s/a3.parquet t/s/u/a4 |",
			"[ab]1.parquet":  "| t/a1.parquet |",
			"*/*.parquet":    "| t/s/a3.parquet |",
			"c[1].parquet":   "| t/c[1].parquet |",
			"./*.bin":        "| t/x.bin |",
			"a* z*":          `"z*": it matches no files in t`,
			"no/such/*":      "matches no files",
			".h/*":           "matches no files",
			"s":              "only folders such as s",
			"../out.parquet": "outside", "s/../../*": "outside", "/etc/*": "outside", "[a": "bracket",
		} {
			l.expect(want)(l.tableOf(l.match(l.find("t"), strings.Fields(patterns))))
		}
		for list, want := range map[string]string{
			"t/s/a3.parquet t/b2.parquet": "| b2.parquet s/a3.parquet |",
			"t/s t/a*.parquet t/s/u/a4":   "| a1.parquet s/a3.parquet s/u/a4 |",
			"t/c[1].parquet out.parquet":  "| out.parquet t/c[1].parquet |",
			"t/a1.parquet t/gone.parquet": "t/gone.parquet: no such file",
		} {
			l.expect(want)(l.tableOf(l.attached(strings.Fields(list)...)))
		}
	})
}

func TestSchemasUnite(t *testing.T) {
	type inner struct{ X int32 }
	type clashing struct{ X string }
	l := newLake(t, false)
	l.put("t/1.parquet", parquetOf(struct {
		N int32
		S inner
	}{}))
	l.put("t/2.parquet", parquetOf(struct {
		New bool
		N   int64
	}{}))
	l.expect("N:int64 S:struct<X int32> New:boolean |")(l.table("t", nil))
	l.put("t/3.parquet", parquetOf(struct{ N float64 }{}))
	l.expect("N:float64 S:")(l.table("t", nil))
	l.remove("t/3.parquet")
	l.put("t/4.parquet", parquetOf(struct{ S clashing }{}))
	l.expect("N:int64 S:struct<X int32 or string> New:boolean |")(l.table("t", nil))
	l.expect(`column "S.X" is int32 in t/1.parquet but string in t/4.parquet`)(nil, must(l.table("t", nil)).Fields[1].Type.Err())

	l.put("p/N=7/f", plainFile)
	l.expect("N:int64 | p/N=7/f,7 |")(l.table("p", nil))
	l.put("p/loose", plainFile)
	l.expect(`p/loose holds the column "N"`)(l.table("p", equals("N", "1")))
}

func TestFiltersPruneBeforeFooters(t *testing.T) {
	everywhere(t, "t/y=2/a t/y=3/b", func(l *lake) {
		l.put("t/y=1/broken.pq", []byte("not Parquet at all"))
		l.expect("error: t/y=1/broken.pq")(l.table("t", nil))
		l.expect("| t/y=2/a,2 | 2 unlisted")(l.table("t", equals("y", "2")))
		l.expect("| t/y=3/b,3 | 2 unlisted")(l.table("t", equals("filename", "t/y=3/b")))
		l.expect("N:int32 y:int64 |  | 3 unlisted")(l.table("t", equals("y", "4")))

		for _, name := range []string{"u/a", "u/b"} {
			l.put(name, parquetOf(struct {
				Name string `parquet:"filename"`
			}{"x"}))
		}
		l.expect("| u/a u/b | 0 unlisted")(l.table("u", equals("filename", "x")))
	})
}

func TestChangesAreSeenUnlessPinned(t *testing.T) {
	everywhere(t, "t/a t/b f.parquet", func(l *lake) {
		pinned := *l
		pinned.lister = newLister(l.env, true)
		first, file := must(pinned.table("t", nil)), must(pinned.table("f", nil))
		last := must(l.table("t", nil))
		for _, change := range []func(){
			func() { l.remove("t/b") },
			func() { l.put("t/a", parquetOf(struct{ Other int64 }{})) },
			func() { l.put("t/b", plainFile) },
		} {
			if again := must(l.table("t", nil)); again.Identity != last.Identity || !again.ModTime.Equal(last.ModTime) {
				l.t.Error("the table changed by itself")
			}
			change()
			next := must(l.table("t", nil))
			if next.Identity == last.Identity || !next.ModTime.After(last.ModTime) {
				l.t.Errorf("a change went from %v to %v", last.ModTime, next.ModTime)
			}
			last = next
		}
		l.put("f.parquet", parquetOf(struct{ Other int64 }{}))
		l.expect("Other:int64 |")(l.table("f", nil))
		l.remove("f.parquet")
		if must(pinned.table("t", nil)).Identity != first.Identity || must(pinned.table("f", nil)).Identity != file.Identity {
			l.t.Error("a pinned table changed")
		}
	})
}

func TestAChangeThatAReadMeetsEndsTheRefreshPeriod(t *testing.T) {
	everywhere(t, "t/a f.parquet", func(l *lake) {
		l.refresh = time.Hour
		for table, file := range map[string]string{"t": "t/a", "f": "f.parquet"} {
			source := l.source(l.find(table))
			must(source.files(t.Context(), nil))
			l.put(file, parquetOf(struct{ Other int64 }{}))
			l.expect("Other:int64 |")(source.snapshot(t.Context(), table, nil))
		}
	})
}

func TestRepeatedLookupReadsNothing(t *testing.T) {
	everywhere(t, "t/y=1/a t/y=2/b", func(l *lake) {
		l.refresh = time.Hour
		source := l.source(l.find("t"))
		for _, first := range []bool{true, false} {
			var meter store.Meter
			must(source.snapshot(store.WithMeter(t.Context(), &meter), "t", equals("y", "1")))
			if requests := meter.Requests.Load(); requests > 0 != first {
				l.t.Errorf("%d requests", requests)
			}
		}
	})
}

func TestSlowListingsDoNotOutdateEachOther(t *testing.T) {
	l := newLake(t, true)
	l.refresh = 500 * time.Millisecond
	l.put("a.parquet", plainFile)
	l.server.SetLatency(600 * time.Millisecond)
	for range 2 { // what the lookup of an output file does
		if _, found, err := l.lister.find(t.Context(), l.root, "data.csv"); found || err != nil {
			t.Fatal(found, err)
		}
		must(l.source(l.root).files(t.Context(), nil))
	}
	time.Sleep(l.refresh)
	l.find("a")
	if requests := l.server.Requests(); len(requests) != 2 {
		t.Errorf("the folder's entries and files took %v", requests)
	}
}

func TestFiltersNarrowLongListings(t *testing.T) {
	l := newLake(t, true)
	for i := range 2400 {
		l.put(fmt.Sprintf("t/y=%d/m=%d/%d", i%4, i/4%200, i), plainFile)
	}
	listings := func() (prefixes []string) {
		for _, r := range l.server.Requests() {
			if r.List && strings.HasPrefix(r.Key, "root/t/") {
				prefixes = append(prefixes, strings.TrimPrefix(r.Key, "root/t/"))
			}
		}
		l.server.Reset()
		return prefixes
	}
	l.expect("| t/y=0/m=5/20,0,5 t/y=0/m=5/820,0,5 t/y=0/m=5/1620,0,5 t/y=1/m=5/21,1,5 ")(l.table("t", equals("m", "5")))
	listings()
	table := must(l.table("t", equals("y", "2")))
	if got := listings(); table.Files.Len() != 600 || !slices.Equal(got, []string{"", "y=2/", "y=2/"}) {
		t.Errorf("found %d files by listing %q", table.Files.Len(), got)
	}
	l.expect("N:int32 y:int64 m:int64 |  |")(l.table("t", equals("y", "9")))

	// A folder that is not listed still makes its key text.
	l.put("t/y=04/m=1/x", plainFile)
	l.expect("y:string m:int64 | t/y=0/m=5/20,")(l.table("t", equals("m", "5")))
	l.expect("y:string m:int64 | t/y=2/m=0/2,")(l.table("t", equals("y", "2")))
}
