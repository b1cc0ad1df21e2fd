package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sys/cpu"

	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// pageCodec is one way to compress a page.
type pageCodec struct {
	name     string
	id       format.CompressionCodec
	streams  bool
	compress func(page []byte) []byte
}

func snappyInBlocks(page []byte) []byte {
	compressed, _ := blockwise{&peer.Snappy}.Encode(nil, page)
	return compressed
}

func snappyWhole(page []byte) []byte {
	compressed, _ := peer.Snappy.Encode(nil, page)
	return compressed
}

// snappyInBlocksAtFirst makes a page that turns out not to be in blocks after values were read from it.
func snappyInBlocksAtFirst(page []byte) []byte {
	const half = 16 * 64 << 10
	compressed := binary.AppendUvarint(nil, uint64(len(page)))
	for _, part := range [][]byte{snappyInBlocks(page[:half]), snappyWhole(page[half:])} {
		_, header := binary.Uvarint(part)
		compressed = append(compressed, part[header:]...)
	}
	return compressed
}

func zstdWith(window int, checksum bool) func([]byte) []byte {
	return func(page []byte) []byte {
		w, _ := zstd.NewWriter(nil, zstd.WithWindowSize(window), zstd.WithEncoderCRC(checksum), zstd.WithEncoderConcurrency(1))
		return w.EncodeAll(page, nil)
	}
}

// The first of each is as DuckDB compresses.
var snappyCodecs = []pageCodec{
	{"Snappy", format.Snappy, true, snappyInBlocks},
	{"Snappy in one block", format.Snappy, false, snappyWhole},
	{"Snappy in blocks at first", format.Snappy, false, snappyInBlocksAtFirst},
}

var zstdCodecs = []pageCodec{
	{"zstd", format.Zstd, true, zstdWith(2<<20, false)},
	{"zstd with a checksum", format.Zstd, false, zstdWith(2<<20, true)},
	{"zstd with matches from afar", format.Zstd, false, zstdWith(32<<20, false)},
}

// hugePage is a file of one column and one page, with no checksum, as DuckDB writes them.
type hugePage struct {
	footer *Footer
	header format.PageHeader
	page   []byte
}

func newHugePage[Row any](t *testing.T, rows []Row) hugePage {
	t.Helper()
	var file bytes.Buffer
	if err := peer.Write(&file, rows, peer.DataPageVersion(1), peer.PageBufferSize(1<<30), peer.DataPageStatistics(false)); err != nil {
		t.Fatal(err)
	}
	footer, err := ReadFooter(t.Context(), inMemory(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	h, chunk := hugePage{footer: footer}, footer.RowGroups[0].Chunks[0].Bytes
	rest := bytes.NewBuffer(file.Bytes()[chunk.Offset:chunk.End()])
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(rest)).Decode(&h.header); err != nil {
		t.Fatal(err)
	}
	h.header.CRC, h.page = 0, rest.Bytes()
	return h
}

// file returns the file that the footer then describes, given the page's compressed bytes.
func (h hugePage) file(t *testing.T, codec format.CompressionCodec, body []byte) inMemory {
	t.Helper()
	h.header.CompressedPageSize = int32(len(body))
	file, err := thrift.Marshal(new(thrift.CompactProtocol), &h.header)
	if err != nil {
		t.Fatal(err)
	}
	file = append(file, body...)
	chunk := &h.footer.RowGroups[0].Chunks[0]
	chunk.Codec, chunk.DataOffset, chunk.Bytes.Offset, chunk.Bytes.Length = codec, 0, 0, int64(len(file))
	chunk.OffsetIndex = store.Range{}
	return file
}

// open returns a reader of that file.
func (h hugePage) open(t *testing.T, codec format.CompressionCodec, body []byte) *ColumnReader {
	t.Helper()
	return openSlice(t, h.footer, h.file(t, codec, body), h.footer.Fields()[0], RowRange{0, h.footer.Rows}, nil)
}

// checkStreamed reads batches of the rows, whole, in part or not at all.
func checkStreamed[Row any](t *testing.T, codecs []pageCodec, rows []Row, equal func(v *vector.Vector, i int, row Row) bool) {
	t.Helper()
	h, r := newHugePage(t, rows), rand.New(rand.NewPCG(4, 5))
	for _, codec := range codecs {
		reader, longestPiece := h.open(t, codec.id, codec.compress(h.page)), 0
		for from, to := 0, 0; from < len(rows); from = to + r.IntN(2)*r.IntN(len(rows)/20) {
			to = min(from+1+r.IntN(vector.BatchRows), len(rows))
			wanted, spread := []int32{0}, 1+r.IntN(2)*r.IntN(50)
			for row := 1 + r.IntN(spread); row < to-from; row += 1 + r.IntN(spread) {
				wanted = append(wanted, int32(row))
			}
			selection := wanted
			if spread == 1 {
				selection = nil
			}
			v, err := readRows(reader, int64(from), int64(to), selection)
			if err != nil || v.Len != len(wanted) {
				t.Fatalf("%s, from row %d: %v", codec.name, from, err)
			}
			for i, row := range wanted {
				if !equal(v, i, rows[from+int(row)]) {
					t.Fatalf("%s: row %d is wrong", codec.name, from+int(row))
				}
			}
			for _, leaf := range reader.leaves {
				longestPiece = max(longestPiece, len(leaf.page), len(leaf.held.buffer))
			}
		}
		if streamed := longestPiece < len(h.page)/2; streamed != (codec.streams && (cpu.X86.HasAVX2 || codec.id == format.Uncompressed)) {
			t.Errorf("%s: it held %d bytes of %d at once", codec.name, longestPiece, len(h.page))
		}
	}
}

type textRow struct {
	Text *string `parquet:"Text,optional,plain"`
}

// longTexts returns texts of which some come again much later, and a few are longer than a piece.
func longTexts(r *rand.Rand, count int) []textRow {
	rows := make([]textRow, count)
	for i := range rows {
		rows[i].Text = sometimes(r, strings.Repeat(fmt.Sprint(r.IntN(1e6), " "), r.IntN(120)))
		if i%(count/3) == count/4 {
			rows[i].Text = new(strings.Repeat(fmt.Sprint(i), count*3))
		} else if i > count/2 && i%2 == 0 {
			rows[i] = rows[i-count/2]
		}
	}
	return rows
}

// timeRow has values of 12 bytes, of which some span two blocks.
type timeRow struct{ Time *deprecated.Int96 }

// holdsTime is for times in the first seconds of 1970.
func holdsTime(v *vector.Vector, i int, row timeRow) bool {
	return v.IsNull(i) == (row.Time == nil) && (row.Time == nil || v.Ints[i] == int64(row.Time[0]/1000))
}

type itemsRow[Item any] struct {
	Items []Item `parquet:"Items,list" parquet-element:",plain"`
}

// shortLists returns lists of up to three items, whose levels hardly shrink.
func shortLists[Item any](r *rand.Rand, count int, item func(int) Item) []itemsRow[Item] {
	rows := make([]itemsRow[Item], count)
	for i := range rows {
		for range r.IntN(4) {
			rows[i].Items = append(rows[i].Items, item(r.IntN(1000)))
		}
	}
	return rows
}

func TestHugePagesAreReadAPieceAtATime(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(2, 3))
	t.Run("text", func(t *testing.T) {
		checkStreamed(t, slices.Concat(snappyCodecs, zstdCodecs, []pageCodec{noCodec}), longTexts(r, 70_000), func(v *vector.Vector, i int, row textRow) bool {
			return v.IsNull(i) == (row.Text == nil) && (row.Text == nil || v.Strings[i] == *row.Text)
		})
	})
	t.Run("text whose lengths come first", func(t *testing.T) {
		type row struct{ Text *string } // the peer's default
		var rows []row
		for _, text := range longTexts(r, 70_000) {
			rows = append(rows, row(text))
		}
		whole := pageCodec{"Snappy", format.Snappy, false, snappyInBlocks}
		checkStreamed(t, append(zstdCodecs[:3:3], whole), rows, func(v *vector.Vector, i int, row row) bool {
			return v.IsNull(i) == (row.Text == nil) && (row.Text == nil || v.Strings[i] == *row.Text)
		})
	})
	t.Run("numbers in zstd", func(t *testing.T) {
		rows := make([]timeRow, 2_500_000)
		for i := range rows {
			rows[i].Time = sometimes(r, deprecated.Int96{1000 * uint32(i%1000), 0, 2440588})
		}
		checkStreamed(t, zstdCodecs[:2], rows, holdsTime)
	})
	t.Run("lists whose levels outgrow a piece", func(t *testing.T) {
		checkStreamed(t, snappyCodecs, shortLists(r, 1_000_000, strconv.Itoa), func(v *vector.Vector, i int, row itemsRow[string]) bool {
			return slices.Equal(v.Children[0].Strings[v.Offsets[i]:v.Offsets[i+1]], row.Items)
		})
	})
}

