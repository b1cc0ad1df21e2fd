package hashagg

import (
	"slices"

	"prunefs/scan/vector"
)

// index numbers distinct keys in the order they come. It takes encoded keys (see keyEncoder).
//
// It works a batch at a time, in short loops that let the processor wait for many cache misses
// at once. First every row is given the group that has its tag, the lower half of its hash, and
// only then are the keys compared, a column at a time. No two groups have the same tag: the rare
// row whose tag belongs to another key tries again with the next tag of a fixed sequence.
type index struct {
	keys       []*vector.Builder // for each column, the key of each group
	partitions []uint8           // of each group
	level      int               // at which partitions are chosen
	slots      []slot            // open addressing, at most half full

	hashes        []uint64
	groups, added []int32
	picked        vector.Vector
	stored        []string
	prefetched    byte // a sum of loaded bytes, which keeps the compiler from dropping the loads
}

type slot struct {
	tag   uint32
	group int32 // plus one, so that zero is an empty slot
}

func newIndex(types []*vector.Type) *index {
	x := &index{}
	for _, t := range types {
		x.keys = append(x.keys, vector.NewBuilder(t))
	}
	return x
}

func (x *index) len() int { return len(x.partitions) }

// size includes what byPartition will need.
func (x *index) size() int64 {
	size := int64(8*len(x.slots) + 5*cap(x.partitions))
	for _, key := range x.keys {
		size += key.Size()
	}
	return size
}

func (x *index) reset() {
	if x.len() == 0 {
		return
	}
	clear(x.slots)
	x.partitions = x.partitions[:0]
	for _, key := range x.keys {
		clear(key.Vector().Strings) // so that their bytes can be collected
		key.Reset()
	}
}

func (x *index) wouldGrow(more int) bool { return 2*(x.len()+more) > len(x.slots) }

// find returns the group of each row, lent until the next call.
func (x *index) find(keys []*vector.Vector, rows int) []int32 {
	if x.wouldGrow(rows) {
		x.grow(rows)
	}
	x.hashes, x.groups = hashRows(x.hashes, keys, rows), vector.Resize(x.groups, rows)
	x.lookUp(keys, x.hashes, x.groups)
	return x.groups
}

func (x *index) lookUp(keys []*vector.Vector, hashes []uint64, groups []int32) {
	x.findTags(hashes, groups)
	if len(x.added) > 0 {
		x.addKeys(keys)
	}
	if len(x.added) == len(hashes) {
		return
	}
	collided := x.mismatches(keys, groups)
	if len(collided) == 0 {
		return
	}
	keys, hashes = slices.Clone(keys), vector.Pick(nil, hashes, collided)
	for i, key := range keys {
		keys[i] = new(vector.Vector).Gather(key, collided)
	}
	for i, hash := range hashes {
		// The upper half stays, since it chooses the partition. An odd step visits every tag.
		upper := hash >> 32
		hashes[i] = upper<<32 | uint64(uint32(hash+(upper|1)))
	}
	found := make([]int32, len(collided))
	x.lookUp(keys, hashes, found)
	for i, row := range collided {
		groups[row] = found[i]
	}
}

// findTags sets each row's group by its tag alone, and lists in x.added the rows that began one.
func (x *index) findTags(hashes []uint64, groups []int32) {
	slots, mask := x.slots, uint32(len(x.slots)-1)
	groups = groups[:len(hashes)]
	for i, hash := range hashes { // only to load the slots into the cache
		groups[i] = slots[uint32(hash)&mask].group
	}
	x.added = x.added[:0]
	for i, hash := range hashes {
		tag := uint32(hash)
		s := &slots[tag&mask]
		for at := tag + 1; s.tag != tag && s.group != 0; at++ {
			s = &slots[at&mask]
		}
		if s.group == 0 {
			x.added = append(x.added, int32(i))
			x.partitions = append(x.partitions, partitionOf(hash, x.level))
			*s = slot{tag, int32(x.len())}
		}
		groups[i] = s.group - 1
	}
}

func (x *index) addKeys(keys []*vector.Vector) {
	for i, key := range keys {
		if len(x.added) < key.Len {
			key = x.picked.Gather(key, x.added)
		}
		x.keys[i].Append(key)
	}
}

// mismatches returns, in order, the rows whose key is not that of their group.
func (x *index) mismatches(keys []*vector.Vector, groups []int32) (rows []int32) {
	for i, key := range keys {
		stored := x.keys[i].Vector()
		if stored.Type.Storage() == vector.Ints {
			rows = appendUnequalInts(rows, key.Ints, stored.Ints, groups)
		} else {
			rows = x.appendUnequalStrings(rows, key.Strings, stored.Strings, groups)
		}
		if len(key.Nulls) == 0 && len(stored.Nulls) == 0 {
			continue
		}
		for row, group := range groups {
			if (len(key.Nulls) > 0 && key.Nulls[row]) != (len(stored.Nulls) > 0 && stored.Nulls[group]) {
				rows = append(rows, int32(row))
			}
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

func appendUnequalInts(rows []int32, keys, stored []int64, groups []int32) []int32 {
	for row, key := range keys[:len(groups)] {
		if key != stored[groups[row]] {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func (x *index) appendUnequalStrings(rows []int32, keys, stored []string, groups []int32) []int32 {
	x.stored = vector.Pick(x.stored, stored, groups)
	var sum byte
	for _, s := range x.stored {
		if s != "" {
			sum += s[0] + s[len(s)-1]
		}
	}
	x.prefetched = sum
	for row, s := range x.stored {
		if s != keys[row] {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// grow makes room for so many more groups.
func (x *index) grow(more int) {
	size := max(len(x.slots), 16)
	for size < 2*(x.len()+more) {
		size *= 2
	}
	old, mask := x.slots, uint32(size-1)
	x.slots = make([]slot, size)
	for _, s := range old {
		if s.group != 0 {
			at := s.tag
			for x.slots[at&mask].group != 0 {
				at++
			}
			x.slots[at&mask] = s
		}
	}
	// Left to append, the keys would grow by a quarter at a time, and be copied far more often.
	room := size/2 - x.len()
	x.partitions = slices.Grow(x.partitions, room)
	for _, key := range x.keys {
		if v := key.Vector(); v.Type.Storage() == vector.Ints {
			v.Ints = slices.Grow(v.Ints, room)
		} else {
			v.Strings = slices.Grow(v.Strings, room)
		}
	}
}

// byPartition returns the groups of each partition.
func (x *index) byPartition() (groups [partitionCount][]int32) {
	var counts [partitionCount]int
	for _, p := range x.partitions {
		counts[p]++
	}
	all := make([]int32, x.len())
	for p, count := range counts {
		groups[p], all = all[:0:count], all[count:]
	}
	for group, p := range x.partitions {
		groups[p] = append(groups[p], int32(group))
	}
	return groups
}
