package parquet

import (
	"slices"

	"prunefs/scan/vector"
)

// request is the rows that a leaf has been asked for and has not yet decoded.
type request struct {
	base      int64   // the row that the offsets of selection count from
	next, end int64   // the rows, if there is no selection
	selection []int32 // ascending
	selective bool
	scattered bool // its strings are copied, since they are too few to keep pages for
}

func (q *request) done() bool {
	if q.selective {
		return len(q.selection) == 0
	}
	return q.next == q.end
}

// first returns the next row that is wanted.
func (q *request) first() int64 {
	if q.selective {
		return q.base + int64(q.selection[0])
	}
	return q.next
}

// run returns how many consecutive rows are wanted from the first on, up to limit.
func (q *request) run(limit int) int {
	if !q.selective {
		return min(limit, int(q.end-q.next))
	}
	n, selection := 1, q.selection[:min(limit, len(q.selection))]
	for n < len(selection) && selection[n] == selection[0]+int32(n) {
		n++
	}
	return n
}

// advance passes n wanted rows.
func (q *request) advance(n int) {
	if q.selective {
		q.selection = q.selection[n:]
	} else {
		q.next += int64(n)
	}
}

// decoded describes the rows in a leaf's out, defs and reps.
type decoded struct {
	rows      int // not yet taken
	size      int // at least the vector.Size of them all
	pageBytes int // in the pages that their strings point into, the first page aside if it is small

	// Where the rows not yet taken start.
	firstValue, firstEntry int
}

// ask sets the rows to decode. A leaf decodes at once about twice what so many rows take on
// average, and its share of a batch. Where values are larger than that, it stops short.
func (r *leafReader) ask(q request) {
	r.request, r.decoded.rows = q, 0
	average := r.pager.chunk.DecodedBytes() / max(r.group.group.Rows, 1)
	rows := q.end - q.base
	if q.scattered {
		rows = int64(len(q.selection))
	}
	r.limit = int(min(2*average*rows, vector.BatchBytes)) + vector.BatchBytes/len(r.group.leaves)
}

// decodeRows replaces the decoded rows by the next ones of the request, at least one.
func (r *leafReader) decodeRows() (err error) {
	r.recycleRetired()
	r.out.Reset(r.as, 0)
	r.defs, r.reps, r.copied = r.defs[:0], r.reps[:0], r.copied[:0]
	r.decoded, r.pinned = decoded{}, false
	if r.leaf.Repeated > 0 {
		err = r.decodeRepeated()
	} else {
		err = r.decodeFlat()
	}
	if r.group.ending && r.request.done() {
		r.leavePage()
		r.pager.release()
	}
	r.decoded.size += vector.ValueBytes * max(r.out.Len, len(r.defs))
	r.evict()
	return err
}

// decodeFlat reads a leaf that is in no list, and so has an entry for each row, a page at a time.
func (r *leafReader) decodeFlat() error {
	// sparseSpread is how many rows there must be to each wanted one for a sparsePage to pay.
	const sparseSpread = 4096
	for q := &r.request; !q.done() && r.decoded.pageBytes <= r.limit; {
		row := q.first()
		if err := r.seekByCounts(row); err != nil {
			return err
		}
		if err := r.load(q.selective && int64(len(q.selection))*sparseSpread <= q.end-r.firstRow); err != nil {
			return err
		}
		end := min(q.end, r.firstRow+int64(r.header.values))
		var err error
		if q.selective {
			n := len(q.selection)
			if end < q.end {
				n, _ = slices.BinarySearch(q.selection, int32(end-q.base))
			}
			offsets, shift := q.selection[:n], int(q.base-r.firstRow)
			if r.nested {
				r.defs = appendLevels(r.defs, r.pageDefs, offsets, shift)
			}
			r.positions = r.present.locate(&r.validity, r.positions, offsets, shift)
			err = r.appendValues(0, r.positions)
		} else {
			first, last := int(row-r.firstRow), int(end-r.firstRow)
			if r.nested {
				r.defs = append(r.defs, r.pageDefs[first:last]...)
			}
			r.present.extract(&r.validity, first, last)
			err = r.appendValues(r.present.rank(first), nil)
		}
		if err != nil {
			return damagedPage(r.header, err)
		}
		q.advance(r.validity.rows)
		r.decoded.rows += r.validity.rows
		if r.pinned && len(r.page) >= cachedPage || r.points != nil {
			break
		}
	}
	return nil
}

// cachedPage is the size from which a page of strings is used up before the next is read. That
// then takes the same memory, which is still in the processor's cache.
const cachedPage = 512 << 10

// seekByCounts moves to the page that holds a row of a leaf that is in no list. The pages
// before it are never decompressed, since their headers count their rows.
func (r *leafReader) seekByCounts(row int64) error {
	for row >= r.firstRow+int64(r.header.values) {
		if r.locations != nil {
			rows, err := r.jump(row)
			if err == nil && rows != int64(r.header.values) {
				return errIndexMismatch
			}
			return err
		}
		r.firstRow += int64(r.header.values)
		if err := r.nextPage(); err != nil {
			return err
		}
	}
	return nil
}

// take returns the values of the next n decoded rows. If the leaf is nested, it sets r.taken
// to their levels.
func (r *leafReader) take(n int) *vector.Vector {
	d := &r.decoded
	d.rows -= n
	values := n
	if r.leaf.Repeated > 0 {
		values = r.takeEntries(n)
	} else if r.nested {
		r.taken = levels{defs: r.defs[d.firstValue:][:n]}
	}
	d.firstValue += values
	if values == r.out.Len {
		return &r.out
	}
	return r.out.SliceInto(&r.sliced, d.firstValue-values, d.firstValue)
}
