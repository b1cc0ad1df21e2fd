package delta

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"prunefs/scan/vector"
)

// A block ends at whichever of these comes first. They bound the work of parsing
// one column's statistics, and keep offsets within 32 bits.
const (
	maxBlockRows  = 16 << 10
	maxBlockBytes = 2 << 20
)

// block is some file actions, by column. It never changes once it is finished.
type block struct {
	id      string // random, for cache keys
	version int64  // orders it against the blocks that it is merged with

	names                 texts
	removed               []bool
	sizes, modified, rows []int64
	partitionCodes        []int32 // positions in partitionValues
	partitionValues       []string
	deletions             []*deletionVector // may stop short of the last rows
	// Statistics repeat every column's name three times for each file, and are
	// seldom read twice, so their bytes are compressed.
	packedStats texts
}

func (b *block) len() int { return len(b.sizes) }

func (b *block) deletionsOf(row int32) *deletionVector {
	if int(row) < len(b.deletions) {
		return b.deletions[row]
	}
	return nil
}

// stats returns the statistics of every row.
func (b *block) stats() texts {
	if len(b.packedStats.bytes) == 0 {
		return b.packedStats
	}
	plain, err := s2.Decode(nil, b.packedStats.bytes)
	if err != nil {
		panic(err) // these bytes never left memory
	}
	return texts{bytes: plain, ends: b.packedStats.ends}
}

// action returns a row, given the block's stats.
func (b *block) action(row int32, stats texts) *fileAction {
	return &fileAction{
		name: b.names.at(row), size: b.sizes[row], modified: b.modified[row], rows: b.rows[row],
		partitionValues: b.partitionValues[b.partitionCodes[row]], stats: stats.at(row), deletions: b.deletionsOf(row),
	}
}

// size returns about how many bytes the block holds.
func (b *block) size() int64 {
	const fixed, perRow, perVector = 400, 37, 80
	size := fixed + perRow*cap(b.sizes) + cap(b.names.bytes) + cap(b.packedStats.bytes) + 8*cap(b.deletions)
	for _, values := range b.partitionValues {
		size += 24 + len(values)
	}
	for _, d := range b.deletions {
		if d != nil {
			size += perVector + len(d.location)
		}
	}
	return int64(size)
}

// texts is a column of strings that costs the garbage collector nothing.
type texts struct {
	bytes []byte
	ends  []uint32
}

func (t *texts) append(s string) {
	t.bytes = append(t.bytes, s...)
	t.ends = append(t.ends, uint32(len(t.bytes)))
}

func (t *texts) at(row int32) string {
	start := uint32(0)
	if row > 0 {
		start = t.ends[row-1]
	}
	return vector.AsString(t.bytes[start:t.ends[row]])
}

// blockBuilder copies file actions into blocks.
type blockBuilder struct {
	version  int64
	expected int // about how many more actions will come, to size the next block
	open     *block
	codes    map[string]int32 // of the open block's partition values
	done     []*block
}

func (b *blockBuilder) start(first *fileAction) {
	n := min(max(b.expected, 1), maxBlockRows, maxBlockBytes/(len(first.name)+len(first.stats))+1)
	b.codes = map[string]int32{}
	b.open = &block{
		id: rand.Text(), version: b.version,
		names:       texts{make([]byte, 0, n*(len(first.name)+4)), make([]uint32, 0, n)},
		packedStats: texts{make([]byte, 0, n*len(first.stats)*9/8), make([]uint32, 0, n)},
		removed:     make([]bool, 0, n), partitionCodes: make([]int32, 0, n),
		sizes: make([]int64, 0, n), modified: make([]int64, 0, n), rows: make([]int64, 0, n),
	}
}

func (b *blockBuilder) add(action *fileAction) {
	if b.open == nil {
		b.start(action)
	}
	b.expected--
	open := b.open
	code, ok := b.codes[action.partitionValues]
	if !ok {
		values := strings.Clone(action.partitionValues)
		code = int32(len(open.partitionValues))
		b.codes[values] = code
		open.partitionValues = append(open.partitionValues, values)
	}
	if action.deletions != nil {
		gap := make([]*deletionVector, open.len()-len(open.deletions))
		open.deletions = append(append(open.deletions, gap...), action.deletions)
	}
	open.names.append(action.name)
	open.packedStats.append(action.stats)
	open.removed = append(open.removed, action.removed)
	open.sizes = append(open.sizes, action.size)
	open.modified = append(open.modified, action.modified)
	open.rows = append(open.rows, action.rows)
	open.partitionCodes = append(open.partitionCodes, code)
	if open.len() == maxBlockRows || len(open.names.bytes)+len(open.packedStats.bytes) >= maxBlockBytes {
		b.finish()
	}
}

// finish closes the open block, and returns all the blocks so far.
func (b *blockBuilder) finish() []*block {
	if open := b.open; open != nil {
		if plain := open.packedStats.bytes; len(plain) > 0 {
			open.packedStats.bytes = slices.Clone(s2.Encode(nil, plain))
		}
		b.done, b.open = append(b.done, open), nil
	}
	return b.done
}
