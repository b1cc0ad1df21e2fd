package zstd

// Partial decodes a page only as far as it is asked to. Its zero value has nothing left to decode.
//
// It stops only after blocks that each gave exactly BlockSize bytes, in a frame of as many
// blocks as that implies and with no checksum. The end of the page could then tell no more about
// those blocks, so damage to them is found as surely as by decoding it all.
type Partial struct {
	decoder *Decoder
	frame   *frame // nil once the page is whole
}

// Begin starts on a page, or reports false if it must be decoded whole. dst and src must last until End.
func (p *Partial) Begin(d *Decoder, dst, src []byte) bool {
	p.End()
	if !canTake(dst) || len(dst) <= BlockSize {
		return false
	}
	p.decoder, p.frame = d, d.frames.TakeOrNew()
	f := p.frame
	ok := f.begin(len(dst), src)
	if f.page = dst; !ok || f.hasChecksum || countBlocks(f.source) != (len(dst)-1)/BlockSize+1 {
		p.End()
	}
	return p.frame != nil
}

// countBlocks follows the headers of a frame's blocks. It returns zero unless they end with the source.
func countBlocks(c cursor) (count int) {
	for last := false; !last && !c.short; count++ {
		var kind, size int
		if kind, size, last = readBlockHeader(&c); kind == repeated {
			size = 1
		}
		c.bytes(size)
	}
	if c.short || len(c.data) > 0 {
		return 0
	}
	return count
}

// Fill makes dst valid up to an offset. If it reports false, the page is for the library to decode.
func (p *Partial) Fill(to int) bool {
	for f := p.frame; p.frame != nil && (f.written < to || f.written != f.blocks*BlockSize); {
		ok := f.next()
		if !ok || f.ended {
			ok = ok && f.isWhole()
			p.End()
			return ok
		}
	}
	return true
}

// Filled returns how much of the page is valid, unless nothing is left to decode.
func (p *Partial) Filled() (n int, unfinished bool) {
	if p.frame == nil {
		return 0, false
	}
	return p.frame.written, true
}

// End forgets the page.
func (p *Partial) End() {
	if p.frame != nil {
		p.decoder.release(p.frame)
	}
	*p = Partial{}
}
