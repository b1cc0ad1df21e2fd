package parquetout

import (
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan"
	"prunefs/scan/vector"
)

const (
	// A page ends with the batch that takes it past either of these.
	pageValues = 64 << 10
	pageBytes  = 1 << 20

	// Every leaf has a page open at once, so many leaves share openBytes among them.
	openBytes    = 32 << 20
	minPageBytes = 32 << 10
)

// chunkWriter encodes the chunks of one leaf, one after another. Each starts out
// with a dictionary and turns to plain values for good if that does not pay.
type chunkWriter struct {
	leaf *node
	*workspace

	// The open page. Its values are codes or plain, never both.
	count                    int // of levels
	definitions, repetitions []uint8
	codes                    []int32
	plain                    []byte

	// The chunk so far.
	meta       chunk
	pages      [][]byte
	nonNull    int64
	extremes   extremes
	isPlain    bool
	dictionary dictionary
	recoder    recoder
}

// workspace is scratch memory that the leaves of a row group take turns with, so
// that it stays in the processor's cache.
type workspace struct {
	pageWriter
	limit            int // the bytes that a leaf's open page, or its dictionary, may reach
	converter        converter
	present, flat    vector.Vector
	added            vector.Vector
	rows, fresh, ids []int32
}

func newChunkWriter(leaf *node, space *workspace) *chunkWriter {
	w := &chunkWriter{leaf: leaf, workspace: space}
	w.reset()
	return w
}

func (w *chunkWriter) reset() {
	w.meta = chunk{codec: format.Snappy, encodings: setOf(format.Plain, format.RLE)}
	w.pages, w.nonNull, w.extremes = nil, 0, extremes{}
	w.isPlain, w.recoder.source = w.leaf.physical == format.Boolean, nil
	w.dictionary.reset()
}

// addLevels adds n levels to the open page, and returns them to be filled in. A kind
// of level that the leaf does not have is nil.
func (w *chunkWriter) addLevels(n int) (definitions, repetitions []uint8) {
	w.count += n
	if w.leaf.defined > 0 {
		w.definitions, definitions = extend(w.definitions, n)
	}
	if w.leaf.repeated > 0 {
		w.repetitions, repetitions = extend(w.repetitions, n)
	}
	return definitions, repetitions
}

// addValues adds the non-null values that go with the last levels, which must end
// at the end of a row.
func (w *chunkWriter) addValues(v *vector.Vector) (err error) {
	w.nonNull += int64(v.Len)
	switch {
	case v.Len == 0:
	case w.isPlain:
		err = w.addPlain(v.Flat(&w.flat))
	case v.Dict != nil:
		err = w.addCoded(w.addCodes(v.Len), v)
	default:
		err = w.intern(w.addCodes(v.Len), v)
	}
	if err == nil && !w.isPlain && w.dictionaryIsHopeless() {
		err = w.dropDictionary()
	}
	if err == nil && (w.count >= pageValues || len(w.plain)+4*len(w.codes) >= w.limit) {
		err = w.endPage()
	}
	return err
}

func (w *chunkWriter) addCodes(n int) (codes []int32) {
	w.codes, codes = extend(w.codes, n)
	return codes
}

func (w *chunkWriter) addPlain(v *vector.Vector) error {
	values, err := w.converter.convert(w.leaf, v)
	if err == nil {
		w.extremes.observe(v)
		w.plain = w.leaf.appendPlain(w.plain, values)
	}
	return err
}

func (w *chunkWriter) addCoded(codes []int32, v *vector.Vector) error {
	if w.recoder.recode(codes, v) {
		return nil
	}
	entries := w.recoder.newEntries(v.Codes)
	w.ids = vector.Resize(w.ids, len(entries))
	if err := w.intern(w.ids, w.flat.Gather(v.Dict, entries)); err != nil {
		return err
	}
	w.recoder.learn(w.ids)
	w.recoder.recode(codes, v)
	return nil
}

// intern sets codes to those of a flat vector. Only new entries can move the bounds.
func (w *chunkWriter) intern(codes []int32, v *vector.Vector) error {
	values, err := w.converter.convert(w.leaf, v)
	if err == nil {
		w.fresh = w.dictionary.intern(codes, values, w.fresh[:0])
		w.extremes.observe(w.added.Gather(v, w.fresh))
	}
	return err
}

// dictionaryBytes returns the size of the dictionary's page.
func (w *chunkWriter) dictionaryBytes() int {
	const lengthPrefix = 4
	entries := w.dictionary.entries
	if w.leaf.physical == format.ByteArray {
		return w.dictionary.size + lengthPrefix*len(entries.arrays)
	}
	return w.dictionary.size + w.leaf.wordSize()*len(entries.words)
}

