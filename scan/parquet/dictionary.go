package parquet

import (
	"errors"
	"fmt"
	"sync"
	"weak"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/vector"
)

// legacyDictionary is the older name of both a dictionary's encoding and its codes'.
const legacyDictionary = format.PlainDictionary //nolint:staticcheck // files still use it

// Dictionaries lets the slices of one row group decode each dictionary once between
// them. It holds them weakly, so one that no slice is using takes no memory for long.
type Dictionaries struct {
	byColumn sync.Map // from dictionaryKey to *sharedDictionary
}

type dictionaryKey struct {
	leaf *Node
	as   *vector.Type
}

type sharedDictionary struct {
	sync.Mutex
	entries weak.Pointer[vector.Vector]
}

// entries returns the dictionary of r's chunk, which nobody may change.
func (d *Dictionaries) entries(r *leafReader) (*vector.Vector, error) {
	found, _ := d.byColumn.LoadOrStore(dictionaryKey{r.leaf, r.as}, new(sharedDictionary))
	shared := found.(*sharedDictionary)
	shared.Lock()
	defer shared.Unlock()
	if entries := shared.entries.Value(); entries != nil {
		return entries, nil
	}
	// The page is never recycled, since its strings outlive this reader.
	entries, page := new(vector.Vector), []byte(nil)
	if err := r.decodeDictionary(entries, &page); err != nil {
		return nil, err
	}
	shared.entries = weak.Make(entries)
	return entries, nil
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
	if shared := r.group.dictionaries; shared != nil {
		r.entries, err = shared.entries(r)
	} else {
		r.entries, err = &r.ownEntries, r.decodeDictionary(&r.ownEntries, &r.dictionaryPage)
	}
	if err != nil {
		return err
	}
	r.dictionary = r.entries.Slice(0, r.dictionaryHeader.values)
	r.dictionary.Nulls = nil
	if r.leaf.Defined > 0 && r.pager.chunk.Statistics.Nulls != 0 {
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
