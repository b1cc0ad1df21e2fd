package parquetout

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

const (
	// A page ends with the rows that take it past either of these. Small pages stay in the
	// processor's cache, and touch little fresh memory.
	pageValues = 16 << 10
	pageBytes  = 128 << 10
)

// chunkWriter encodes the chunks of one leaf, one after another. Each starts out
// with a dictionary and turns to plain values for good if that does not pay.
type chunkWriter struct {
	leaf *node
	*workspace

	page openPage

	// The chunk so far.
	chunkPages
	nonNull    int64
	extremes   extremes
	isPlain    bool
	dictionary dictionary
	recoder    recoder
	// lastPlainBytes is the size of the values in the last page, if that was full.
	lastPlainBytes int
}

// workspace is scratch memory that the leaves of a row group take turns with, so
// that it stays in the processor's cache.
type workspace struct {
	pageWriter
	converter                    converter
	present, flat, added, sample vector.Vector
	head, tail                   vector.Vector // slices of another
	marks                        []uint8
	rows, fresh, unseen, ids     []int32

	enoughSample int // how many values can rule out a dictionary in the open row group
}

func newChunkWriter(leaf *node, space *workspace) *chunkWriter {
	w := &chunkWriter{leaf: leaf, workspace: space}
	if leaf.physical == format.ByteArray {
		w.dictionary.prefix = lengthPrefix
	}
	w.reset()
	return w
}

func (w *chunkWriter) reset() {
	w.meta = chunk{codec: format.Snappy, encodings: setOf(format.Plain, format.RLE)}
	w.pieces, w.nonNull, w.extremes, w.lastPlainBytes = w.pieces[:0], 0, extremes{}, 0
	w.isPlain, w.page.untried = w.leaf.physical == format.Boolean, 0
}

// memory returns the bytes that the open page and the dictionary take. It depends on the
// rows alone, so it may decide where pages end.
func (w *chunkWriter) memory() int {
	return max(w.page.memory(), w.lastPlainBytes) + w.dictionary.memory() + 4*len(w.recoder.ours)
}

// shrink gives up the larger part of the leaf's memory.
func (w *chunkWriter) shrink() error {
	w.lastPlainBytes = 0
	if 2*w.page.memory() < w.memory() {
		if err := w.dropDictionary(); err != nil {
			return err
		}
	}
	return w.endPage()
}

// addLevels adds n entries to the open page, and returns their levels to be filled in. A kind
// of level that the leaf does not have is nil, and so are the definitions if allPresent.
func (w *chunkWriter) addLevels(n int, allPresent bool) (definitions, repetitions []uint8) {
	p := &w.page
	if w.leaf.defined > 0 && (!allPresent || len(p.definitions) > 0) {
		implied := p.count - len(p.definitions)
		p.definitions, definitions = budget.Extend(p.definitions, implied+n)
		if allPresent {
			implied += n
		}
		vector.Fill(definitions[:implied], w.leaf.defined)
		definitions = definitions[implied:]
	}
	if w.leaf.repeated > 0 {
		p.repetitions, repetitions = budget.Extend(p.repetitions, n)
	}
	p.count += n
	return definitions, repetitions
}

// addValues adds the non-null values that go with the last levels, which must end
// at the end of a row.
func (w *chunkWriter) addValues(v *vector.Vector) (err error) {
	if w.nonNull == 0 {
		v, err = w.trySample(v)
	}
	if err == nil {
		err = w.encodeValues(v)
	}
	if err == nil && w.pageIsFull() {
		w.lastPlainBytes = len(w.page.plain)
		err = w.endPage()
	}
	return err
}

func (w *chunkWriter) encodeValues(v *vector.Vector) (err error) {
	w.nonNull += int64(v.Len)
	switch {
	case v.Len == 0:
	case w.leaf.physical == format.Boolean:
		w.addBooleans(v)
	case w.isPlain:
		err = w.addPlain(v)
	case v.Dict != nil && w.recoder.pays(v.Dict, w.nonNull):
		err = w.addCoded(w.addCodes(v.Len), v)
	default:
		err = w.intern(w.addCodes(v.Len), v.Flat(&w.flat))
	}
	if err == nil && !w.isPlain && w.dictionaryIsHopeless(v.Len) {
		err = w.dropDictionary()
	}
	return err
}

