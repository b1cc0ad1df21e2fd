package hashagg

import (
	"slices"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// index numbers distinct keys from zero. It takes encoded keys (see keyEncoder).
//
// It works a batch at a time, in short loops that let the processor wait for many cache misses
// at once. First every row is given the group that has its tag, the lower half of its hash, and
// only then are the keys compared, a column at a time. No two groups have the same tag: the rare
// row whose tag belongs to another key tries again with the next tag of a fixed sequence.
type index struct {
	keys       []keyColumn
	partitions []uint8 // of each group
	level      int     // at which partitions are chosen
	slots      []slot  // open addressing, at most half full
	appendOnly bool    // every row begins a group, and slots is not used

	hashes                         []uint64
	groups, added, unplaced, dealt []int32
}

// slot is a group plus one above its tag, or zero if it is empty.
type slot uint64

func (s slot) tag() uint32  { return uint32(s) }
func (s slot) group() int32 { return int32(s>>32) - 1 }

func newIndex(types []*vector.Type) *index {
	x := &index{}
	for _, t := range types {
		x.keys = append(x.keys, keyColumn{isText: isText(t)})
	}
	return x
}

func (x *index) len() int { return len(x.partitions) }

func (x *index) size() int64 {
	size := int64(8*cap(x.slots) + cap(x.partitions) + 4*cap(x.dealt))
	for i := range x.keys {
		size += x.keys[i].size()
	}
	return size
}

func (x *index) reset() {
	if x.len() == 0 {
		return
	}
	if !x.appendOnly {
		clear(x.slots)
	}
	x.partitions = x.partitions[:0]
	for i := range x.keys {
		x.keys[i].reset()
	}
}

// release gives its arrays to other users. It is not used again.
func (x *index) release() {
	x.slots = budget.Empty(x.slots)
	for i := range x.keys {
		x.keys[i].release()
	}
}

func (x *index) wouldGrow(more int) bool { return 2*(x.len()+more) > len(x.slots) }

// find returns the group of each row, lent until the next call.
func (x *index) find(keys []*vector.Vector, rows int) []int32 {
	return x.findHashed(keys, x.hash(keys, rows))
}

func (x *index) findHashed(keys []*vector.Vector, hashes []uint64) []int32 {
	if x.wouldGrow(len(hashes)) {
		x.grow(len(hashes))
	}
	x.groups = vector.Resize(x.groups, len(hashes))
	x.lookUp(keys, hashes, x.groups)
	return x.groups
}

// splitOff returns, in the memory of known, the rows whose tag is in its first slot. Each of the others, whose
// key is most likely new, becomes a group of rest, which is appendOnly, and is listed in rest.added.
func (x *index) splitOff(rest *index, keys []*vector.Vector, hashes []uint64, known []int32) []int32 {
	if rest.wouldGrow(len(hashes)) {
		rest.grow(len(hashes))
	}
	known, others := vector.Resize(known, len(hashes)), vector.Resize(rest.added, len(hashes))
	slots, mask, count := x.slots, uint32(len(x.slots)-1), 0
	for row, hash := range hashes {
		known[count], others[row-count] = int32(row), int32(row)
		count += vector.Bit(slots[uint32(hash)&mask].tag() == uint32(hash))
	}
	rest.added = others[:len(hashes)-count]
	rest.add(keys, hashes)
	return known[:count]
}

func (x *index) lookUp(keys []*vector.Vector, hashes []uint64, groups []int32) {
	if x.appendOnly {
		x.numberAll(groups)
	} else {
		x.findTags(hashes, groups)
	}
	x.add(keys, hashes)
	if len(x.added) == len(hashes) {
		return
	}
	collided := x.mismatches(keys, groups)
	if len(collided) == 0 {
		return
	}
	keys, hashes = new(gatherer).gather(keys, collided), vector.Pick(nil, hashes, collided)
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
	x.prefetch(hashes)
	for i, hash := range hashes { // most rows of a known key find it in their first slot
		s := slots[uint32(hash)&mask]
		if s.tag() != uint32(hash) {
			s = 0
		}
		groups[i] = s.group()
	}
	x.unplaced, x.added = vector.Resize(x.unplaced, len(hashes)), vector.Resize(x.added, len(hashes))[:0]
	rows, count := x.unplaced, 0
	for i, group := range groups {
		rows[count] = int32(i)
		count += int(uint32(group) >> 31)
	}
	for distance := uint32(0); count > 0; distance++ {
		count = x.probe(rows[:count], distance, hashes, groups)
	}
}

// prefetch loads the first slot of each hash.
func (x *index) prefetch(hashes []uint64) {
	if 8*len(x.slots) <= simd.CacheBytes {
		return
	}
	x.unplaced = vector.Resize(x.unplaced, len(hashes))
	places, mask := x.unplaced[:len(hashes)], uint32(len(x.slots)-1)
	for i, hash := range hashes {
		places[i] = int32(uint32(hash) & mask)
	}
	simd.PrefetchRows(x.slots, 1, places)
}

// probe tries one slot for each of some rows, at a distance from its first. It moves to the front
// the rows that must try the next, and counts them. It has no branch, since none could be predicted.
// The distance is applied by XOR, which keeps a row's first eight tries in one line of the cache.
func (x *index) probe(rows []int32, distance uint32, hashes []uint64, groups []int32) (unplaced int) {
	slots, added, count := x.slots, x.added[:cap(x.added)], len(x.added)
	groups = groups[:len(hashes)]
	next := slot(x.len()+count+1) << 32
	for _, row := range rows {
		tag := uint32(hashes[row])
		place := &slots[(tag^distance)&uint32(len(slots)-1)]
		s := *place
		isNew := vector.Bit(s == 0)
		s |= (next | slot(tag)) & slot(-isNew)
		*place, groups[row], added[count], rows[unplaced] = s, s.group(), row, row
		next, count, unplaced = next+slot(isNew)<<32, count+isNew, unplaced+vector.Bit(s.tag() != tag)
	}
	x.added = added[:count]
	return unplaced
}

// numberAll is findTags that lets every row begin a group.
func (x *index) numberAll(groups []int32) {
	x.added = vector.Resize(x.added, len(groups))
	added, first := x.added[:len(groups)], int32(x.len())
	for i := range groups {
		added[i], groups[i] = int32(i), first+int32(i)
	}
}

// add keeps the keys of the rows that began a group.
func (x *index) add(keys []*vector.Vector, hashes []uint64) {
	first := x.len()
	x.partitions = x.partitions[:first+len(x.added)]
	partitions, level := x.partitions[first:], x.level
	for i, row := range x.added[:len(partitions)] {
		partitions[i] = partitionOf(hashes[row], level)
	}
	for i := range x.keys {
		x.keys[i].add(keys, x.added)
		keys = keys[x.keys[i].width():]
	}
}

// export appends the encoded keys of some groups, lent until the index is next used.
func (x *index) export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	for i := range x.keys {
		columns = x.keys[i].export(columns, groups)
	}
	return columns
}

