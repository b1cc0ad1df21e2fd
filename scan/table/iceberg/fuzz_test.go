package iceberg

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"prunefs/integration/icebergtable"
	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/filescan"
	"prunefs/scan/store"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// writeSample writes a table of six rows in two files, with a delete of each kind, and so three rows left.
func writeSample(t testing.TB, dir string) {
	sample := icebergtable.Create(dir, "s3://bucket/t")
	sample.Version = 3
	sample.PartitionBy("identity(name)", "bucket[1](id)", "day(ts)")
	var rows []icebergtable.Row
	for id := range int64(6) {
		rows = append(rows, icebergtable.Row{ID: id, Time: &id, Name: new([]string{"a", "b"}[id%2]), Value: new(0.5)})
	}
	files := sample.WriteData(rows...)
	sample.Commit(files...)
	sample.Commit(sample.WritePositions(files[0], 0), sample.WriteVector(files[1], 1), sample.WriteEqualities(4))
	if sample.Err != nil {
		t.Fatal(sample.Err)
	}
}

// countRows reads a table with nothing cached: its tables under meta/, and then its rows.
func countRows(ctx context.Context, dir string) (rows int, err error) {
	lake := &table.Lake{
		Env:    &scan.Env{Budget: budget.New(2, 256<<20), Cache: metacache.New(64 << 20)},
		Stores: store.NewRegistry(store.Config{}, local.NewDriver),
	}
	source := table.Source{Name: "t", At: store.Object{Store: local.New(), Path: dir, Dir: true}}
	snapshot, err := New(lake).Open(source).Snapshot(ctx, table.Request{})
	if err != nil {
		return 0, err
	}
	run := scan.NewRun(lake.Env)
	defer run.Close()
	for _, plan := range []scan.Plan{snapshot.Metadata(historyTable), snapshot.Metadata(refsTable), snapshot.Metadata(addsTable), filescan.Read(snapshot)} {
		rows = 0
		for part, err := range plan.Parts(ctx, run, scan.RowGroups) {
			if err == nil {
				err = part.Produce(budget.WithTask(ctx), func(batch *vector.Batch) error {
					rows += batch.Rows
					return nil
				})
			}
			if err != nil {
				return 0, err
			}
		}
	}
	return rows, nil
}

// sampleFile is one file of the sample, which a test overwrites.
type sampleFile struct {
	dir, path string
	content   []byte
}

