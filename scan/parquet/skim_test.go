package parquet

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sys/cpu"

	"prunefs/scan/store"
)

// listEntry is a value of a list with its levels. An empty list has one, which is not defined.
type listEntry struct {
	rep, def uint8
	value    int64
}

// randomLists returns lists of which some are empty, and a few longer than two pages.
func randomLists(r *rand.Rand, count, pageEntries int) (rows []itemsRow[int64], entries []listEntry) {
	for i := range count {
		length := r.IntN(4) * r.IntN(200)
		if i%(count/3) == count/4 {
			length = pageEntries * 5 / 2
		}
		row := itemsRow[int64]{Items: []int64{}}
		for j := range length {
			row.Items = append(row.Items, r.Int64N(1<<40))
			entries = append(entries, listEntry{uint8(min(j, 1)), 1, row.Items[j]})
		}
		if length == 0 {
			entries = append(entries, listEntry{})
		}
		rows = append(rows, row)
	}
	return rows, entries
}

// listPage returns a page of some entries, with its header.
func listPage(t *testing.T, entries []listEntry, codec pageCodec, version int) []byte {
	t.Helper()
	var reps, defs, values []byte
	for _, e := range entries {
		reps, defs = append(reps, e.rep), append(defs, e.def)
		if e.def > 0 {
			values = binary.LittleEndian.AppendUint64(values, uint64(e.value))
		}
	}
	encode := func(levels []byte) []byte { // as one bit-packed run
		packed := make([]byte, (len(levels)+7)/8)
		for i, level := range levels {
			packed[i/8] |= level << (i % 8)
		}
		run := append(binary.AppendUvarint(nil, uint64(len(packed)<<1|1)), packed...)
		if version == 2 {
			return run
		}
		return append(binary.LittleEndian.AppendUint32(nil, uint32(len(run))), run...)
	}
	reps, defs = encode(reps), encode(defs)
	page := slices.Concat(reps, defs, values)
	h := format.PageHeader{Type: format.DataPage, UncompressedPageSize: int32(len(page))}
	if count := int32(len(entries)); version == 2 {
		page, h.Type = slices.Concat(reps, defs, codec.compress(values)), format.DataPageV2
		h.DataPageHeaderV2 = thrift.New(format.DataPageHeaderV2{
			NumValues: count, RepetitionLevelsByteLength: int32(len(reps)), DefinitionLevelsByteLength: int32(len(defs)),
		})
	} else {
		page = codec.compress(page)
		h.DataPageHeader = thrift.New(format.DataPageHeader{NumValues: count, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE})
	}
	h.CompressedPageSize = int32(len(page))
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &h)
	if err != nil {
		t.Fatal(err)
	}
	return append(header, page...)
}

// listFile returns a column of lists in pages that end anywhere in a row, as they may without an offset index.
func listFile(t *testing.T, entries []listEntry, rows, pageEntries int, codec pageCodec, version int) (*countingReader, *Footer) {
	t.Helper()
	file, footer := new(countingReader), newHugePage(t, []itemsRow[int64]{{}}).footer
	chunk := &footer.RowGroups[0].Chunks[0]
	*chunk = Chunk{Codec: codec.id, Values: int64(len(entries)), Uncompressed: 9 * int64(len(entries))}
	for page := range slices.Chunk(entries, pageEntries) {
		file.inMemory = append(file.inMemory, listPage(t, page, codec, version)...)
		chunk.DataPages++
	}
	chunk.Bytes, footer.RowGroups[0].Rows = store.Range{Length: int64(len(file.inMemory))}, int64(rows)
	return file, footer
}

var (
	noCodec   = pageCodec{"no codec", format.Uncompressed, true, func(page []byte) []byte { return page }}
	gzipCodec = pageCodec{"gzip", format.Gzip, false, func(page []byte) []byte {
		compressed, _ := peer.Gzip.Encode(nil, page)
		return compressed
	}}
)

