package simd

import "unsafe"

// Lanes is how many values the assembly takes at a time, so multiples of it are fastest.
const Lanes = 8

// Stride is how much Join copies at a time. Copying a whole stride, whatever a cell's
// length, is much faster than copying exactly, and the next cell overwrites the excess.
const Stride = 32

// Span is where a cell lies in the text of its column.
type Span struct{ Start, Length uint32 }

// Cells is a column of text. The cell of row i is Spans[Index[i]], and a Stride can be
// read after any of them.
type Cells struct {
	Text  *byte
	Spans *Span
	Index *int32
}

// Joiner joins columns of cells into lines. Its zero value is ready. It is scratch memory
// for one goroutine.
type Joiner struct{ tile []location }

// location is where a cell is in memory. The caller's Cells keep that alive.
type location struct{ address, length uintptr } //nolint:unused // only the assembly uses the fields

// Join appends the first rows of some columns, each row as its cell of every column. There
// is at least one of each, and dst has the capacity for them and a Stride more.
func (j *Joiner) Join(dst []byte, columns []Cells, rows int) []byte {
	free := dst[len(dst):cap(dst)]
	written, done := j.joinBlocks(free, columns, rows)
	return dst[:len(dst)+written+joinPortable(free[written:], columns, done, rows)]
}

// Measure records where Join puts the row of each span, if it starts at an offset.
func Measure(spans []Span, offset int, columns []Cells) {
	clear(spans)
	for _, column := range columns {
		for row, code := range unsafe.Slice(column.Index, len(spans)) {
			spans[row].Length += (*Span)(unsafe.Add(unsafe.Pointer(column.Spans), 8*int(code))).Length
		}
	}
	for row := range spans {
		spans[row].Start = uint32(offset)
		offset += int(spans[row].Length)
	}
}

func joinPortable(dst []byte, columns []Cells, from, to int) (written int) {
	type half = [Stride / 2]byte // the most that the compiler copies without a call
	for row := from; row < to; row++ {
		for i := range columns {
			column := &columns[i]
			code := *(*int32)(unsafe.Add(unsafe.Pointer(column.Index), 4*row))
			cell := *(*Span)(unsafe.Add(unsafe.Pointer(column.Spans), 8*int(code)))
			for done := 0; done < int(cell.Length); done += len(half{}) {
				*(*half)(dst[written+done:]) = *(*half)(unsafe.Add(unsafe.Pointer(column.Text), int(cell.Start)+done))
			}
			written += int(cell.Length)
		}
	}
	return written
}
