package parquet

import (
	"bytes"
	"errors"
	"slices"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// readFlat reads a leaf that is in no list into r.out: rows from up to to or, if
// selection is not nil, those at its ascending offsets from from.
func (r *leafReader) readFlat(from, to int64, selection []int32) error {
	r.begin()
	for row := from; row < to; {
		if selection != nil {
			if len(selection) == 0 {
				break
			}
			row = from + int64(selection[0])
		}
		if err := r.seekFlat(row); err != nil {
			return err
		}
		if err := r.load(selection != nil && int64(len(selection))*sparseSpread <= to-r.firstRow); err != nil {
			return err
		}
		end := min(to, r.firstRow+int64(r.header.values))
		var err error
		if selection == nil {
			first, last := int(row-r.firstRow), int(end-r.firstRow)
			r.present.extract(&r.filled, first, last)
			err = r.appendValues(r.present.rank(first), nil)
		} else {
			n, _ := slices.BinarySearch(selection, int32(end-from))
			r.positions = r.present.locate(&r.filled, r.positions, selection[:n], int(from-r.firstRow))
			err = r.appendValues(0, r.positions)
			selection = selection[n:]
		}
		if err != nil {
			return damagedPage(r.header, err)
		}
		row = end
	}
	return nil
}

func (r *leafReader) begin() {
	r.recycle()
	r.out.Reset(r.as, 0)
	r.defs, r.reps = r.defs[:0], r.reps[:0]
}

// seekFlat moves to the page that holds a row. Those before it are never decompressed.
func (r *leafReader) seekFlat(row int64) error {
	for row >= r.firstRow+int64(r.header.values) {
		if r.locations != nil {
			rows, err := r.jump(row)
			if err != nil {
				return err
			}
			if rows != int64(r.header.values) {
				return errIndexMismatch
			}
			break
		}
		r.firstRow += int64(r.header.values)
		if err := r.nextPage(); err != nil {
			return err
		}
	}
	return nil
}

// readNested reads rows from up to to into r.defs and r.reps, and into r.out a value
// or a null for each entry whose definition level is at least slot.
func (r *leafReader) readNested(from, to int64, slot uint8) error {
	r.begin()
	if err := r.passRows(from, nil); err != nil {
		return err
	}
	r.recycle()
	return r.passRows(to, func(first, last int) error {
		r.defs = append(r.defs, r.pageDefs[first:last]...)
		r.reps = append(r.reps, r.pageReps[first:last]...)
		r.filled.reset(last-first, 0)
		r.filled.rows = 0
		for _, def := range r.pageDefs[first:last] {
			if def == r.leaf.Defined {
				r.filled.mark(r.filled.rows)
			}
			if def >= slot {
				r.filled.rows++
			}
		}
		return r.appendValues(r.present.rank(first), nil)
	})
}

// passRows moves to the first entry of a row, and shows visit the entries on the way.
func (r *leafReader) passRows(row int64, visit func(first, last int) error) error {
	if visit == nil && r.locations != nil && row > r.firstRow && row >= r.firstRow+r.rowsLeftInPage() {
		r.firstRow = row
		if err := r.loadNextNested(); err != nil {
			return err
		}
	}
	for {
		if r.entry == r.header.values {
			// Without an index, only the next page can say whether the row goes on.
			if r.firstRow == row && (r.locations != nil || r.unseen == 0 || r.leaf.Repeated == 0 || row == 0) {
				return nil
			}
			if err := r.loadNextNested(); err != nil {
				return err
			}
		}
		first := r.entry
		for ; r.entry < r.header.values && (r.pageReps[r.entry] != 0 || r.firstRow < row); r.entry++ {
			if r.pageReps[r.entry] == 0 {
				r.firstRow++
			}
		}
		if visit == nil {
			r.recycle()
		} else if err := visit(first, r.entry); err != nil {
			return damagedPage(r.header, err)
		}
		if r.entry < r.header.values && r.firstRow == r.group.group.Rows {
			return errors.New("it holds more rows than its row group")
		}
		if r.entry < r.header.values {
			return nil
		}
	}
}

func (r *leafReader) rowsLeftInPage() int64 {
	if !r.loaded {
		return 0
	}
	return int64(bytes.Count(r.pageReps[r.entry:], []byte{0}))
}

// loadNextNested loads the page after the current one or, with an offset index, the
// one that holds r.firstRow.
func (r *leafReader) loadNextNested() error {
	atStart := r.firstRow == 0
	var rows int64
	var err error
	if r.locations == nil {
		err = r.nextPage()
	} else {
		rows, err = r.jump(r.firstRow)
	}
	if err == nil {
		err = r.load(false)
	}
	switch {
	case err != nil:
		return err
	case r.locations != nil && r.rowsLeftInPage() != rows:
		return errIndexMismatch
	case (atStart || r.locations != nil) && r.header.values > 0 && r.pageReps[0] != 0:
		return errors.New("a page starts in the middle of a row")
	}
	return nil
}

var errBadCode = errors.New("it refers to an entry that its dictionary lacks")

// appendValues adds the rows of r.filled to r.out. Those not null take the page's values
// at positions or, if that is nil, from first on.
func (r *leafReader) appendValues(first int, positions []int32) error {
	out, rows, count := &r.out, r.filled.rows, r.filled.values
	at := out.Len
	if count < rows && r.dictionary != nil {
		r.admitNull()
	}
	if r.coded || count == 0 && out.Dict != nil {
		if at == 0 || out.Dict != nil {
			out.Dict, out.Len = r.dictionary, at+rows
			out.Codes = extend(out.Codes, at, rows)
			return r.readCodes(out.Codes[at:], first, positions)
		}
		// Codes follow plain values or a page of nulls in one batch.
		r.picked = vector.Resize(r.picked, rows)
		if err := r.readCodes(r.picked, first, positions); err != nil {
			return err
		}
		appendFlat(out, r.flattened.Gather(r.dictionary, r.picked))
		return nil
	}
	if out.Dict != nil {
		// The writer gave up on its dictionary in the middle of this batch.
		r.picked = append(r.picked[:0], out.Codes...)
		out.Gather(r.dictionary, r.picked)
	}
	grow(out, rows)
	var err error
	switch {
	case count == 0:
	case positions == nil:
		if err = r.fillValues(first, first+count); err == nil {
			err = r.plain.read(out, at, first, count)
		}
	default:
		if err = r.fillValues(int(positions[0]), int(positions[count-1])+1); err == nil {
			err = r.plain.pick(out, at, positions)
		}
	}
	r.gaps = r.filled.appendGaps(r.gaps[:0])
	spreadNulls(out, at, r.gaps)
	return err
}

// denseSpread is how far apart selected codes may be for unpacking them all to pay.
const denseSpread = 8

func (r *leafReader) readCodes(dst []int32, first int, positions []int32) (err error) {
	codes, null := dst, int32(r.dictionaryHeader.values)
	if r.filled.values < len(dst) {
		r.packed = vector.Resize(r.packed, len(dst))
		codes = r.packed[:r.filled.values]
	}
	switch {
	case len(codes) == 0:
	case positions == nil:
		err = r.codes.read(codes, first)
	case int(positions[len(codes)-1]-positions[0]) < denseSpread*len(codes):
		err = r.codes.readAndPick(codes, positions, &r.stretch)
	default:
		err = r.codes.pick(codes, positions)
	}
	if err == nil && !simd.AllBelow(codes, null) {
		err = errBadCode
	}
	if len(codes) < len(dst) {
		simd.Expand(dst, codes, r.filled.words, null)
	}
	return err
}

// extend keeps the first n items of s and makes room for more.
func extend[T any](s []T, n, more int) []T { return slices.Grow(s[:n], more)[:n+more] }

// grow adds non-null rows to a flat vector, for the caller to fill.
func grow(v *vector.Vector, rows int) {
	switch v.Type.Storage() {
	case vector.Floats:
		v.Floats = extend(v.Floats, v.Len, rows)
	case vector.Wides:
		v.Wides = extend(v.Wides, v.Len, rows)
	case vector.Strings:
		v.Strings = extend(v.Strings, v.Len, rows)
	default:
		v.Ints = extend(v.Ints, v.Len, rows)
	}
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, make([]bool, rows)...)
	}
	v.Len += rows
}

func appendFlat(v, more *vector.Vector) {
	at := v.Len
	grow(v, more.Len)
	tail := v.Slice(at, v.Len)
	copy(tail.Ints, more.Ints)
	copy(tail.Floats, more.Floats)
	copy(tail.Wides, more.Wides)
	copy(tail.Strings, more.Strings)
	if len(more.Nulls) > 0 {
		copy(nullsOf(v)[at:], more.Nulls)
	}
}

func nullsOf(v *vector.Vector) []bool {
	v.Nulls = append(v.Nulls, make([]bool, v.Len-len(v.Nulls))...)
	return v.Nulls
}

// spreadNulls moves apart the values stored from row at on, and makes the gaps null.
func spreadNulls(v *vector.Vector, at int, gaps []int32) {
	if len(gaps) == 0 {
		return
	}
	switch v.Type.Storage() {
	case vector.Floats:
		spread(v.Floats[at:], gaps)
	case vector.Wides:
		spread(v.Wides[at:], gaps)
	case vector.Strings:
		spread(v.Strings[at:], gaps)
	default:
		spread(v.Ints[at:], gaps)
	}
	nulls := nullsOf(v)[at:]
	for _, gap := range gaps {
		nulls[gap] = true
	}
}