func TestSlicesOfAListWithNoIndexFindTheirRowsInAnyOrder(t *testing.T) {
	t.Parallel()
	const count, pageEntries, cuts = 1500, 10_000, 7
	r := rand.New(rand.NewPCG(11, 12))
	rows, entries := randomLists(r, count, pageEntries)
	for _, codec := range append([]pageCodec{noCodec, gzipCodec, snappyCodecs[0], snappyCodecs[1]}, zstdCodecs[:2]...) {
		for version := 1; version <= 2; version++ {
			t.Run(fmt.Sprint(codec.name, "/", version), func(t *testing.T) {
				file, footer := listFile(t, entries, count, pageEntries, codec, version)
				shared := new(Shared)
				for _, i := range r.Perm(cuts) {
					wanted := RowRange{int64(i * count / cuts), int64((i + 1) * count / cuts)}
					reader := openSlice(t, footer, file, footer.Fields()[0], wanted, shared)
					checkRandomReads(t, r, reader, wanted, func(row int64) any { return rows[row].Items })
				}
			})
		}
	}
}

func TestOnlyTheStartsOfPagesBeforeARowAreReadAndOnlyOnce(t *testing.T) {
	t.Parallel()
	const count, pageEntries = 6000, 100_000
	rows, entries := randomLists(rand.New(rand.NewPCG(13, 14)), count, pageEntries)
	for _, c := range []struct {
		codec   pageCodec
		version int
		skims   bool
	}{{noCodec, 1, true}, {snappyCodecs[0], 1, cpu.X86.HasAVX2}, {zstdCodecs[0], 1, cpu.X86.HasAVX2}, {snappyCodecs[1], 2, true}} {
		file, footer := listFile(t, entries, count, pageEntries, c.codec, c.version)
		shared, size := new(Shared), int64(len(file.inMemory))
		for i, most := range []int64{size / 2, size / 7} {
			row := int64(count - 1 - i)
			v, err := readRows(openSlice(t, footer, file, footer.Fields()[0], RowRange{row, row + 1}, shared), row, row+1, nil)
			if err != nil || int(v.Offsets[1]-v.Offsets[0]) != len(rows[row].Items) {
				t.Fatalf("%s: row %d is wrong: %v", c.codec.name, row, err)
			}
			if read := file.bytes.Swap(0); c.skims && read > most {
				t.Errorf("%s, version %d: slice %d read %d bytes of %d", c.codec.name, c.version, i, read, size)
			}
		}
	}
}

func TestASkimmedPageWhoseLevelsAreOutOfPlaceIsAnError(t *testing.T) {
	const count, pageEntries = 600, 10_000
	_, entries := randomLists(rand.New(rand.NewPCG(15, 16)), count, pageEntries)
	pages, shifting := 0, noCodec
	shifting.compress = func(page []byte) []byte {
		if pages++; pages == 3 {
			copy(page[100:], page[103:])
		}
		return page
	}
	file, footer := listFile(t, entries, count, pageEntries, shifting, 1)
	last := RowRange{count - 1, count}
	if _, err := readRows(openSlice(t, footer, file, footer.Fields()[0], last, new(Shared)), last.From, last.To, nil); err == nil {
		t.Error("the rows of the damaged page were counted")
	}
}

func TestAListWithNoIndexIsCutOnlyIfItsPagesCanBeSkimmed(t *testing.T) {
	const count, pageEntries = 1500, 5000
	_, entries := randomLists(rand.New(rand.NewPCG(17, 18)), count, pageEntries)
	for _, codec := range []pageCodec{noCodec, gzipCodec} {
		file, footer := listFile(t, entries, count, pageEntries, codec, 1)
		leaf := footer.Leaves[0]
		ranges, err := footer.OpenRowGroup(t.Context(), file, 0).Slices([]*Node{leaf}, count/5)
		if cut := len(ranges) >= 4; err != nil || cut != codec.streams || !cut && len(ranges) != 1 {
			t.Errorf("%s: it is cut into %v: %v", codec.name, ranges, err)
		}
	}
}
