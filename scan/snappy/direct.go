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
		if err != nil || missing > left {
			return errDamaged
		}
		// The same read brings the head of what follows, into the place of bytes yet to be written.
		cut := b.src[b.read:] // the start of a header, if anything
		ahead := dst[b.written:][:min(headSize-len(cut), left-missing, len(dst)-b.written)]
		if err := src.ReadNext(dst[b.written-missing : b.written+len(ahead)]); err != nil {
			return err
		}
		b.src, b.read, left = append(append(head[:0], cut...), ahead...), 0, left-missing-len(ahead)
		if left == 0 {
			return b.decode(len(dst))
		}
		if len(ahead) == 0 || reads > freeReads+b.written/bytesPerRead { // or the literals are short after all
			if b.src, err = src.Rest(len(b.src)); err != nil {
				return err
			}
			return b.decode(len(dst))
		}
	}
}

// decodeAtHand decodes as far as the source goes. If that ends within a literal, it returns
// how many bytes of that are missing, and counts them as written.
func (b *block) decodeAtHand() (missing int, err error) {
	for err == nil {
		length, offset, header := element(b.src[b.read:])
		if header == 0 {
			break
		}
		if rest := b.src[b.read+header:]; offset < 0 && length > len(rest) && length <= len(b.dst)-b.written {
			out := b.dst[b.written:][:length]
			b.written, b.read = b.written+length, len(b.src)
			return length - copy(out, rest), nil
		}
		err = b.step()
	}
	return 0, err
}
