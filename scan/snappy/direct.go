package snappy

// Source is the rest of a compressed page, which is still in its file.
type Source interface {
	// ReadNext fills p with the next bytes.
	ReadNext(p []byte) error
	// Rest returns all that are left, after so many of the last ones again.
	Rest(back int) ([]byte, error)
}

// DecodeFrom is Decode for a page of some size that hardly shrank, of which only start has been read.
// Such a page is mostly long literals, and reading each straight into its place spares copying them.
func DecodeFrom(dst, start []byte, size int, src Source) error {
	const headSize, freeReads, bytesPerRead = 256, 4, 8 << 10
	b, err := open(dst, start)
	if err != nil {
		return err
	}
	head, left := make([]byte, headSize), size-len(start)
	for reads := 0; ; reads++ {
		missing, err := b.decodeAtHand()
		if err != nil || len(missing) > left {
			return errDamaged
		}
		if err := src.ReadNext(missing); err != nil {
			return err
		}
		cut := b.src[b.read:] // the start of a header, if anything
		left, b.read = left-len(missing), 0
		if left == 0 || reads > freeReads+b.written/bytesPerRead { // or the literals are short after all
			if b.src, err = src.Rest(len(cut)); err != nil {
				return err
			}
			return b.decode(len(dst))
		}
		b.src = head[:min(headSize, copy(head, cut)+left)]
		if err := src.ReadNext(b.src[len(cut):]); err != nil {
			return err
		}
		left -= len(b.src) - len(cut)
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
