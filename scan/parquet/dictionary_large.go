package parquet

import (
	"encoding/binary"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// A reader hands on dictionaries as vectors until they take maxDictionaryBytes together. After
// that it does so only for those of at most smallDictionary. Neither follows the budget, since
// the bytes of a Parquet output may depend on which vectors have a dictionary.
const (
	maxDictionaryBytes = 32 << 20
	smallDictionary    = 4 << 10
)

// admitDictionary reports whether a dictionary of some decoded size may become a vector.
func (g *GroupReader) admitDictionary(size int) bool {
	if size > smallDictionary && g.dictionaryBytes+size > maxDictionaryBytes {
		return false
	}
	g.dictionaryBytes += size
	return true
}

// pagedDictionary is a dictionary that stays in its page, which may be in a file. The leaf
// looks its codes up at once, so no more of it is resident than one leaf's rows touch.
type pagedDictionary struct {
	values plainValues
	starts []byte // of int32: where each byte array's length is; nil for values of one width
}

// loadPagedDictionary sets r.paged and r.dictionaryPage.
func (r *leafReader) loadPagedDictionary() (err error) {
	h, d := r.dictionaryHeader, new(pagedDictionary)
	r.dictionaryPage, err = r.readEntries(&d.values, r.group.memory)
	if err != nil {
		return err
	}
	r.paged, r.longestEntry = d, r.leaf.Element.width()
	if r.longestEntry > 0 {
		return nil
	}
	d.starts = r.group.memory.Buffer(4 * h.values)
	page, starts, at, paused := d.values.data, vector.Cast[int32](d.starts), 0, 0
	for i := range starts {
		entry, _, err := cutPrefixed(page[at:])
		if err != nil {
			return damagedPage(h, err)
		}
		starts[i], r.longestEntry = int32(at), max(r.longestEntry, len(entry))
		at += 4 + len(entry)
		if at-paused >= pageStep {
			paused = at
			if err := r.group.pause(r.dictionaryPage, d.starts); err != nil {
				return err
			}
		}
	}
	return nil
}

// readPaged is readPlain for a page of codes.
func (r *leafReader) readPaged(at, first, count int, positions []int32) error {
	r.picked = vector.Resize(r.picked, count)
	if err := r.readDenseCodes(r.picked, first, positions); err != nil {
		return err
	}
	r.decoded.size += len(r.picked) * r.longestEntry
	if !r.group.memory.IsMapped(r.dictionaryPage) {
		return r.paged.pick(&r.out, at, r.picked)
	}
	// Each code may bring in a unit of the file, so only so many are looked up between evictions.
	step := len(r.picked)
	if len(r.dictionaryPage) > largePage {
		step = largePage / budget.MappingUnit
	}
	for from := 0; from < len(r.picked); from += step {
		to := min(from+step, len(r.picked))
		if err := r.paged.pick(&r.out, at+from, r.picked[from:to]); err != nil {
			return err
		}
		if r.as.Storage() == vector.Strings {
			r.copyStrings(r.out.Strings[at+from : at+to])
		}
		r.group.memory.Evict(r.dictionaryPage, r.paged.starts)
	}
	return nil
}

// pick stores the entries that some codes stand for in dst, from row at on.
func (d *pagedDictionary) pick(dst *vector.Vector, at int, codes []int32) error {
	if d.starts == nil {
		return d.values.pick(dst, at, codes)
	}
	arrays, starts := d.values.arraysFor(dst, at, len(codes)), vector.Cast[int32](d.starts)
	for i, code := range codes {
		entry := d.values.data[starts[code]:]
		arrays[i] = vector.AsString(entry[4:][:binary.LittleEndian.Uint32(entry)])
	}
	return d.values.storeArrays(dst, at, arrays)
}
