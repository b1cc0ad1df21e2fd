package parquetout

import (
	"math"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// Whether a chunk is better off with a dictionary is found by trying one. Hashing values that
// never repeat is wasted work, so the trial ends as soon as its outcome is clear.

const (
	// maxDictionaryBytes is the size of a dictionary's page at which it takes no more entries.
	maxDictionaryBytes = 1 << 20
	// A dictionary is given at least sampleValues, and at most trialValues, to prove that it pays.
	sampleValues = 1 << 10
	trialValues  = 64 << 10
	// leastSample stands in for sampleValues in a row group of few rows, where a value must come again soon or never.
	leastSample = 64
)

// enoughSample returns how many values must come at once to rule out a dictionary, in a row group
// of at most so many rows. That may be scan.Unknown.
func enoughSample(rows int64) int {
	switch {
	case rows == scan.Unknown:
		return sampleValues + 1
	case rows <= vector.BatchRows:
		return leastSample
	}
	// Rows that are drawn from twice their number of values repeat too seldom for a dictionary to
	// pay. Even so, a sample of this size has about eight repeats, which hardlyRepeats would notice.
	return min(int(math.Sqrt(32*float64(rows))), sampleValues+1)
}

// trySample takes the first values of a chunk, if they are numbers and enough to rule out a
// dictionary, and returns the rest. Such a sample is too small to end the page.
func (w *chunkWriter) trySample(v *vector.Vector) (rest *vector.Vector, _ error) {
	if v.Type.Storage() == vector.Strings || v.Len < w.enoughSample {
		return v, nil
	}
	sample := v.SliceInto(&w.head, 0, min(v.Len, sampleValues))
	rest = v.SliceInto(&w.tail, sample.Len, v.Len)
	if !w.isPlain && (v.Dict == nil || v.Dict.Len >= sample.Len) {
		sample = sample.Flat(&w.sample)
		w.isPlain = hardlyRepeats(sample)
	}
	return rest, w.encodeValues(sample)
}

// hardlyRepeats reports whether a flat sample of numbers is plainly too varied for a dictionary. Each is
// compared with the last that had its hash, which finds most repeats and takes no branch.
func hardlyRepeats(sample *vector.Vector) bool {
	const hashBits, fewRepeats = 12, 2
	words := sample.Ints
	switch sample.Type.Storage() {
	case vector.Ints:
	case vector.Floats:
		words = vector.Cast[int64](sample.Floats)
	default:
		return false
	}
	var last [1 << hashBits]uint16
	repeats := -1 // the first meets itself
	for i, word := range words[:sample.Len] {
		slot := &last[hashWord(word)>>(64-hashBits)]
		repeats += vector.Bit(words[*slot] == word)
		*slot = uint16(i)
	}
	return repeats <= fewRepeats
}

// dictionaryBytes returns the size of the dictionary's page.
func (w *chunkWriter) dictionaryBytes() int {
	return len(w.dictionary.arrays) + w.leaf.wordSize()*len(w.dictionary.words)
}

// dictionaryIsHopeless spots a column with too many different values early, before much hashing
// is wasted. It is asked each time that some values were added.
func (w *chunkWriter) dictionaryIsHopeless(added int) bool {
	// Among n random draws from d values, about 2dn/(2d+n) differ, or fewer.
	const d = 64 << 10
	tooManyDiffer := func(n int64) bool { return int64(w.dictionary.len()) > 2*d*n/(2*d+n) }
	sampleJustFull := w.nonNull >= sampleValues && w.nonNull-int64(added) < sampleValues
	if sampleJustFull && w.dictionaryIsOnTrial() && tooManyDiffer(sampleValues/2) {
		if n := w.countUpToTwice(); n >= sampleValues/2 && tooManyDiffer(n) {
			return true
		}
	}
	return w.dictionaryBytes() > maxDictionaryBytes || w.nonNull >= sampleValues && tooManyDiffer(w.nonNull)
}

// countUpToTwice returns how many codes the open page has, counting none more than twice. One common
// value, such as a zero among measurements, then does not hide that the others hardly repeat.
func (w *chunkWriter) countUpToTwice() (n int64) {
	seen := budget.Buffer(w.dictionary.len())
	defer budget.Recycle(seen)
	clear(seen)
	for _, code := range w.page.codes {
		counted := vector.Bit(seen[code] < 2)
		seen[code], n = seen[code]+uint8(counted), n+int64(counted)
	}
	return n
}

// dictionaryIsOnTrial reports whether there is a dictionary that no page uses yet.
func (w *chunkWriter) dictionaryIsOnTrial() bool { return !w.isPlain && w.meta.dictionaryPages == 0 }

// dictionaryPays reports whether the first page is smaller with it than without.
func (w *chunkWriter) dictionaryPays() bool {
	entries, size, codes := w.dictionary.len(), w.dictionaryBytes(), len(w.page.codes)
	return entries > 0 && size+codes*w.codeWidth()/8 <= size*codes/entries
}
