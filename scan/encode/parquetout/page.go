package parquetout

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
)

// openPage is the version 1 page that a leaf is filling. Its values are codes or plain,
// never both. Its slices grow with budget.Extend.
//
// A Snappy stream is a size and then elements, which refer only backwards. So the parts of
// a page can be compressed apart and joined, and a large page need never be in memory whole.
type openPage struct {
	count       int     // of levels
	definitions []uint8 // empty for as long as they are all the highest
	repetitions []uint8
	codes       []int32
	plain       []byte

	// Plain values ahead of those in plain, which were compressed to make room.
	earlier                         []piece
	earlierBytes, earlierCompressed int

	// One large page of a chunk is a trial for the next few. If it hardly shrinks, as those of hashes
	// and of measured floats do, they are stored as they are.
	untried int // how many of those are left
	shrinks bool
}

const pagesUntried = 7

// chunkPages is the pages of a chunk so far, and what the footer will say of them.
type chunkPages struct {
	meta   chunk
	pieces []piece
}

// memory returns the bytes in the page's slices.
func (p *openPage) memory() int {
	return len(p.definitions) + len(p.repetitions) + 4*len(p.codes) + len(p.plain)
}

func (p *openPage) reset() {
	*p = openPage{
		definitions: budget.Empty(p.definitions), repetitions: budget.Empty(p.repetitions),
		codes: budget.Empty(p.codes), plain: budget.Empty(p.plain), untried: p.untried, shrinks: p.shrinks,
	}
}

// pageWriter compresses the pages of all the leaves of a row group into a pageStore.
type pageWriter struct {
	store                             pageStore
	queue                             compressQueue
	head, runs, header, stream, block []byte // scratch
}

// addLong adds plain bytes to a page without copying them first.
func (w *pageWriter) addLong(p *openPage, plain []byte) {
	for _, data := range [][]byte{p.plain, plain} {
		for part := range slices.Chunk(data, longestPart) {
			compressed := w.compress(part)
			p.earlier = append(p.earlier, w.store.put(compressed))
			p.earlierBytes += len(part)
			p.earlierCompressed += len(compressed)
		}
	}
	p.plain = p.plain[:0]
}

// longestPart is the most that is compressed at once.
const longestPart = 2 * pageBytes

// compress returns elements that last until the next call.
func (w *pageWriter) compress(data []byte) []byte {
	w.block = slices.Grow(w.block[:0], compressedRoom(data))
	return compress(w.block, data)
}

// sealData ends a data page of a leaf. codeWidth is 0 if its values are plain.
func (w *pageWriter) sealData(p *openPage, leaf *node, codeWidth int, c *chunkPages) error {
	w.head = w.head[:0]
	err := errors.Join(w.putLevels(p.repetitions, p.count, leaf.repeated), w.putLevels(p.definitions, p.count, leaf.defined))
	if err != nil {
		return err
	}
	header := pageHeader{kind: format.DataPage, values: p.count, encoding: format.Plain}
	switch {
	case codeWidth > 0:
		header.encoding = format.RLEDictionary
		runs := rle.Encoding{BitWidth: codeWidth}
		w.runs, err = runs.EncodeInt32(w.runs, p.codes)
		if err != nil {
			return err
		}
		w.head = append(append(w.head, byte(codeWidth)), w.runs...)
	case leaf.physical == format.Boolean:
		p.plain = packBooleans(p.plain)
	}
	return w.seal(p, header, c)
}

// sealDictionary ends a page whose plain values are a dictionary's entries.
func (w *pageWriter) sealDictionary(p *openPage, entries int, c *chunkPages) error {
	w.head = w.head[:0]
	return w.seal(p, pageHeader{kind: format.DictionaryPage, values: entries, encoding: format.Plain}, c)
}

// putLevels adds count levels to w.head. If levels is empty, they are all the highest.
func (w *pageWriter) putLevels(levels []uint8, count int, highest uint8) (err error) {
	switch {
	case highest == 0:
		return nil
	case len(levels) == 0:
		w.runs = append(binary.AppendUvarint(w.runs[:0], uint64(count)<<1), highest)
	default:
		runs := rle.Encoding{BitWidth: bits.Len8(highest)}
		w.runs, err = runs.EncodeLevels(w.runs, levels)
	}
	w.head = append(binary.LittleEndian.AppendUint32(w.head, uint32(len(w.runs))), w.runs...)
	return err
}

