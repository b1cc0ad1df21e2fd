// Package zstd is a quick way to decompress Zstandard pages whose size is known.
//
// It is here because decompression is most of an export of text, and klauspost/compress is
// slower than the C decoder that other engines use.
//
// The time goes to two loops: one for the short matches of text and integers (sequences.go), and
// one for the Huffman-coded literals of floats and hashes (huffman.go). They are written here for
// AVX2 and BMI2, with just enough around them to read a page that is one ordinary frame (RFC 8878).
// The caller gives everything else to the library: other processors, several frames, dictionaries,
// and whatever looks damaged. So the library is the portable twin, and words every error.
package zstd

import "prunefs/scan/budget"

// Padding is how much spare capacity a page needs. It may be overwritten.
const Padding = 32

// Decoder keeps tables and buffers from one page to the next. Its zero value is ready, and
// may be used in parallel.
type Decoder struct{ frames budget.Pool[frame] }

// Try fills dst exactly, or reports false and leaves anything in it.
func (d *Decoder) Try(dst, src []byte) bool { return d.TryInSteps(dst, src, len(dst)+1, nil) }

// TryInSteps is Try with a call of pause after about each step bytes. It gives up if that fails.
func (d *Decoder) TryInSteps(dst, src []byte, step int, pause func() error) bool {
	if !canTake(dst) {
		return false
	}
	f := d.frames.TakeOrNew()
	defer d.release(f)
	ok := f.begin(len(dst), src)
	f.page = dst
	for paused := 0; ok && !f.ended; {
		if ok = f.next(); ok && f.written-paused >= step {
			paused, ok = f.written, pause() == nil
		}
	}
	return ok && f.isWhole()
}

func canTake(dst []byte) bool { return hasKernel() && cap(dst)-len(dst) >= Padding }

func (d *Decoder) release(f *frame) {
	f.progress = progress{}
	d.frames.Put(f)
}