func TestHugePageThatLacksItsLastValueIsAnError(t *testing.T) {
	rows := longTexts(rand.New(rand.NewPCG(1, 2)), 10_000)
	rows[len(rows)-1].Text = new("last")
	h := newHugePage(t, rows)
	h.page, h.header.UncompressedPageSize = h.page[:len(h.page)-1], h.header.UncompressedPageSize-1
	_, err := readRows(h.open(t, format.Snappy, snappyInBlocks(h.page)), int64(len(rows)-1), int64(len(rows)), nil)
	if !errors.Is(err, errShortPage) {
		t.Errorf("got %v", err)
	}
}

// What decoding the whole page reports as damage must not come out of a stream as wrong values first.
func TestDamageToAHugePageShowsBeforeItsValuesDo(t *testing.T) {
	t.Parallel()
	type row struct {
		Text string `parquet:"Text,plain"`
	}
	r, rows := rand.New(rand.NewPCG(6, 7)), make([]row, 9000)
	for i := range rows {
		var text strings.Builder
		for range 500 {
			text.WriteString([]string{"alpha ", "be ", "gamma, ", "delta ", "e. "}[r.IntN(5)])
		}
		rows[i].Text = text.String()
	}
	for _, c := range []struct {
		pageCodec
		rows, rounds int
	}{{snappyCodecs[0], 900, 600}, {zstdCodecs[0], len(rows), 20}} {
		h := newHugePage(t, rows[:c.rows])
		body, scratch, found := c.compress(h.page), paddedBuffer(nil, len(h.page)), 0
		for range c.rounds {
			at, bit := r.IntN(200<<10), byte(1)<<r.IntN(8) // in the first pieces
			if body[at] ^= bit; new(codecs).decompress(c.id, scratch, body) != nil {
				found++
				reader := h.open(t, c.id, body)
				var err error
				for i := 0; err == nil && i < c.rows; i++ {
					var v *vector.Vector
					if v, err = readRows(reader, int64(i), int64(i+1), nil); err == nil && v.Strings[0] != rows[i].Text {
						t.Fatalf("%s: row %d is wrong", c.name, i)
					}
				}
				if err == nil || strings.Count(err.Error(), "cannot read the page") != 1 {
					t.Fatalf("%s: got %v", c.name, err)
				}
			}
			body[at] ^= bit
		}
		if found == 0 {
			t.Errorf("%s: no damage was of that kind", c.name)
		}
	}
}
