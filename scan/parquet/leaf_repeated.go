package parquet

import (
	"bytes"
	"errors"
	"sort"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// levels are the definition and repetition levels of some entries. reps is empty for a
// leaf that is in no list.
type levels struct{ defs, reps []uint8 }

// pendingEntries are entries of the current page whose levels have been appended to the
// leaf's, and whose values have not. Gathering many short runs into one call is quicker.
type pendingEntries struct {
	count    int
	from, to int  // the positions of the values of the last run
	listed   bool // there are earlier runs, whose positions are in the leaf's
}

// decodeRepeated reads a leaf that is in a list: the levels of the wanted rows, and a value or a
// null for each entry whose definition level is at least r.place.
func (r *leafReader) decodeRepeated() error {
	for q := &r.request; !q.done(); {
		room := r.limit/vector.ValueBytes - len(r.defs)
		if r.decoded.rows > 0 && (room <= 0 || r.decoded.pageBytes > r.limit) {
			break
		}
		if err := r.seekRepeated(q.first()); err != nil {
			return err
		}
		row := int(q.first() - r.firstRow)
		rows, first := q.run(r.pageRows-row), r.rowStart(row)
		if r.rowStart(row+rows)-first > room {
			rows = max(sort.Search(rows, func(n int) bool { return r.rowStart(row+n+1)-first > room }), 1)
		}
		if err := r.addEntries(first, r.rowStart(row+rows)); err != nil {
			return err
		}
		if row+rows == r.pageRows {
			if err := r.finishRow(); err != nil {
				return err
			}
		}
		q.advance(rows)
		r.decoded.rows += rows
	}
	return r.appendPending()
}

// rowStart returns the first entry of the nth row that starts in the page, or the page's end.
func (r *leafReader) rowStart(n int) int { return int(vector.Cast[int32](r.rowStarts)[n]) }

// findRowStarts sets r.pageRows and r.rowStarts from the levels of the page.
func (r *leafReader) findRowStarts(memory *budget.Allocator) {
	r.pageRows = bytes.Count(r.pageReps, []byte{0})
	r.rowStarts = memory.Buffer(4 * (r.pageRows + 1))
	findZeros(vector.Cast[int32](r.rowStarts), r.pageReps)
}

// findZeros fills dst with the positions of all the zeros, and then the length of levels.
func findZeros(dst []int32, levels []uint8) {
	const farApart = 16
	last := len(dst) - 1
	if len(levels) > farApart*last {
		for i, at := 0, 0; i < last; i, at = i+1, at+1 {
			at += bytes.IndexByte(levels[at:], 0)
			dst[i] = int32(at)
		}
	} else {
		found := 0
		for at, level := range levels {
			dst[found] = int32(at)
			found += (int(level) - 1) >> 8 & 1 // a branch here would be hard to predict
		}
	}
	dst[last] = int32(len(levels))
}

// seekRepeated loads the page in which a row starts.
func (r *leafReader) seekRepeated(row int64) error {
	for row >= r.firstRow+int64(r.pageRows) {
		if err := r.loadNextRepeated(row); err != nil {
			return err
		}
	}
	return nil
}

// finishRow adds the rest of the page's last row. Without an offset index, which rules
// that out, only the next page can say whether a row goes on in it.
func (r *leafReader) finishRow() error {
	for r.locations == nil && r.unseen > 0 {
		if err := r.loadNextRepeated(r.firstRow + int64(r.pageRows)); err != nil {
			return err
		}
		if err := r.addEntries(0, r.rowStart(0)); err != nil || r.pageRows > 0 {
			return err
		}
	}
	return nil
}

// loadNextRepeated loads a later page: the one that holds a row if it can be found without
// loading others, or else one before that.
func (r *leafReader) loadNextRepeated(row int64) (err error) {
	if err := r.appendPending(); err != nil {
		return err
	}
	var indexedRows int64
	if r.locations != nil {
		indexedRows, err = r.jump(row)
	} else {
		err = r.nextPageFor(row)
	}
	if err == nil {
		err = r.load(false)
	}
	switch {
	case err != nil:
		return err
	case r.locations != nil && int64(r.pageRows) != indexedRows:
		return errIndexMismatch
	case (r.firstRow == 0 || r.locations != nil) && r.rowStart(0) > 0:
		return errors.New("a page starts in the middle of a row")
	case r.firstRow+int64(r.pageRows) > r.group.group.Rows:
		return errors.New("it holds more rows than its row group")
	}
	return nil
}

// addEntries appends the levels of a run of the page's entries, and notes where its values are.
func (r *leafReader) addEntries(first, last int) error {
	const worthOwnCall = 128
	p := &r.pending
	if p.count > 0 && p.to-p.from >= worthOwnCall {
		if err := r.appendPending(); err != nil {
			return err
		}
	}
	if p.count > 0 {
		r.listPending()
	}
	r.defs = append(r.defs, r.pageDefs[first:last]...)
	r.reps = append(r.reps, r.pageReps[first:last]...)
	p.count += last - first
	p.from, p.to = r.present.rank(first), r.present.rank(last)
	return nil
}

// listPending adds the positions of the last run to r.positions.
func (r *leafReader) listPending() {
	p := &r.pending
	if !p.listed {
		r.positions, p.listed = r.positions[:0], true
	}
	for position := p.from; position < p.to; position++ {
		r.positions = append(r.positions, int32(position))
	}
}

// appendPending appends the values of the pending entries to r.out.
func (r *leafReader) appendPending() error {
	p := &r.pending
	if p.count == 0 {
		return nil
	}
	values, positions := p.to-p.from, []int32(nil)
	if p.listed {
		r.listPending()
		values, positions = len(r.positions), r.positions
	}
	if defs := r.defs[len(r.defs)-p.count:]; values == p.count || values == countAtLeast(defs, r.place) {
		r.validity.reset(values, values)
	} else {
		r.validity.fromLevels(defs, r.place, r.leaf.Defined)
	}
	first := p.from
	*p = pendingEntries{}
	return damagedPage(r.header, r.appendValues(first, positions))
}

// takeEntries sets r.taken to the levels of the next n rows, and returns how many places they have.
func (r *leafReader) takeEntries(n int) (places int) {
	d := &r.decoded
	from, to := d.firstEntry, len(r.defs)
	if d.rows > 0 {
		to = from
		for range n {
			to += 1 + bytes.IndexByte(r.reps[to+1:], 0)
		}
	}
	r.taken, d.firstEntry = levels{r.defs[from:to], r.reps[from:to]}, to
	if d.rows == 0 {
		return r.out.Len - d.firstValue
	}
	return countAtLeast(r.taken.defs, r.place)
}
