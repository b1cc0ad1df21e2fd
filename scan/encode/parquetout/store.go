package parquetout

import (
	"cmp"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/spill"
)

// pageStore keeps the compressed pages of a row group until it is whole, since they are made
// row by row and written column by column. Those that do not fit in memory wait on disk.
type pageStore struct {
	env    *scan.Env
	memory *budget.Allocator
	disk   *spill.File // nil until it is needed
	held   int64       // bytes in memory
	err    error       // the first failure of the disk
}

// piece is a page, or a part of a large one, in a pageStore.
type piece struct {
	data   []byte // nil if it is on disk
	offset int64
	size   int
}

// put stores some bytes, joined. A failure is left in s.err.
func (s *pageStore) put(parts ...[]byte) piece {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	const leastRecycled = 256 // a budget.Buffer would be mostly empty
	var data []byte
	if size < leastRecycled {
		data = make([]byte, size)
	} else {
		data = budget.Buffer(size)
	}
	rest := data
	for _, part := range parts {
		rest = rest[copy(rest, part):]
	}
	return s.keep(data)
}

// keep is put for a slice from budget.Grow, which it takes over.
func (s *pageStore) keep(data []byte) piece {
	p := piece{size: len(data)}
	if s.memory.Fits(int64(cap(data))) {
		s.memory.Charge(int64(cap(data)))
		s.held += int64(cap(data))
		p.data = data
		return p
	}
	defer budget.Recycle(data)
	if s.disk == nil {
		s.disk = spill.NewFile(s.env.Budget, s.env.SpillDir)
	}
	if s.err == nil {
		p.offset, s.err = s.disk.Append(data)
	}
	return p
}

// blockSize is the most that small pieces are joined into. Each block costs the spool about as much as copying this.
const blockSize = 128 << 10

// drain emits all the pieces in the store, in the order given, and empties it.
func (s *pageStore) drain(pieces []piece, emit func([]byte) error) error {
	defer s.reset()
	for len(pieces) > 0 && s.err == nil {
		count, size := 1, pieces[0].size
		for ; count < len(pieces) && size+pieces[count].size <= blockSize; count++ {
			size += pieces[count].size
		}
		block := pieces[0].data
		if count > 1 || block == nil {
			block = s.join(pieces[:count], size)
		}
		clear(pieces[:count])
		pieces = pieces[count:]
		if s.err == nil {
			s.err = emit(block)
		}
	}
	return s.err
}

func (s *pageStore) join(pieces []piece, size int) []byte {
	block := budget.Buffer(size)
	rest := block
	for _, p := range pieces {
		if p.data == nil {
			_, err := s.disk.ReadAt(rest[:p.size], p.offset)
			s.err = cmp.Or(s.err, err)
		}
		copy(rest, p.data)
		budget.Recycle(p.data)
		rest = rest[p.size:]
	}
	return block
}

// reset gives back the memory and the disk.
func (s *pageStore) reset() {
	s.memory.Charge(-s.held)
	if s.disk != nil {
		s.disk.Close()
	}
	s.held, s.disk = 0, nil
}
