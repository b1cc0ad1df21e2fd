package folder

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"prunefs/scan/table"
)

func TestCodecSuffixesAndEmptyFiles(t *testing.T) {
	everywhere(t, "a.parquet a.parquet.gz b.PQ.Zstd c.parquet.bak d.gz", func(l *lake) {
		l.put("e.parquet", nil)
		l.expect("| a.parquet a.parquet.gz b.PQ.Zstd | 0 unlisted [{files left out 3} {left out (empty) e.parquet} " +
			"{left out (not named as Parquet) c.parquet.bak, d.gz}]")(l.table("", nil))
		if got := must(l.names(t.Context(), l.root)); !slices.Equal(got, []string{"a", "a.parquet.gz", "b", "e"}) {
			l.t.Errorf("it lists %q", got)
		}
		l.expect("e.parquet: not a Parquet file: it is empty")(l.table("e", nil))
		l.expect("all are left out, such as e.parquet (empty)")(l.tableOf(l.match(l.root, []string{"e*"})))
		if files := must(DataFiles(t.Context(), &table.Lake{Env: l.env}, l.root.Object)); len(files) != 3 || files[2].Name() != "b.PQ.Zstd" {
			l.t.Errorf("the data files are %v", files)
		}
	})
}

func TestManifestsAreLeftOut(t *testing.T) {
	everywhere(t, "t/k=1/export", func(l *lake) {
		l.put("t/README", []byte("hi"))
		l.expect("| t/k=1/export,1 | 0 unlisted [{files left out 1} {left out (not Parquet) t/README}]")(l.table("t", nil))
		l.expect("N:int32 k:int64 |  |")(l.table("t", equals("k", "2")))
		l.expect("error: t/README")(l.tableOf(l.attached("t/README", "t/k=1")))
		for name, content := range map[string]string{"t/Part_1": "a,b", "t/7": "a,b", "t/cut": "PAR1 and no more"} {
			l.put(name, []byte(content))
			l.expect("error: " + name)(l.table("t", nil))
			l.remove(name)
		}
	})
}

func TestDatabricksCommits(t *testing.T) {
	const files = "t/k=1/plain t/k=1/p-tid-1-a t/k=1/p-tid-2-a t/k=1/p-tid-2-retry t/k=1/p-tid-3-a t/k=2/p-tid-3-a"
	everywhere(t, strings.ReplaceAll(files+" ", " ", ".pq "), func(l *lake) {
		l.put("t/k=1/_committed_2", []byte(`{"added":["p-tid-2-a.pq"],"removed":["plain.pq"]}`))
		l.put("t/k=1/_started_3", nil)
		l.expect("| t/k=1/p-tid-1-a.pq,1 t/k=1/p-tid-2-a.pq,1 t/k=2/p-tid-3-a.pq,2 | 0 unlisted [{files left out 3} " +
			"{left out (not committed by its Databricks transaction) t/k=1/p-tid-2-retry.pq, t/k=1/p-tid-3-a.pq} " +
			"{left out (removed by a Databricks commit) t/k=1/plain.pq}]")(l.table("t", nil))
		l.expect("| t/k=1/p-tid-2-a.pq,1 |")(l.tableOf(l.match(l.find("t"), []string{"k=1/*-2-*"})))
		l.expect("| p-tid-2-a.pq p-tid-2-retry.pq |")(l.tableOf(l.attached("t/k=1/*-2-*")))
		if got := must(l.names(t.Context(), l.find("t/k=1"))); !slices.Equal(got, []string{"p-tid-1-a", "p-tid-2-a"}) {
			l.t.Errorf("it lists %q", got)
		}
		l.put("t/k=1/_committed_3", []byte("\uFEFF{\"added\":[\"p-tid-3-a.pq\"],\"removed\":[]}\r\n"))
		l.expect("t/k=1/p-tid-3-a.pq,1 ")(l.table("t", nil))
		for _, damaged := range []string{`{"added":["p`, "", "{}"} {
			l.put("t/k=1/_committed_3", []byte(damaged))
			l.expect("cannot tell which files are alive from t/k=1/_committed_3")(l.table("t", nil))
		}
	})
}

// batch returns a file of the log of a stream that wrote to another place.
func batch(files ...string) []byte {
	content := "v1"
	for _, name := range files {
		content += fmt.Sprintf("\n{\"path\":\"hdfs://old/shop=x/%s\",\"action\":\"add\"}", name)
	}
	return []byte(content)
}

