package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// A page of booleans is read as dictionary codes of one bit, over the entries false and true. So it
// is never unpacked whole, and filters and text treat it as they do any column of few values.

func (r *leafReader) isBoolean() bool { return r.leaf.Element.Physical == format.Boolean }

// booleanCodes returns the codes of a page of count booleans.
func booleanCodes(encoding format.Encoding, data []byte, count int) (hybrid, error) {
	switch {
	case encoding == format.RLE:
		runs, _, err := cutPrefixed(data)
		return hybrid{data: runs, width: 1}, err
	case encoding != format.Plain:
		return hybrid{}, fmt.Errorf("the encoding %s of %s values is not supported", encoding, format.Boolean)
	case count > 8*len(data):
		return hybrid{}, errShortPage
	}
	return hybrid{data: data, width: 1, next: len(data), end: 8 * len(data), packed: true}, nil
}

// loadTruths is loadDictionary for booleans. Few writers give them a dictionary of their own. If
// the page at hand refers to one, that goes into r.truths.
func (r *leafReader) loadTruths() error {
	if r.dictionary == nil {
		r.entries, r.entryCount = r.ownEntries.Reset(r.as, 3), 2
		copy(r.entries.Ints, []int64{0, 1, 0})
		r.publishDictionary()
	}
	if r.truths != nil || !r.header.refersToDictionary() {
		return nil
	}
	if err := r.findDictionary(); err != nil {
		return err
	}
	page, err := r.readDictionaryPage(r.group.memory)
	defer r.group.memory.Recycle(page)
	if err != nil {
		return err
	}
	bits, err := booleanCodes(format.Plain, page, r.dictionaryHeader.values)
	if err == nil {
		const mostEntries = 256 // two would do, and more than this many are damage
		r.truths = make([]int32, min(r.dictionaryHeader.values, mostEntries))
		err = bits.read(r.truths, 0)
	}
	return damagedPage(r.dictionaryHeader, err)
}

// toTruths makes each code of the page at hand 0 for false and 1 for true.
func (r *leafReader) toTruths(codes []int32) error {
	switch {
	case !r.header.refersToDictionary():
		if !simd.AllBelow(codes, 2) {
			return errors.New("a boolean is neither true nor false")
		}
	case simd.AllBelow(codes, int32(len(r.truths))):
		vector.Pick(codes, r.truths, codes)
	default:
		return errBadCode
	}
	return nil
}
