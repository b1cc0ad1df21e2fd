package parquet

import (
	"encoding/binary"

	"prunefs/scan/vector"
)

// A plain byte array has its length before it, so finding one means following all the lengths up to it.

const lengthBytes = 4

const markSpacing = 256

// mark follows the lengths of count byte arrays once, so that readers can start anywhere. Damage
// ends the marks, and is reported by whoever reads on from the last.
func (p *plainValues) mark(count int) {
	ahead := *p
	for position := 0; position < count; position += markSpacing {
		if ahead.skip(position, 0); ahead.next < position {
			return
		}
		p.marks = append(p.marks, int32(len(ahead.data)))
	}
}

// approach moves on to the last mark that is not after a position.
func (p *plainValues) approach(position int) {
	if mark := min(position/markSpacing, len(p.marks)-1); mark*markSpacing > p.next {
		p.data, p.next = p.data[len(p.data)-int(p.marks[mark]):], mark*markSpacing
	}
}

// resetToLengths is reset for DELTA_LENGTH_BYTE_ARRAY, given room for the starts of its values,
// and how many bytes of a streamed page follow data.
func (p *plainValues) resetToLengths(leaf *Node, data []byte, starts []int32, unseen int) error {
	data, err := decodeDeltas(starts[1:], data)
	if err != nil {
		return err
	}
	starts[0] = 0
	end := 0
	for i, length := range starts {
		if length < 0 {
			return errBadDeltas
		}
		end += int(length)
		starts[i] = int32(end)
	}
	if end > len(data)+unseen || len(data) == 0 && unseen > 0 { // the lengths may then go on
		return errShortPage
	}
	p.plainPage = plainPage{leaf: leaf, data: data, starts: starts}
	return nil
}

// walk goes on to the byte array at a position, and fills dst from there.
func (p *plainValues) walk(dst []string, position int) error {
	if p.starts != nil {
		passed, starts := p.starts[p.next], p.starts[position:][:len(dst)+1]
		for i := range dst {
			dst[i] = vector.AsString(p.data[starts[i]-passed : starts[i+1]-passed])
		}
		p.data, p.next = p.data[starts[len(dst)]-passed:], position+len(dst)
		return nil
	}
	if p.next < position {
		if p.skip(position, 0); p.next < position {
			return errShortPage
		}
	}
	data, offset := p.data, 0
	for i := range dst {
		if offset+lengthBytes > len(data) {
			return errShortPage
		}
		start := offset + lengthBytes
		offset = start + int(binary.LittleEndian.Uint32(data[offset:start]))
		if offset > len(data) {
			return errShortPage
		}
		dst[i] = vector.AsString(data[start:offset])
	}
	p.data, p.next = data[offset:], position+len(dst)
	return nil
}

// pickArrays is walk for the byte arrays at some positions, which ascend.
func (p *plainValues) pickArrays(dst []string, positions []int32) error {
	end := int(positions[len(positions)-1]) + 1
	if p.starts != nil {
		passed := p.starts[p.next]
		for i, position := range positions {
			dst[i] = vector.AsString(p.data[p.starts[position]-passed : p.starts[position+1]-passed])
		}
		p.data, p.next = p.data[p.starts[end]-passed:], end
		return nil
	}
	data, i := p.data, 0
	count, step := leadingOfOneLength(data, end-p.next)
	for ; i < len(dst) && int(positions[i]) < p.next+count; i++ {
		dst[i] = vector.AsString(data[(int(positions[i])-p.next)*step:][lengthBytes:step])
	}
	// Every value is put in the place of the next one wanted. A branch on which those are would be hard to predict.
	offset := count * step
	for position := p.next + count; i < len(dst); position++ {
		start := offset + lengthBytes
		if start > len(data) {
			return errShortPage
		}
		if offset = start + int(binary.LittleEndian.Uint32(data[offset:start])); offset > len(data) {
			return errShortPage
		}
		dst[i] = vector.AsString(data[start:offset])
		i += vector.Bit(int(positions[i]) == position)
	}
	p.data, p.next = data[offset:], end
	return nil
}

// leadingOfOneLength returns how many byte arrays, up to a limit, are whole and as long as the first,
// and how far apart they start. Codes and hashes are so, and need no wait for each length to load.
func leadingOfOneLength(data []byte, limit int) (count, step int) {
	if len(data) < lengthBytes {
		return 0, 0
	}
	length := binary.LittleEndian.Uint32(data)
	step = lengthBytes + int(length)
	for offset := 0; count < limit && offset+step <= len(data) && binary.LittleEndian.Uint32(data[offset:]) == length; offset += step {
		count++
	}
	return count, step
}

// skip passes the byte arrays before a position, or as many as lie whole in the page without so
// many bytes at its end.
func (p *plainValues) skip(position, without int) {
	data := p.data[:max(len(p.data)-without, 0)]
	count, step := leadingOfOneLength(data, position-p.next)
	offset, left := count*step, position-p.next-count
	for ; left > 0 && offset+lengthBytes <= len(data); left-- {
		end := offset + lengthBytes + int(binary.LittleEndian.Uint32(data[offset:offset+lengthBytes]))
		if end > len(data) {
			break
		}
		offset = end
	}
	p.data, p.next = p.data[offset:], position-left
}