func TestSparkStreams(t *testing.T) {
	everywhere(t, "shop=x/k=a%3Ab/f.pq shop=x/k=c/f.pq shop=x/k=c/g.pq shop=x/k=c/h.pq other.pq", func(l *lake) {
		l.put("shop=x/_spark_metadata/7", batch("k=c/gone.pq"))
		l.put("shop=x/_spark_metadata/9.compact", batch("k=a%253Ab/f.pq"))
		l.put("shop=x/_spark_metadata/10", batch("k=c/g.pq"))
		l.put("shop=x/_spark_metadata/.11.tmp", batch("k=c/h.pq"))
		l.expect("| other.pq,<null>,<null> shop=x/k=a%3Ab/f.pq,x,a:b shop=x/k=c/g.pq,x,c | 0 unlisted [{files left out 2} " +
			"{left out (not in the Spark stream's log) shop=x/k=c/f.pq, shop=x/k=c/h.pq}]")(l.table("", nil))
		l.expect("| shop=x/k=c/g.pq,x,c |")(l.table("shop=x/k=c", nil))
		l.expect("| shop=x/k=c/g.pq,x,c |")(l.tableOf(l.match(l.root, []string{"shop=x/k=c/*.pq"})))
		if got := must(l.names(t.Context(), l.find("shop=x/k=c"))); !slices.Equal(got, []string{"g"}) {
			l.t.Errorf("it lists %q", got)
		}
		l.expect("shop=x is the output of a Spark stream")(l.tableOf(l.attached("shop=x/k=c", "other.pq")))

		l.put("shop=x/_spark_metadata/12", batch("k=d/lost.pq"))
		l.expect("batch 11 is missing")(l.table("shop=x", nil))
		l.put("shop=x/_spark_metadata/11", batch())
		l.expect("shop=x/k=d/lost.pq is missing")(l.table("shop=x", nil))
		l.expect("| shop=x/k=c/g.pq,x,c |")(l.table("shop=x", equals("k", "c")))
		l.put("shop=x/_spark_metadata/12", batch("k=c/h.pq")[:20])
		l.expect("alive from shop=x/_spark_metadata/12")(l.table("shop=x", nil))
	})
}

func TestHiveTransactions(t *testing.T) {
	for folders, want := range map[string]string{
		"base_0000002 delta_0000003_0000003_0000 delta_0000003_0000003_0001 delta_0000004_0000009_v0000123": "",
		"base_20240101 base_20240102 base_1 base_2":                                                         "",
		"base_0000002 base_0000005_v0000077":                                                                "base_0000002 overlaps base_0000005_v0000077",
		"delta_0000001_0000004 delta_0000003_0000003_0000":                                                  "delta_0000001_0000004 overlaps delta_0000003_0000003_0000",
		"delta_0000001_0000001 delta_0000001_0000001_0000":                                                  "delta_0000001_0000001 overlaps delta_0000001_0000001_0000",
		"base_0000001 delete_delta_0000002_0000002_0000":                                                    "delete_delta_0000002_0000002_0000 deletes rows",
	} {
		var all []hiveWrites
		for _, name := range strings.Fields(folders) {
			if writes, ok := parseHiveFolder(name); ok {
				all = append(all, writes)
			}
		}
		if got := findOverlap(all); got != want {
			t.Errorf("%s gives %q, want %q", folders, got, want)
		}
	}
	everywhere(t, "t/k=1/delta_0000001_0000001_0000/sub/0_0 t/k=1/base_0000002/_metadata_acid t/k=2/base_0000002/0_0", func(l *lake) {
		l.expect("t/k=1 is a transactional Hive table in which base_0000002 overlaps")(l.table("t", nil))
		l.expect("| t/k=2/base_0000002/0_0,2 |")(l.table("t", equals("k", "2")))
		l.expect("| t/k=1/delta_0000001_0000001_0000/sub/0_0,1 |")(l.tableOf(l.match(l.find("t"), []string{"*/delta*/**"})))
	})
}

func TestPartitionKeysInAnotherCase(t *testing.T) {
	everywhere(t, "t/Y=1/a t/y=2/a two/k=1/K=2/a two/K=3/a beside/n=5/a inside/n=1/a inside/N=2/a", func(l *lake) {
		l.expect("N:int32 Y:int64 | t/Y=1/a,1 t/y=2/a,2 |")(l.table("t", nil))
		l.expect("K:int64 k:int64 | two/K=3/a,3,<null> two/k=1/K=2/a,2,1 |")(l.table("two", nil))
		l.expect("N:int32 n:int64 |")(l.table("beside", nil))
		l.expect("N:int64 | inside/N=2/a,2 inside/n=1/a,1 |")(l.table("inside", nil))
	})
	if keys, _, _ := parsePartitions([]string{"y=2", "Y=1"}); len(keys) != 1 || keys[0].Name != "Y" {
		t.Errorf("the spelling depends on the order of listing: %v", keys)
	}
}