func (w *chunkWriter) pageIsFull() bool {
	p := &w.page
	if p.count >= pageValues && w.dictionaryIsOnTrial() && !w.dictionaryPays() {
		return p.count >= trialValues
	}
	return p.count >= pageValues || p.earlierBytes+len(p.plain) >= pageBytes
}

func (w *chunkWriter) addCodes(n int) (codes []int32) {
	w.page.codes, codes = budget.Extend(w.page.codes, n)
	return codes
}

// addBooleans gives each value a byte, until its page is packed.
func (w *chunkWriter) addBooleans(v *vector.Vector) {
	var room []byte
	w.page.plain, room = budget.Extend(w.page.plain, v.Len)
	if v.Dict != nil && v.Dict.Len <= 32 {
		var truths uint32
		for code, truth := range v.Dict.Ints[:v.Dict.Len] {
			truths |= uint32(truth) << code
		}
		simd.PickBitsOfWord(room, truths, v.Codes[:v.Len])
	} else {
		w.leaf.putWords(room, v.Flat(&w.flat).Ints[:v.Len])
	}
	low, high := vector.Bit(bytes.IndexByte(room, 0) < 0), vector.Bit(bytes.IndexByte(room, 1) >= 0)
	w.extremes.include(v.Type, vector.Value{Int: int64(low)}, vector.Value{Int: int64(high)})
}

func (w *chunkWriter) addPlain(v *vector.Vector) error {
	for from := 0; from < v.Len; from += vector.BatchRows { // one row may hold millions
		part := v
		if v.Len > vector.BatchRows {
			part = v.Slice(from, min(from+vector.BatchRows, v.Len))
		}
		part = part.Flat(&w.flat)
		values, err := w.converter.convert(w.leaf, part)
		if err != nil {
			return err
		}
		w.extremes.observe(part)
		w.putPlain(values)
	}
	return nil
}

// putPlain adds values to the open page, and compresses them early if they are many or long.
func (w *chunkWriter) putPlain(values stored) {
	p := &w.page
	if len(p.plain) == 0 { // a page is likely to be as long as the last, and growing to that takes copies
		p.plain = budget.Grow(p.plain, w.lastPlainBytes)
	}
	if len(values.words) > 0 {
		if len(p.plain) >= pageBytes {
			w.addLong(p, nil)
		}
		var room []byte
		p.plain, room = budget.Extend(p.plain, len(values.words)*w.leaf.wordSize())
		w.leaf.putWords(room, values.words)
	}
	prefix := w.dictionary.prefix
	for _, array := range values.arrays {
		long := len(p.plain)+len(array) > longestPart
		if need := prefix + len(array); cap(p.plain)-len(p.plain) < need {
			if long {
				need = prefix
			}
			p.plain = budget.Grow(p.plain, need)
		}
		if prefix > 0 {
			p.plain = binary.LittleEndian.AppendUint32(p.plain, uint32(len(array)))
		}
		if long {
			w.addLong(p, unsafe.Slice(unsafe.StringData(array), len(array)))
		} else {
			p.plain = append(p.plain, array...)
		}
	}
}

func (w *chunkWriter) addCoded(codes []int32, v *vector.Vector) error {
	if w.recoder.recode(codes, v) {
		return nil
	}
	w.unseen = w.recoder.unknown(w.unseen, v.Codes)
	w.ids = vector.Resize(w.ids, len(w.unseen))
	if err := w.intern(w.ids, w.flat.Gather(v.Dict, w.unseen)); err != nil {
		return err
	}
	w.recoder.learn(w.unseen, w.ids)
	w.recoder.recode(codes, v)
	return nil
}