// mismatches returns, in order, the rows whose key is not that of their group.
func (x *index) mismatches(keys []*vector.Vector, groups []int32) (rows []int32) {
	for i := range x.keys {
		rows = x.keys[i].appendUnequal(rows, keys, groups)
		keys = keys[x.keys[i].width():]
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// grow makes room for so many more groups.
func (x *index) grow(more int) {
	size := max(len(x.slots), 16)
	for size < 2*(x.len()+more) {
		size *= 2
	}
	old := x.slots
	x.slots, _ = budget.Extend([]slot(nil), size)
	clear(x.slots)
	used := 0
	for _, s := range old { // a branch on each would be hard to predict
		old[used] = s
		used += vector.Bit(s != 0)
	}
	x.insert(old[:used])
	budget.Empty(old)
	room := size/2 - x.len()
	x.partitions = slices.Grow(x.partitions, room)
	for i := range x.keys {
		x.keys[i].grow(room)
	}
}

// insert puts each of some slots that are not in the table into its first free place.
func (x *index) insert(slots []slot) {
	mask := uint32(len(x.slots) - 1)
	for _, s := range slots {
		distance := uint32(0)
		for x.slots[(s.tag()^distance)&mask] != 0 {
			distance++
		}
		x.slots[(s.tag()^distance)&mask] = s
	}
}

// favourEarlyGroups gives a contested slot to the group that began first, whose key is likely to be the commoner.
// It leaves room to look up a batch, since growing would undo that.
func (x *index) favourEarlyGroups() {
	x.grow(vector.BatchRows)
	used := slices.DeleteFunc(slices.Clone(x.slots), func(s slot) bool { return s == 0 })
	slices.Sort(used)
	clear(x.slots)
	x.insert(used)
}

// byPartition returns the groups from up to to of each partition, lent until the next call.
func (x *index) byPartition(from, to int) (groups [partitionCount][]int32) {
	var counts [partitionCount]int
	for _, p := range x.partitions[from:to] {
		counts[p]++
	}
	x.dealt = vector.Resize(x.dealt, to-from)
	all := x.dealt
	for p, count := range counts {
		groups[p], all = all[:0:count], all[count:]
	}
	for i, p := range x.partitions[from:to] {
		groups[p] = append(groups[p], int32(from+i))
	}
	return groups
}
