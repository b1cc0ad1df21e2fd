package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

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
	if r.group.shared != nil {
		r.entries, err = share(r.group.shared, dictionaryKey{r.leaf, r.as}, func(entries *vector.Vector) error {
			var page []byte // never recycled, since its strings outlive this reader
			return r.decodeDictionary(entries, &page)
		})
	} else {
		r.entries, err = &r.ownEntries, r.decodeDictionary(&r.ownEntries, &r.dictionaryPage)
	}
	if err != nil {
		return err
	}
	r.dictionary = r.entries.Slice(0, r.dictionaryHeader.values)
	r.dictionary.Nulls = nil
	if r.group.footer.mayHoldNulls(r.leaf, r.pager.chunk) {
		r.admitNull()
	}
	return nil
}

// decodeDictionary fills entries with the dictionary's values, which may point into
// *page, and a null after them.
func (r *leafReader) decodeDictionary(entries *vector.Vector, page *[]byte) (err error) {
	h := *r.dictionaryHeader
	if h.encoding != format.Plain && h.encoding != legacyDictionary {
		return fmt.Errorf("a dictionary in the encoding %s is not supported", h.encoding)
	}
	if *page, err = r.readBody(h, nil); err != nil {
		return err
	}
	var values plainValues
	if err := r.startPlain(&values, page, format.Plain, *page, h.values); err != nil {
		return damagedPage(h, err)
	}
	entries.Reset(r.as, h.values+1)
	if h.values > 0 {
		if err := values.read(entries, 0, 0, h.values); err != nil {
			return damagedPage(h, err)
		}
	}
	spreadNulls(entries, 0, []int32{int32(h.values)})
	return nil
}

// admitNull adds the null to the dictionary. It is left out until the footer or a page
// shows one, which spares every later kernel its test for nulls. The vector is new
// each time, because its users recognise a dictionary by its address.
func (r *leafReader) admitNull() {
	if r.dictionary.Len < r.entries.Len {
		r.dictionary = r.entries.Slice(0, r.entries.Len)
	}
}
