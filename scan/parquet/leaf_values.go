package parquet

import (
	"errors"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

var errBadCode = errors.New("it refers to an entry that its dictionary lacks")

// appendValues adds the rows of r.validity to r.out. Those not null take the page's values
// at positions or, if that is nil, from first on.
func (r *leafReader) appendValues(first int, positions []int32) error {
	out, rows, count := &r.out, r.validity.rows, r.validity.values
	at := out.Len
	if count < rows && r.dictionary != nil {
		r.admitNull()
	}
	if r.coded && r.paged == nil || count == 0 && out.Dict != nil {
		r.decoded.size += count * r.longestEntry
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
	if count > 0 {
		read := r.readPlain
		if r.coded {
			read = r.readPaged
		} else if r.stream != nil || r.index.blocks != nil {
			read = r.readPieces
		}
		if err := read(at, first, count, positions); err != nil {
			return err
		}
	}
	if count < rows {
		r.spreadNulls(out, at)
	}
	return nil
}

// readPlain stores count values in r.out from row at on, with no gaps for nulls.
func (r *leafReader) readPlain(at, first, count int, positions []int32) error {
	last := first + count
	if positions != nil {
		first, last = int(positions[0]), int(positions[count-1])+1
	}
	r.plain.approach(first)
	unread := len(r.plain.data)
	err := r.fillValues(first, last, positions)
	switch {
	case err != nil:
	case positions != nil:
		err = r.plain.pick(&r.out, at, positions)
	default:
		err = r.plain.read(&r.out, at, first, count)
	}
	if r.as.Storage() != vector.Strings {
		return err
	}
	if err == nil && r.request.scattered && r.copyStrings(r.out.Strings[at:at+count]) {
		r.decoded.size += r.out.Size(at, at+count)
		return nil
	}
	if r.points != nil { // see resume.go
		r.decoded.size, r.pinned = r.decoded.size+r.out.Size(at, at+count), true
		return err
	}
	r.decoded.size += max(unread-len(r.plain.data), count*r.leaf.Element.width())
	if !r.pinned && (at > 0 || len(r.page) >= largePage) {
		r.decoded.pageBytes += len(r.page)
	}
	r.pinned = true
	return err
}

// copyStrings moves out of their page the strings that the leaf's share of a batch has room for, and
// reports whether that was all of them.
func (r *leafReader) copyStrings(strings []string) (all bool) {
	all = true
	for i, s := range strings {
		start := len(r.copied)
		if start+len(s) > r.limit {
			all = false
			continue
		}
		r.copied = append(r.copied, s...) // earlier strings keep what it outgrows alive
		strings[i] = vector.AsString(r.copied[start:])
	}
	return all
}

// denseSpread is how far apart selected codes may be for unpacking them all to pay.
const denseSpread = 8

// readCodes sets a code for each row of r.validity, that of the null where it has no value.
func (r *leafReader) readCodes(dst []int32, first int, positions []int32) error {
	if r.validity.values == len(dst) {
		return r.readDenseCodes(dst, first, positions)
	}
	r.packed = vector.Resize(r.packed, len(dst))
	codes := r.packed[:r.validity.values]
	err := r.readDenseCodes(codes, first, positions)
	simd.Expand(dst, codes, r.validity.words, int32(r.entryCount))
	return err
}

// readDenseCodes sets a code for each value of r.validity.
func (r *leafReader) readDenseCodes(codes []int32, first int, positions []int32) (err error) {
	switch {
	case len(codes) == 0:
		return nil
	case positions == nil:
		err = r.codes.read(codes, first)
	case r.codes.isBitmapUpTo(int(positions[len(codes)-1])):
		simd.PickBits(codes, r.codes.data[r.codes.first:], positions)
	case int(positions[len(codes)-1]-positions[0]) < denseSpread*len(codes):
		err = r.codes.readAndPick(codes, positions, &r.stretch)
	default:
		err = r.codes.pick(codes, positions)
	}
	switch {
	case err != nil:
		return err
	case r.isBoolean():
		return r.toTruths(codes)
	case !simd.AllBelow(codes, int32(r.entryCount)):
		return errBadCode
	}
	return nil
}

// extend keeps the first n items of s and makes room for more.
func extend[T any](s []T, n, more int) []T { return budget.GrowArray(s[:n], more)[:n+more] }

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
