package parquet

import (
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

func (h pageHeader) refersToDictionary() bool {
	return h.encoding == format.RLEDictionary || h.encoding == legacyDictionary
}

// findDictionary sets r.dictionaryHeader, if the leaf has not yet passed it.
func (r *leafReader) findDictionary() error {
	if r.dictionaryHeader.kind == format.DictionaryPage {
		return nil
	}
	h, err := r.readHeader(r.pager.chunk.Bytes.Offset)
	if err != nil {
		return err
	}
	if h.kind != format.DictionaryPage {
		return errNoDictionary
	}
	r.dictionaryHeader = h
	return nil
}

// loadDictionary sets r.entries and r.dictionary, or else r.paged.
func (r *leafReader) loadDictionary() (err error) {
	if r.isBoolean() {
		return r.loadTruths()
	}
	if r.dictionary != nil || r.paged != nil {
		return nil
	}
	if err := r.findDictionary(); err != nil {
		return err
	}
	r.entryCount = r.dictionaryHeader.values
	defer r.dictionaryPager.release()
	memory, size := r.group.memory, dictionaryBytes(r.dictionaryHeader, r.as)
	switch {
	case r.group.sharesPages(): // its memory is reserved
		err = r.loadSharedDictionary()
	case !r.group.admitDictionary(size):
		return r.loadPagedDictionary()
	case r.group.shared != nil && memory.Fits(int64(size)):
		memory.Charge(int64(size))
		err = r.loadSharedDictionary()
	default:
		r.entries = &r.ownEntries
		r.dictionaryPage, err = r.decodeDictionary(r.entries, memory)
	}
	if err != nil {
		return err
	}
	if r.as.Storage() == vector.Strings {
		for _, entry := range r.entries.Strings {
			r.longestEntry = max(r.longestEntry, len(entry))
		}
	}
	r.publishDictionary()
	return nil
}

// publishDictionary sets r.dictionary from r.entries.
func (r *leafReader) publishDictionary() {
	r.dictionary = r.entries.Slice(0, r.entryCount)
	if r.group.footer.mayHoldNulls(r.leaf, r.pager.chunk) {
		r.admitNull()
	}
}

// dictionaryBytes returns the size of a dictionary as a vector of a type.
func dictionaryBytes(h pageHeader, as *vector.Type) int {
	if as.Storage() == vector.Strings {
		return h.values*valueWidth(as) + h.uncompressed
	}
	return h.values * valueWidth(as)
}

// sharedDictionary outlives the reader that decoded it, so its buffer is from no allocator.
type sharedDictionary struct {
	entries vector.Vector
	buffer  []byte
	pool    *budget.Pool[vector.Vector] // where entries came from
}

func (r *leafReader) loadSharedDictionary() error {
	shared, err := share(r.group, dictionaryKey{r.leaf, r.as}, func(d *sharedDictionary) (err error) {
		d.pool = r.group.pools.entries.Of(r.number)
		d.entries = *d.pool.TakeOrNew()
		d.buffer, err = r.decodeDictionary(&d.entries, nil)
		return err
	})
	if err == nil {
		r.entries = &shared.entries
	}
	return err
}

func (d *sharedDictionary) recycle() {
	entries := d.entries
	detach(&entries)
	d.pool.Put(&entries)
	budget.Recycle(d.buffer)
}

// detach ends every reference from a dictionary's entries to the buffer of decodeDictionary.
func detach(entries *vector.Vector) {
	clear(entries.Strings[:cap(entries.Strings)])
	entries.Ints, entries.Floats, entries.Wides = nil, nil, nil
}

// valueWidth returns the bytes that a value takes in a vector, without those of its string.
func valueWidth(t *vector.Type) int {
	if storage := t.Storage(); storage == vector.Strings || storage == vector.Wides {
		return 16
	}
	return 8
}

// readDictionaryPage returns a buffer from memory.
func (r *leafReader) readDictionaryPage(memory *budget.Allocator) ([]byte, error) {
	h := r.dictionaryHeader
	if h.encoding != format.Plain && h.encoding != legacyDictionary {
		return nil, fmt.Errorf("a dictionary in the encoding %s is not supported", h.encoding)
	}
	return r.readBody(h, memory, nil)
}

// readEntries points values at the dictionary's, and returns the buffer from memory that they are in.
func (r *leafReader) readEntries(values *plainValues, memory *budget.Allocator) ([]byte, error) {
	page, err := r.readDictionaryPage(memory)
	if err != nil {
		return nil, err
	}
	return page, damagedPage(r.dictionaryHeader, r.startPlain(values, page, r.entryCount))
}

// decodeDictionary fills entries with the dictionary's values and a zero after them. It
// returns the buffer from memory that they lie in, or that their strings do.
func (r *leafReader) decodeDictionary(entries *vector.Vector, memory *budget.Allocator) ([]byte, error) {
	var values plainValues
	buffer, err := r.readEntries(&values, memory)
	if err != nil {
		return buffer, err
	}
	count := r.entryCount
	inPlace := values.areStoredAs(r.as)
	switch {
	case r.as.Storage() == vector.Strings:
		memory.Charge(int64(count * valueWidth(r.as)))
	case inPlace: // the zero goes in the page's padding
		useBuffer(entries, r.as, buffer[:(count+1)*valueWidth(r.as)])
	default:
		defer memory.Recycle(buffer)
		buffer = memory.Buffer((count + 1) * valueWidth(r.as))
		useBuffer(entries, r.as, buffer)
	}
	entries.Reset(r.as, count+1)
	if count > 0 && !inPlace {
		if err := values.read(entries, 0, 0, count); err != nil {
			return buffer, damagedPage(r.dictionaryHeader, err)
		}
	}
	last := entries.Slice(count, count+1)
	clear(last.Ints)
	clear(last.Floats)
	clear(last.Wides)
	clear(last.Strings)
	return buffer, nil
}

// useBuffer has a vector of numbers keep its values in a buffer.
func useBuffer(v *vector.Vector, t *vector.Type, buffer []byte) {
	switch t.Storage() {
	case vector.Floats:
		v.Floats = vector.Cast[float64](buffer)
	case vector.Wides:
		v.Wides = vector.Cast[vector.Int128](buffer)
	default:
		v.Ints = vector.Cast[int64](buffer)
	}
}

// admitNull adds the null to the dictionary. It is left out until the footer or a page
// shows one, which spares every later kernel its test for nulls. The vector is new
// each time, because its users recognise a dictionary by its address.
func (r *leafReader) admitNull() {
	if r.dictionary.Len < r.entries.Len {
		r.entryNulls = vector.Resize(r.entryNulls, r.entries.Len)
		clear(r.entryNulls)
		r.entryNulls[r.entries.Len-1] = true
		r.dictionary = r.entries.Slice(0, r.entries.Len)
		r.dictionary.Nulls = r.entryNulls
	}
}
