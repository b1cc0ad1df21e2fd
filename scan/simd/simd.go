// Package simd holds the few inner loops that repay being written for AVX2.
//
// Each kernel has a portable version here, which defines it. On a processor with AVX2
// the assembly does the whole blocks of eight and the portable version the rest, and
// the tests hold the two against each other. The assembly checks no bounds, so each
// function states what its caller must have made sure of.
package simd

import "unsafe"

// AllBelow reports whether every value is from 0 up to limit.
func AllBelow(values []int32, limit int32) bool {
	highest, done := highestBlocks(values)
	for _, value := range values[done:] {
		highest = max(highest, uint32(value))
	}
	return len(values) == 0 || highest < uint32(limit)
}

// Select returns, in the memory of out, the positions of the codes whose truth is 1.
// Truths are 0 or 1, every code has one, and out has room for every position.
func Select(out, codes []int32, truths []int64) []int32 {
	out = out[:len(codes)]
	n, done := selectBlocks(out, codes, truths)
	for i := done; i < len(codes); i++ {
		out[n] = int32(i)
		n += int(truths[codes[i]])
	}
	return out[:n]
}

// Expand fills dst with the next of src wherever a bit of present is set, and with
// filler elsewhere. src has at least the capacity of dst's length, and is other memory.
func Expand(dst, src []int32, present []uint64, filler int32) {
	src, present = src[:len(dst)], present[:(len(dst)+63)/64]
	used, done := expandBlocks(dst, src, present, filler)
	for i := done; i < len(dst); i++ {
		if dst[i] = filler; present[i/64]>>(i%64)&1 != 0 {
			dst[i] = src[used]
			used++
		}
	}
}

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

// Join appends rows from up to to, each as its cell of every column. There is at least
// one of each, and dst has the capacity for them and a Stride more.
func Join(dst []byte, columns []Cells, from, to int) []byte {
	free := dst[len(dst):cap(dst)]
	written, done := joinBlocks(free, columns, from, to)
	return dst[:len(dst)+written+joinPortable(free[written:], columns, done, to)]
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
