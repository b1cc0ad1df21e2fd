package encode

import "unsafe"

// stride is how much is copied at a time. Copying a whole stride, whatever the cell's
// length, is much faster than copying exactly, and the next cell overwrites the excess.
const stride = 32

// cellSource is the cells of a column, without bounds for the inner loop to check.
type cellSource struct {
	text  *byte
	spans *span
	index *int32
}

// joinPortable writes rows from up to to at dst, which has room for them and a stride
// more, and returns their length.
func joinPortable(dst *byte, columns []cellSource, from, to int) int {
	written := 0
	for row := from; row < to; row++ {
		for i := range columns {
			column := &columns[i]
			code := *(*int32)(unsafe.Add(unsafe.Pointer(column.index), 4*row))
			cell := *(*span)(unsafe.Add(unsafe.Pointer(column.spans), 8*int(code)))
			for done := 0; done < int(cell.length); done += stride {
				*(*[stride]byte)(unsafe.Add(unsafe.Pointer(dst), written+done)) =
					*(*[stride]byte)(unsafe.Add(unsafe.Pointer(column.text), int(cell.start)+done))
			}
			written += int(cell.length)
		}
	}
	return written
}

var join = joinPortable
