// Package snappy decompresses Snappy pages, whole or only where they are needed.
//
// Columns of numbers compress to elements of a few bytes in no predictable order, on which
// the usual decoders mispredict a branch for each. This one takes each copy with the
// literal before it, which may be of no bytes. Ascending ids and times, where one such pair
// follows another for long, have a loop of their own.
//
// Most writers compress each 64 KiB on its own:
//
//	src  | size | elements … | elements … | elements … |
//	dst         |<- 64 KiB ->|<- 64 KiB ->|<- rest ->|
//
// survey.go finds those blocks, and checks that they fill the page, in under half the time
// that decoding takes. A reader of a few values then decodes only the blocks that hold them.
// stream.go takes them in turn, for a page that is too large to hold.
//
// Compressing is left to the library, but for the one kind of page in ascending.go.
//
// The inner loops are in assembly. Without AVX2, the library decodes every page whole.
package snappy

import (
	"cmp"
	"encoding/binary"
	"errors"

	library "github.com/klauspost/compress/snappy"
)

var errDamaged = errors.New("its Snappy data is damaged")

// BlockSize is how much most writers compress on its own.
const BlockSize = 64 << 10

// Decode fills dst exactly from src, or fails.
func Decode(dst, src []byte) error {
	whole, err := open(dst, src)
	if err != nil {
		return err
	}
	if hasAssembly {
		return whole.decode(len(dst))
	}
	// Its quicker Decode also takes S2's extensions, which here can only be damage.
	if _, err := library.DecodeStrict(dst, src); err != nil {
		return errDamaged
	}
	return nil
}

// DecodeInSteps is Decode for a large page. It calls pause after about each step bytes.
func DecodeInSteps(dst, src []byte, step int, pause func() error) error {
	if !hasAssembly {
		return Decode(dst, src)
	}
	whole, err := open(dst, src)
	for err == nil && whole.written < len(dst) {
		err = cmp.Or(whole.decode(min(whole.written+step, len(dst))), pause())
	}
	return err
}

func open(dst, src []byte) (block, error) {
	size, header := binary.Uvarint(src)
	if header <= 0 || size != uint64(len(dst)) {
		return block{}, errDamaged
	}
	return block{dst: dst, src: src[header:]}, nil
}

// Partial decodes the parts of a page that are asked for. Its zero value has none left to decode.
type Partial struct {
	whole  block
	blocks []block
	survey survey
}

// Begin is Decode, but may leave some of dst for Fill. src must last as long as that is called.
func (p *Partial) Begin(dst, src []byte) (err error) {
	p.End()
	// A page that hardly shrank is long literals, which are quick to copy.
	if hasAssembly && len(dst) > 2*BlockSize && len(src) < len(dst)-len(dst)/16 {
		p.whole, err = open(dst, src)
		if err != nil {
			return err
		}
		p.blocks = p.survey.appendBlocks(p.blocks, p.whole)
		if len(p.blocks) > 0 {
			return nil
		}
	}
	return Decode(dst, src)
}

// Fill makes dst valid from one offset up to another.
func (p *Partial) Fill(from, to int) error {
	for i := from / BlockSize; i < len(p.blocks) && i*BlockSize < to; i++ {
		if b := &p.blocks[i]; b.decode(min(to-i*BlockSize, len(b.dst))) != nil {
			// A copy may rightly reach into an earlier block. This also tells that from damage.
			defer p.End()
			return p.whole.decode(len(p.whole.dst))
		}
	}
	return nil
}

// End forgets the page.
func (p *Partial) End() {
	clear(p.blocks)
	p.whole, p.blocks = block{}, p.blocks[:0]
}