// intern sets codes to those of a flat vector. Only new entries can move the bounds.
func (w *chunkWriter) intern(codes []int32, v *vector.Vector) error {
	values, err := w.converter.convert(w.leaf, v)
	if err != nil {
		return err
	}
	d := &w.dictionary
	// Wide decimals come in both forms. From the first that is no word, the dictionary has arrays.
	if len(values.arrays) > 0 && len(d.words) > 0 {
		entries := new(converter).asArrays(w.leaf, d.words)
		d.reset()
		d.intern(make([]int32, entries.len()), entries, nil)
	} else if len(values.words) > 0 && len(d.ends) > 0 {
		values = w.converter.asArrays(w.leaf, values.words)
	}
	w.fresh = d.intern(codes, values, w.fresh[:0])
	w.extremes.observe(w.added.Gather(v, w.fresh))
	return nil
}

func (w *chunkWriter) codeWidth() int { return bits.Len(uint(max(w.dictionary.len()-1, 1))) }

// dropDictionary makes the chunk's further values plain. If no page uses the
// dictionary yet, the open page becomes plain too, unless that would bloat it.
func (w *chunkWriter) dropDictionary() error {
	if w.isPlain {
		return nil
	}
	if w.dictionaryIsOnTrial() && w.dictionary.arrayBytes(w.page.codes) <= 2*maxDictionaryBytes {
		for from, codes := 0, w.page.codes; from < len(codes); from += vector.BatchRows {
			w.putPlain(w.dictionary.pick(&w.converter, codes[from:min(from+vector.BatchRows, len(codes))]))
		}
		w.page.codes = budget.Empty(w.page.codes)
	} else if err := w.writeDataPage(); err != nil {
		return err
	}
	w.isPlain = true
	return w.closeDictionary()
}

// closeDictionary frees the dictionary, after writing it ahead of the pages that use it, if
// any do. There must then be no open page.
func (w *chunkWriter) closeDictionary() error {
	d := &w.dictionary
	defer d.reset()
	w.recoder.reset()
	if w.meta.dictionaryPages == 0 {
		return nil
	}
	w.putPlain(stored{words: d.words})
	if len(d.arrays) > 0 {
		w.addLong(&w.page, d.arrays)
	}
	before, dataPages := w.meta.size, len(w.pieces)
	err := w.sealDictionary(&w.page, d.len(), &w.chunkPages) // it is the chunk's first large page, and so is not queued
	w.pieces = slices.Insert(w.pieces[:dataPages], 0, slices.Clone(w.pieces[dataPages:])...)
	w.meta.dataOffset = w.meta.size - before
	w.meta.encodings |= setOf(format.RLEDictionary)
	return err
}

func (w *chunkWriter) endPage() error {
	if w.dictionaryIsOnTrial() && !w.dictionaryPays() {
		if err := w.dropDictionary(); err != nil {
			return err
		}
	}
	return w.writeDataPage()
}

func (w *chunkWriter) writeDataPage() error {
	if w.page.count == 0 {
		return nil
	}
	codeWidth := 0
	if w.isPlain {
		w.meta.plainPages++
	} else {
		w.meta.dictionaryPages++
		codeWidth = w.codeWidth()
	}
	w.meta.values += int64(w.page.count)
	return w.sealData(&w.page, w.leaf, codeWidth, &w.chunkPages)
}

// finish ends the chunk and returns its pages, in memory that the next chunk takes over.
func (w *chunkWriter) finish() (chunk, []piece, error) {
	defer w.reset()
	if err := w.endPage(); err != nil {
		return chunk{}, nil, err
	}
	w.queue.finishAllBut(0)
	if err := cmp.Or(w.queue.err, w.setStatistics()); err != nil {
		return chunk{}, nil, err
	}
	var err error
	if !w.isPlain {
		err = w.closeDictionary()
	}
	return w.meta, w.pieces, err
}

func (w *chunkWriter) setStatistics() error {
	s, e := &w.meta.statistics, w.extremes
	*s = statistics{nulls: w.meta.values - w.nonNull, distinct: scan.Unknown, noNaN: !e.nan, minExact: true, maxExact: true}
	if !w.isPlain {
		s.distinct = int64(w.dictionary.len())
	}
	// Readers that put NaN above every number would skip it by bounds that omit it.
	if !e.seen || e.nan {
		return nil
	}
	return w.leaf.setBounds(s, e.low, e.high)
}