// newSampleFile finds the last file that a pattern matches.
func newSampleFile(t testing.TB, pattern string) sampleFile {
	f := sampleFile{dir: t.TempDir()}
	writeSample(t, f.dir)
	paths, _ := filepath.Glob(filepath.Join(f.dir, pattern))
	if rows, err := countRows(t.Context(), f.dir); len(paths) == 0 || rows != 3 {
		t.Fatalf("the sample has %d rows (%v), and %d files like %s", rows, err, len(paths), pattern)
	}
	f.path = paths[len(paths)-1]
	var err error
	f.content, err = os.ReadFile(f.path)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// readWith counts the rows with other content in the file. A panic is a failure even if it was caught.
func (f sampleFile) readWith(t *testing.T, content []byte) (int, error) {
	if err := os.WriteFile(f.path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	// The reader waits for a metadata file that has only just been written.
	if err := os.Chtimes(f.path, icebergtable.CommitTime(1), icebergtable.CommitTime(1)); err != nil {
		t.Fatal(err)
	}
	rows, err := countRows(t.Context(), f.dir)
	if err != nil && strings.Contains(err.Error(), "internal error") {
		t.Fatal(err)
	}
	return rows, err
}

// uncompressedAvro returns a file with its codec undone, so that a fuzzer's changes reach the records.
func uncompressedAvro(t testing.TB, content []byte) []byte {
	var header container
	var block struct {
		Count int64
		Data  []byte
		Sync  [16]byte
	}
	rest, err := headerSchema.Decode(content, &header)
	must(t, err)
	_, err = blockSchema.Decode(rest, &block)
	must(t, err)
	codec, err := header.codec()
	must(t, err)
	block.Data, err = codec.Decompress(block.Data)
	must(t, err)
	header.Meta["avro.codec"] = "null"
	delete(header.Meta, "schema") // which no reader needs
	plain, err := headerSchema.AppendEncode(nil, &header)
	must(t, err)
	plain, err = blockSchema.AppendEncode(plain, &block)
	must(t, err)
	return plain
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fuzzAvro(f *testing.F, pattern string) {
	file := newSampleFile(f, pattern)
	f.Add(file.content)
	f.Add(uncompressedAvro(f, file.content))
	f.Fuzz(func(t *testing.T, content []byte) { _, _ = file.readWith(t, content) })
}

const (
	dataManifest   = "metadata/000003-manifest.avro"
	deleteManifest = "metadata/*-manifest.avro"
	manifestList   = "metadata/*-list.avro"
	puffinFile     = "data/*.puffin"
)

func FuzzDataManifest(f *testing.F)   { fuzzAvro(f, dataManifest) }
func FuzzDeleteManifest(f *testing.F) { fuzzAvro(f, deleteManifest) }
func FuzzManifestList(f *testing.F)   { fuzzAvro(f, manifestList) }

func FuzzMetadata(f *testing.F) {
	file := newSampleFile(f, "metadata/*.metadata.json")
	f.Add(file.content)
	f.Fuzz(func(t *testing.T, content []byte) { _, _ = file.readWith(t, content) })
}

// FuzzPuffin also tries each input with its checksum put right, or none would reach the bitmap.
func FuzzPuffin(f *testing.F) {
	file := newSampleFile(f, puffinFile)
	const start = len("PFA1") + 4
	end := start + int(binary.BigEndian.Uint32(file.content[start-4:]))
	f.Add(file.content)
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = file.readWith(t, content)
		content = bytes.Clone(content)
		if len(content) >= end+4 {
			binary.BigEndian.PutUint32(content[end:], crc32.ChecksumIEEE(content[start:end]))
			_, _ = file.readWith(t, content)
		}
	})
}

// A file that is cut short anywhere, even between two of its blocks, must never mean fewer rows.
func TestCutFilesAreRefused(t *testing.T) {
	for _, pattern := range []string{dataManifest, deleteManifest, manifestList, puffinFile} {
		file := newSampleFile(t, pattern)
		lengths := []int{0, 3, len(file.content) / 2, len(file.content) - 1}
		if pattern != puffinFile {
			marker := file.content[len(file.content)-16:]
			lengths = append(lengths, bytes.Index(file.content, marker)+len(marker))
		}
		for _, length := range lengths {
			rows, err := file.readWith(t, file.content[:length])
			if err == nil && rows != 3 || err != nil && !strings.Contains(err.Error(), file.path) {
				t.Errorf("%s cut to %d of %d bytes: %d rows, %v", pattern, length, len(file.content), rows, err)
			}
		}
	}
}

// Each byte of the records in turn is made the start of a huge length or count.
func TestDamagedRecordsDoNoHarm(t *testing.T) {
	for _, pattern := range []string{dataManifest, deleteManifest, manifestList} {
		file := newSampleFile(t, pattern)
		plain := uncompressedAvro(t, file.content)
		if rows, err := file.readWith(t, plain); rows != 3 {
			t.Fatalf("%s without compression: %d rows, %v", pattern, rows, err)
		}
		refused := 0
		for at := bytes.Index(plain, plain[len(plain)-16:]) + 16; at < len(plain); at += 3 {
			damaged := bytes.Clone(plain)
			copy(damaged[at:], "\xfe\xff\xff\xff\x7f")
			if _, err := file.readWith(t, damaged); err != nil {
				refused++
			}
		}
		if refused == 0 {
			t.Errorf("no damage to %s was noticed", pattern)
		}
	}
}
