package snappy

// block is a run of elements whose copies stay inside it, and how far it is decoded.
type block struct {
	dst, src      []byte
	written, read int
}

// margin is more than the assembly reads or writes past where a literal and a copy start.
const margin = 3 * longestShort

// decode goes on until at least so many bytes are written. The last must use up src.
func (b *block) decode(until int) error {
	err := b.advance(until)
	if err == nil && b.written == len(b.dst) && b.read != len(b.src) {
		return errDamaged
	}
	return err
}

// advance is decode from a src that may go on past the block.
func (b *block) advance(until int) error {
	for b.written < until {
		if len(b.dst)-b.written > margin && len(b.src)-b.read > margin {
			decodeShort(b, min(until, len(b.dst)-margin), &tags)
		}
		if err := b.step(); err != nil {
			return err
		}
	}
	return nil
}

// step decodes one element of any kind, and is the judge of what is damaged.
func (b *block) step() error {
	length, offset, header := element(b.src[b.read:])
	if header == 0 || length > len(b.dst)-b.written {
		return errDamaged
	}
	out, rest := b.dst[b.written:b.written+length], b.src[b.read+header:]
	switch {
	case offset < 0 && length <= len(rest):
		b.read += copy(out, rest)
	case offset <= 0 || offset > b.written:
		return errDamaged
	default:
		// A copy that overlaps its own output repeats it.
		for done := 0; done < length; {
			done += copy(out[done:], b.dst[b.written-offset:b.written+done])
		}
	}
	b.written, b.read = b.written+length, b.read+header
	return nil
}
