package vector

import "fmt"

// BatchBytes is the most that a batch of more than one row should hold, as Size counts it.
const BatchBytes = 4 << 20

// ValueBytes is what Size counts for each value and each list, besides the bytes of strings.
const ValueBytes = 8

// Size returns about how many bytes rows from up to to take once they are spelled out, as an
// encoder or a sort does: a dictionary's entry counts each time that it is used.
func (v *Vector) Size(from, to int) int {
	size := ValueBytes * (to - from)
	switch storage := v.Type.Storage(); {
	case storage == Strings && v.Dict != nil:
		entries := v.Dict.Strings
		for _, code := range v.Codes[from:to] {
			size += len(entries[code])
		}
	case storage == Strings:
		for _, s := range v.Strings[from:to] {
			size += len(s)
		}
	case storage == Nested:
		if v.Type.Kind == Struct {
			size = 0
		} else {
			from, to = int(v.Offsets[from]), int(v.Offsets[to])
		}
		for _, child := range v.Children {
			size += child.Size(from, to)
		}
	}
	return size
}

// Size is the sum of its columns' Size.
func (b *Batch) Size() (size int) {
	for _, column := range b.Columns {
		size += column.Size(0, b.Rows)
	}
	return size
}

// EachWithin lends emit the rows in order, in pieces of one row or of a Size of at most limit.
func (b *Batch) EachWithin(limit int, emit func(*Batch) error) error {
	for from := 0; from < b.Rows; {
		piece, rows := b, RowsWithin(b.Columns, from, b.Rows, limit)
		if rows < b.Rows {
			piece = b.Slice(from, from+rows)
		}
		if err := emit(piece); err != nil {
			return err
		}
		from += rows
	}
	return nil
}

// CheckRowSize fails if the columns are a single row that is too large to be copied. A list of
// a dictionary's strings can spell out to any size, however small its file. Only the encoders,
// which write it piece by piece, can do without this check.
func CheckRowSize(columns ...*Vector) error {
	const largestRow = 1536 << 20 // as large as the largest page
	if len(columns) == 0 || columns[0].Len != 1 {
		return nil
	}
	if size := (&Batch{Rows: 1, Columns: columns}).Size(); size > largestRow {
		return fmt.Errorf("a row of %d MiB is past the limit of %d MiB for sorts, aggregates and casts; drop its large columns, or unnest them first",
			size>>20, largestRow>>20)
	}
	return nil
}

// RowsWithin returns how many of the rows from up to to, counting from the first, have a Size
// of at most limit over all the columns. It is at least one. Columns may be nil.
func RowsWithin(columns []*Vector, from, to, limit int) int {
	// The step doubles while rows fit and halves when they do not, so that the time taken
	// follows the rows returned rather than the rows offered.
	end, growing := from, true
	for step := 16; step > 0 && end < to; {
		next, size := min(end+step, to), 0
		for _, column := range columns {
			if column != nil {
				size += column.Size(end, next)
			}
		}
		if size > limit {
			step, growing = (next-end)/2, false
			continue
		}
		end, limit = next, limit-size
		if growing {
			step *= 2
		}
	}
	return max(end-from, 1)
}
