package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"prunefs/integration/icebergtable"
)

func icebergSuite() suite {
	return suite{"iceberg", "look-ups, planning and deletes in Iceberg tables", []workload{
		{"iceberg-lookup", icebergLookup},
		{"s3-iceberg-lookup", remoteIcebergLookup},
		{"iceberg-many-files", icebergManyFiles},
		{"iceberg-deletes", icebergDeletes},
	}}
}

// icebergTable has write make a table if it is missing. Iceberg records a table's location, which is in a root.
func (b *bench) icebergTable(root, name string, write func(*icebergtable.Table)) {
	path := filepath.Join(b.data, name)
	if _, err := os.Stat(path); err != nil && b.err == nil {
		unfinished := filepath.Join(b.data, "."+name+".unfinished")
		b.fail(os.RemoveAll(unfinished))
		t := icebergtable.Create(unfinished, root+"/"+name)
		if write(t); !b.fail(t.Err) {
			b.fail(os.Rename(unfinished, path))
		}
	}
}

func (b *bench) scaled(n int) int { return max(int(float64(n)*b.scale), 1) }

// icebergRows returns the nth run of rows. Their ids count up, and a second lies between two.
func icebergRows(n, length int) []icebergtable.Row {
	const start2026, microsPerSecond = 1767225600, 1_000_000
	random := rand.New(rand.NewPCG(uint64(n), 0))
	rows := make([]icebergtable.Row, length)
	for i := range rows {
		id := int64(n*length + i)
		rows[i] = icebergtable.Row{
			ID: id, Time: new((start2026 + id) * microsPerSecond), Name: new(fmt.Sprint("val-", id)), Value: new(float64(random.IntN(1e6)) / 100),
		}
	}
	return rows
}

// writeLookupTable writes 2,000 files in 20 commits, with no partitions: only statistics find an id.
func (b *bench) writeLookupTable(t *icebergtable.Table) {
	const commits, rowsPerFile = 20, 2000
	perCommit := b.scaled(100)
	for commit := range commits {
		var files []icebergtable.File
		for n := range perCommit {
			files = append(files, t.WriteData(icebergRows(commit*perCommit+n, rowsPerFile)...)...)
		}
		t.Commit(files...)
	}
}

// raceIcebergLookup gives the peers the newest metadata file, which prunefs must find by itself.
func (b *bench) raceIcebergLookup(title, root, name string) {
	view := name + "/where/id.lt.100/select/id,name/"
	files := filesLine.FindString(b.text(reading{source: root, paths: paths(view + "explain")}))
	b.expect("the files that it reads", strings.HasPrefix(files, "files: 1/"), true)
	t := task{Query: "iceberg-lookup", Source: root + "/" + name + "/metadata/v21.metadata.json", Format: "csv"}
	b.racePeers(fmt.Sprintf("%s (%s)", title, files), reading{source: root, paths: paths(view + "data.csv")}, t, pyiceberg, polars)
}

func icebergLookup(b *bench) {
	b.icebergTable(b.data, "iceberg_ids", b.writeLookupTable)
	b.raceIcebergLookup("Iceberg lookup, cold", b.data, "iceberg_ids")
}

func remoteIcebergLookup(b *bench) {
	b.icebergTable(remoteRoot, "iceberg_ids_s3", b.writeLookupTable)
	b.remoteTable("iceberg_ids_s3")
	b.raceIcebergLookup("Iceberg lookup on S3, cold", remoteRoot, "iceberg_ids_s3")
}

// icebergManyFiles plans a table whose data files do not exist. Each is a partition of its
// own, and the filter is on a column that no manifest can be skipped by.
func icebergManyFiles(b *bench) {
	const commits, memory = 60, 1 << 30
	perCommit := b.scaled(5000)
	b.icebergTable(b.data, "iceberg_many", func(t *icebergtable.Table) {
		t.PartitionBy("identity(name)", "day(ts)")
		for commit := range commits {
			files := make([]icebergtable.File, perCommit)
			for n := range files {
				files[n] = t.Describe(icebergRows(commit*perCommit+n, 1)...)
			}
			t.Commit(files...)
		}
	})
	r := reading{paths: paths("iceberg_many/where/id.lt.0/explain")}
	b.expect("its files", filesLine.FindString(b.text(r)), fmt.Sprint("files: 0/", commits*perCommit))
	ours := b.inTurns(b.timed(r))[0]
	b.cost("Memory of the first explain on 300,000 files", ours.Peak/memory, ours, outcome{name: "`--memory`", sample: sample{Peak: memory}})
}

func icebergDeletes(b *bench) {
	const files, share = 20, 100 // one row in this many is deleted
	rowsPerFile := b.scaled(500_000)
	b.icebergTable(b.data, "iceberg_deletes", func(t *icebergtable.Table) {
		var data, deletes []icebergtable.File
		random := rand.New(rand.NewPCG(0, 0))
		for n := range files {
			file := t.WriteData(icebergRows(n, rowsPerFile)...)[0]
			file.Rows = file.Rows[:0:0]
			var positions []int64
			for from := 0; from+share <= rowsPerFile; from += share {
				positions = append(positions, int64(from+random.IntN(share)))
			}
			data, deletes = append(data, file), append(deletes, t.WritePositions(file, positions...))
		}
		t.SetRef("whole", "tag", t.Commit(data...))
		t.Commit(deletes...)
	})
	var lines tally
	b.once(reading{paths: paths("iceberg_deletes/select/id/data.csv")}, &lines)
	b.expect("the rows that are left", fmt.Sprint(lines.lines-1), fmt.Sprint(files*(rowsPerFile-rowsPerFile/share)))
	for _, scan := range [][2]string{{"as CSV", "data.csv"}, {"aggregated", "agg/sum.id,sum.value,max(strlen(name)),max(hour(ts))/data.csv"}} {
		o := b.inTurns(
			b.timed(reading{paths: paths("iceberg_deletes/" + scan[1])}),
			b.timed(reading{name: "with none deleted", paths: paths("iceberg_deletes/ref/whole/" + scan[1])}))
		b.cost("All rows "+scan[0]+", 1% deleted by position", o[0].Wall/o[1].Wall, o[0], o[1])
	}
}

// interpreter returns the Python for a task. pyiceberg may need another than the other peers.
func (b *bench) interpreter(t task) string {
	if strings.HasSuffix(t.Source, ".metadata.json") {
		return cmp.Or(b.icebergPython, "python3")
	}
	return "python3"
}