// dictionaryIsHopeless spots a column of unique values early, before much hashing
// is wasted. Among 1,024 random draws from 65,000 values, 1 in 128 is a repeat.
func (w *chunkWriter) dictionaryIsHopeless() bool {
	const sample, rarestRepeat = 1024, 128
	repeats := w.nonNull - int64(w.dictionary.entries.len())
	return w.dictionaryBytes() > w.limit || w.nonNull >= sample && repeats < w.nonNull/rarestRepeat
}

// dictionaryPays reports whether the first page is smaller with it than without.
func (w *chunkWriter) dictionaryPays() bool {
	entries, size := w.dictionary.entries.len(), w.dictionaryBytes()
	return entries > 0 && size+len(w.codes)*w.codeWidth()/8 <= size*len(w.codes)/entries
}

func (w *chunkWriter) codeWidth() int {
	return bits.Len(uint(max(w.dictionary.entries.len()-1, 1)))
}

// dropDictionary makes the chunk's further values plain. If no page uses the
// dictionary yet, the open page becomes plain too, unless that would bloat it.
func (w *chunkWriter) dropDictionary() error {
	if w.isPlain {
		return nil
	}
	var err error
	if w.meta.dictionaryPages > 0 || w.openPlainBytes() > 2*pageBytes {
		err = w.writeDataPage()
	} else {
		w.spellOutCodes()
	}
	w.isPlain = true
	return err
}

// openPlainBytes returns the bytes in the arrays that the open page's codes stand for.
func (w *chunkWriter) openPlainBytes() (size int) {
	if arrays := w.dictionary.entries.arrays; len(arrays) > 0 {
		for _, code := range w.codes {
			size += len(arrays[code])
		}
	}
	return size
}

func (w *chunkWriter) spellOutCodes() {
	var values stored
	c, entries := &w.converter, w.dictionary.entries
	if w.leaf.wordSize() > 0 {
		c.words = vector.Pick(c.words, entries.words, w.codes)
		values.words = c.words
	} else {
		c.arrays = vector.Pick(c.arrays, entries.arrays, w.codes)
		values.arrays = c.arrays
	}
	w.plain, w.codes = w.leaf.appendPlain(w.plain, values), w.codes[:0]
}

func (w *chunkWriter) endPage() error {
	if w.meta.dictionaryPages == 0 && !w.isPlain && !w.dictionaryPays() {
		if err := w.dropDictionary(); err != nil {
			return err
		}
	}
	return w.writeDataPage()
}

func (w *chunkWriter) writeDataPage() error {
	if w.count == 0 {
		return nil
	}
	header := dataHeader{Values: int32(w.count), Definitions: format.RLE, Repetitions: format.RLE}
	w.begin()
	w.putLevels(w.repetitions, w.leaf.repeated)
	w.putLevels(w.definitions, w.leaf.defined)
	switch {
	case !w.isPlain:
		header.Encoding = format.RLEDictionary
		w.meta.dictionaryPages++
		w.putCodes(w.codes, w.codeWidth())
	case w.leaf.physical == format.Boolean:
		w.meta.plainPages++
		w.putBooleans(w.plain)
	default:
		w.meta.plainPages++
		w.body = append(w.body, w.plain...)
	}
	page, err := w.seal(pageHeader{Type: format.DataPage, Data: &header}, &w.meta)
	w.pages = append(w.pages, page)
	w.meta.values += int64(w.count)
	w.count, w.codes, w.plain = 0, w.codes[:0], w.plain[:0]
	w.definitions, w.repetitions = w.definitions[:0], w.repetitions[:0]
	return err
}

// finish ends the chunk and returns its pages, which come from budget.Buffer.
func (w *chunkWriter) finish() (chunk, [][]byte, error) {
	defer w.reset()
	if err := w.endPage(); err != nil {
		return chunk{}, nil, err
	}
	if entries := w.dictionary.entries; w.meta.dictionaryPages > 0 {
		w.begin()
		w.body = w.leaf.appendPlain(w.body, entries)
		header := dictionaryHeader{Values: int32(entries.len()), Encoding: format.Plain}
		page, err := w.seal(pageHeader{Type: format.DictionaryPage, Dictionary: &header}, &w.meta)
		if err != nil {
			return chunk{}, nil, err
		}
		w.pages = append([][]byte{page}, w.pages...)
		w.meta.dataOffset = int64(len(page))
		w.meta.encodings |= setOf(format.RLEDictionary)
	}
	err := w.setStatistics()
	return w.meta, w.pages, err
}

func (w *chunkWriter) setStatistics() error {
	s, e := &w.meta.statistics, w.extremes
	*s = statistics{nulls: w.meta.values - w.nonNull, distinct: scan.Unknown, noNaN: !e.nan, minExact: true, maxExact: true}
	if !w.isPlain {
		s.distinct = int64(w.dictionary.entries.len())
	}
	// Readers that put NaN above every number would skip it by bounds that omit it.
	if !e.seen || e.nan {
		return nil
	}
	return w.leaf.setBounds(s, e.low, e.high)
}
