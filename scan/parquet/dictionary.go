package parquet

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// legacyDictionary is the older name of both a dictionary's encoding and its codes'.
const legacyDictionary = format.PlainDictionary //nolint:staticcheck // files still use it

type dictionaryKey struct {
	leaf *Node
	as   *vector.Type
}

var errNoDictionary = errors.New("its dictionary is missing")

// loadDictionary sets r.entries and r.dictionary.
func (r *leafReader) loadDictionary() (err error) {
	if r.dictionary != nil {
		return nil
	}
	if r.dictionaryHeader == nil {
		h, err := r.readHeader(r.pager.chunk.Bytes.Offset)
		if err != nil {
			return err
		}
		if h.kind != format.DictionaryPage {
			return errNoDictionary
		}
		r.dictionaryHeader = &h
	}
	const entryBytes = 16
	h, memory := r.dictionaryHeader, r.group.memory
	memory.Charge(int64(h.values) * entryBytes)
	if r.group.shared != nil && memory.Fits(int64(h.uncompressed)) {
		// The page is left to the collector, since its strings outlive this reader.
		memory.Charge(int64(h.uncompressed))
		r.entries, err = share(r.group, dictionaryKey{r.leaf, r.as}, func(entries *vector.Vector) error {
			_, err := r.decodeDictionary(entries, nil)
			return err
		})
	} else {
		r.entries = &r.ownEntries
		r.dictionaryPage, err = r.decodeDictionary(r.entries, memory)
	}
	if err != nil {
		return err
	}
	r.dictionaryPager.release()
	if r.as.Storage() == vector.Strings {
		for _, entry := range r.entries.Strings {
			r.longestEntry = max(r.longestEntry, len(entry))
		}
	}
	r.dictionary = r.entries.Slice(0, r.dictionaryHeader.values)
	r.dictionary.Nulls = nil
	if r.group.footer.mayHoldNulls(r.leaf, r.pager.chunk) {
		r.admitNull()
	}
	return nil
}

// decodeDictionary fills entries with the dictionary's values and a null after them. If they
// point into a buffer, which memory gave, it returns that.
func (r *leafReader) decodeDictionary(entries *vector.Vector, memory *budget.Allocator) ([]byte, error) {
	h := *r.dictionaryHeader
	if h.encoding != format.Plain && h.encoding != legacyDictionary {
		return nil, fmt.Errorf("a dictionary in the encoding %s is not supported", h.encoding)
	}
	page, err := r.readBody(h, memory, nil)
	if err != nil {
		return nil, err
	}
	if h.values > 0 && !isPlain(r.leaf.Element, format.Plain) {
		defer memory.Recycle(page)
		page, err = toPlain(memory, r.leaf.Element, format.Plain, page, h.values)
	}
	var values plainValues
	if err := cmp.Or(err, r.startPlain(&values, page, h.values)); err != nil {
		return page, damagedPage(h, err)
	}
	entries.Reset(r.as, h.values+1)
	if h.values > 0 {
		if err := values.read(entries, 0, 0, h.values); err != nil {
			return page, damagedPage(h, err)
		}
	}
	spreadNulls(entries, 0, []int32{int32(h.values)})
	if r.as.Storage() != vector.Strings {
		memory.Recycle(page)
		return nil, nil
	}
	return page, nil
}

// admitNull adds the null to the dictionary. It is left out until the footer or a page
// shows one, which spares every later kernel its test for nulls. The vector is new
// each time, because its users recognise a dictionary by its address.
func (r *leafReader) admitNull() {
	if r.dictionary.Len < r.entries.Len {
		r.dictionary = r.entries.Slice(0, r.entries.Len)
	}
}
