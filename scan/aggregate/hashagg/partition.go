package hashagg

import (
	"slices"
	"sync"

	"prunefs/scan"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

const (
	partitionBits  = 6
	partitionCount = 1 << partitionBits
	// lastLevel is the last time that groups can be dealt out, counting from zero. Each level
	// uses up partitionBits of the upper half of the hash.
	lastLevel = 32/partitionBits - 1
)

func partitionOf(hash uint64, level int) uint8 {
	return uint8(hash << (partitionBits * level) >> (64 - partitionBits))
}

// Partition is all the flushed states of some keys.
type Partition struct {
	store  *spill.Store
	blocks []block
}

// block is a packed batch of keys and their states.
type block struct {
	chunk    spill.Chunk
	rows     int
	isRows   bool   // it has deferred rows, not states
	soleHash uint64 // of the key, if there is just one row
}

func (p Partition) largestBlock() (size int64) {
	for _, b := range p.blocks {
		size = max(size, int64(b.chunk.Size()))
	}
	return size
}

// hasOneHash reports whether dealing the partition out again would leave it in one piece.
func (p Partition) hasOneHash() bool {
	return !slices.ContainsFunc(p.blocks, func(b block) bool { return b.rows > 1 || b.soleHash != p.blocks[0].soleHash })
}

// partitions receives flushed tables. It is safe for parallel use.
type partitions struct {
	store *spill.Store

	mu     sync.Mutex
	blocks [partitionCount][]block
}

func newPartitions(env *scan.Env) *partitions {
	return &partitions{store: spill.NewStore(env.Budget, env.SpillDir)}
}

func (p *partitions) add(partition int, b block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blocks[partition] = append(p.blocks[partition], b)
}

// joinSmall returns the partitions, with neighbours joined where each is too little work for a task.
func (p *partitions) joinSmall() (joined []Partition) {
	const taskRows, taskBytes = 8 * vector.BatchRows, spill.ChunkSize // packed, so perhaps an eighth of their size
	var rows, bytes int
	for _, blocks := range p.blocks {
		if len(blocks) == 0 {
			continue
		}
		var moreRows, moreBytes int
		for _, b := range blocks {
			moreRows, moreBytes = moreRows+b.rows, moreBytes+b.chunk.Size()
		}
		rows, bytes = rows+moreRows, bytes+moreBytes
		if len(joined) == 0 || rows > taskRows || bytes > taskBytes {
			joined = append(joined, Partition{store: p.store})
			rows, bytes = moreRows, moreBytes
		}
		last := &joined[len(joined)-1]
		last.blocks = append(last.blocks, blocks...)
	}
	p.blocks = [partitionCount][]block{}
	return joined
}

func (p *partitions) close() { p.store.Close() }
