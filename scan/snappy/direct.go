package snappy

// Source is a compressed page that is still in its file. Offsets count from the page's start.
type Source struct {
	Size   int
	ReadAt func(p []byte, offset int) error
	// Rest returns all the bytes from an offset on.
	Rest func(offset int) ([]byte, error)
}

// DecodeFrom is Decode for a page that hardly shrank, of which only start has been read. Such a
// page is mostly long literals, and reading each straight into its place spares copying them.
func DecodeFrom(dst, start []byte, src Source) error {
	const headSize, freeReads, bytesPerRead = 256, 4, 8 << 10
	b, err := open(dst, start)
	if err != nil {
		return err
	}
	head, offset := make([]byte, headSize), len(start) // where b.src ends
	for reads := 0; ; reads++ {
		missing, err := b.decodeAtHand()
		if err != nil || len(missing) > src.Size-offset {
			return errDamaged
		}
		if err := src.ReadAt(missing, offset); err != nil {
			return err
		}
		cut := b.src[b.read:] // the start of a header, if anything
		offset += len(missing)
		if offset == src.Size || reads > freeReads+b.written/bytesPerRead {
			b.read = 0
			if b.src, err = src.Rest(offset - len(cut)); err != nil {
				return err
			}
			return b.decode(len(dst))
		}
		kept := copy(head, cut)
		b.src, b.read = head[:min(headSize, kept+src.Size-offset)], 0
		if err := src.ReadAt(b.src[kept:], offset); err != nil {
			return err
		}
		offset += len(b.src) - kept
	}
}

// decodeAtHand decodes as far as the source goes. If that ends within a literal, it returns
// the place of the bytes that are missing, and counts them as written.
func (b *block) decodeAtHand() (missing []byte, err error) {
	for err == nil {
		length, offset, header := element(b.src[b.read:])
		if header == 0 {
			break
		}
		if rest := b.src[b.read+header:]; offset < 0 && length > len(rest) && length <= len(b.dst)-b.written {
			out := b.dst[b.written:][:length]
			b.written, b.read = b.written+length, len(b.src)
			return out[copy(out, rest):], nil
		}
		err = b.step()
	}
	return nil, err
}
