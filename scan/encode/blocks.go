package encode

import (
	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Blocks start small, so that the first line comes early and a sparse part wastes
// little, and double up to the most that the kernel reads at once.
const (
	firstBlock = 64 << 10
	fullBlock  = 1 << 20
)

// BlockWriter gathers the bytes of a segment into the blocks that its Produce emits.
// Once emit has failed, what is written is dropped and every call returns that error.
type BlockWriter struct {
	emit  func([]byte) error
	block []byte
	next  int // the size of the next block
	err   error
}

// NewBlockWriter returns a writer, which must be flushed at its end.
func NewBlockWriter(emit func(block []byte) error) *BlockWriter {
	return &BlockWriter{emit: emit, next: firstBlock}
}

func (w *BlockWriter) Write(p []byte) (int, error) {
	w.add(vector.AsString(p))
	return len(p), w.err
}

func (w *BlockWriter) add(s string) {
	for s != "" && w.err == nil {
		w.makeRoom(1)
		n := min(len(s), cap(w.block)-len(w.block))
		w.block, s = append(w.block, s[:n]...), s[n:]
	}
}

// addEscaped adds a piece of a value, with replacements that at most double it.
func (w *BlockWriter) addEscaped(escaper *simd.Escaper, piece string) {
	w.makeRoom(2*len(piece) + simd.EscapeSlack)
	w.block, _ = escaper.Append(w.block, piece)
}

// makeRoom starts another block unless n more bytes fit in this one.
func (w *BlockWriter) makeRoom(n int) {
	if n <= cap(w.block)-len(w.block) {
		return
	}
	w.err = w.Flush()
	size := max(w.next, n)
	w.block, w.next = budget.Buffer(size)[:0], min(2*size, fullBlock)
}

// Flush emits what has been written so far.
func (w *BlockWriter) Flush() error {
	if len(w.block) > 0 && w.err == nil {
		w.err = w.emit(w.block)
	} else {
		budget.Recycle(w.block)
	}
	w.block = nil
	return w.err
}