// packBooleans packs bytes of 0 and 1 into bits, in place.
func packBooleans(values []byte) []byte {
	const gatherLowBits = 0x0102040810204080 // into the top byte
	whole := len(values) / 8
	var last [8]byte
	rest := copy(last[:], values[8*whole:])
	for i := range whole {
		values[i] = byte(binary.LittleEndian.Uint64(values[8*i:]) * gatherLowBits >> 56)
	}
	if rest == 0 {
		return values[:whole]
	}
	return append(values[:whole], byte(binary.LittleEndian.Uint64(last[:])*gatherLowBits>>56))
}

// seal stores w.head and the plain values of p as the next page of a chunk, and empties p.
func (w *pageWriter) seal(p *openPage, header pageHeader, c *chunkPages) error {
	defer p.reset()
	if len(p.earlier) > 0 {
		w.addLong(p, nil)
	}
	header.uncompressed = len(w.head) + p.earlierBytes + len(p.plain)
	w.stream = append(binary.AppendUvarint(w.stream[:0], uint64(header.uncompressed)), w.compress(w.head)...)
	var values []byte
	switch size := len(p.plain); {
	case p.untried > 0 && !p.shrinks && size > 0 && size <= 1<<24:
		const longLiteral = 62 << 2 // the tag of one whose length is in the next three bytes
		w.stream = binary.LittleEndian.AppendUint32(w.stream, longLiteral|uint32(size-1)<<8)
		p.earlierCompressed, p.earlier, p.plain = size, []piece{w.store.keep(p.plain)}, nil
		p.untried--
	case size < pageBytes/2:
		values = w.compress(p.plain)
	case p.untried == 0:
		values = w.compress(p.plain)
		p.untried, p.shrinks = pagesUntried, len(values) <= size-size/16
	default:
		w.sealLater(p, header, c)
		p.untried--
		return nil
	}
	header.compressed = len(w.stream) + p.earlierCompressed + len(values)
	if max(header.uncompressed, header.compressed) > math.MaxInt32 {
		return errors.New("one row holds more than the 2 GiB that fit in a Parquet page")
	}
	c.pieces = append(append(c.pieces, w.put(header, w.stream, values, &c.meta)), p.earlier...)
	return nil
}

// sealLater keeps the page's place in its chunk, and leaves its values to the queue.
func (w *pageWriter) sealLater(p *openPage, header pageHeader, c *chunkPages) {
	place, stream, plain := len(c.pieces), slices.Clone(w.stream), p.plain
	c.pieces, p.plain = append(c.pieces, piece{}), nil
	c.meta.size += int64(len(stream)) // the queue counts only the values
	w.queue.add(plain, func(values []byte) {
		c.meta.size -= int64(len(stream))
		header.compressed = len(stream) + len(values)
		c.pieces[place] = w.put(header, stream, values, &c.meta)
	})
}

// put stores a page's header and the bytes that follow it, and adds its sizes to those of its chunk.
func (w *pageWriter) put(header pageHeader, stream, values []byte, c *chunk) piece {
	w.header = w.header[:0]
	header.write(structWriter{out: &w.header})
	c.size += int64(len(w.header) + header.compressed)
	c.uncompressed += int64(len(w.header) + header.uncompressed)
	return w.store.put(w.header, stream, values)
}

// pageHeader is what a PageHeader says of a dictionary or of a version 1 page.
type pageHeader struct {
	kind                             format.PageType
	encoding                         format.Encoding
	uncompressed, compressed, values int
}

func (h pageHeader) write(w structWriter) {
	w.int32(1, int32(h.kind))
	w.int32(2, int32(h.uncompressed))
	w.int32(3, int32(h.compressed))
	id := byte(5)
	if h.kind == format.DictionaryPage {
		id = 7
	}
	values := w.nested(id)
	values.int32(1, int32(h.values))
	values.int32(2, int32(h.encoding))
	if h.kind == format.DataPage { // the encodings of the levels
		values.int32(3, int32(format.RLE))
		values.int32(4, int32(format.RLE))
	}
	values.end()
	w.end()
}
