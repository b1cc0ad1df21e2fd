package snappy

// place is the start of an element: the bytes read before it and, in the high half, the
// bytes written. One addition moves both.
type place uint64

func placeAt(read, written int) place { return place(written)<<32 + place(read) }

func (p place) read() int    { return int(uint32(p)) }
func (p place) written() int { return int(p >> 32) }

const (
	scouts = 8
	// pace is how many elements a scout passes between two marks.
	pace = 64
	// unsure is how many rounds a scout is given to find its feet.
	unsure = 2
)

// survey finds where a page's blocks start.
//
// Following the elements from the start would wait for every tag. So scouts start all
// over the page, in the middle of an element as likely as not, and run side by side. A
// few false steps bring each onto a true element, and from there it cannot stray. That is
// not taken on trust: a scout's marks count only from one that the true path arrives at.
type survey struct {
	marks [scouts][]place // their bytes written count from wherever the scout began
	ends  []int
}

// appendBlocks appends nothing unless an element starts at every multiple of BlockSize,
// and the elements fill the page exactly.
func (s *survey) appendBlocks(blocks []block, page block) []block {
	ends := s.blockEnds(page.src, len(page.dst))
	if len(ends)*BlockSize < len(page.dst) || ends[len(ends)-1] != len(page.src) {
		return blocks
	}
	start := 0
	for i, end := range ends {
		blocks = append(blocks, block{dst: page.dst[i*BlockSize : min((i+1)*BlockSize, len(page.dst))], src: page.src[start:end]})
		start = end
	}
	return blocks
}

// blockEnds returns where in src each block ends, as far as it finds them. src starts with
// a block, and the page has size bytes from there on.
func (s *survey) blockEnds(src []byte, size int) []int {
	s.scout(src)
	path := truePath{src: src, size: size, ends: s.ends[:0]}
	for _, marks := range s.marks {
		for len(marks) > 0 && !path.lost && path.at.read() != marks[0].read() {
			if path.at.read() > marks[0].read() {
				marks = marks[1:]
			} else {
				path.step()
			}
		}
		for i := 1; i < len(marks) && !path.lost; i++ {
			path.leap(marks[i] - marks[i-1])
		}
	}
	for !path.lost && path.at.read() < len(src) {
		path.step()
	}
	s.ends = path.ends
	return s.ends
}

// scout leaves marks in an equal share of src for each scout.
func (s *survey) scout(src []byte) {
	share := max(len(src)-(pace+1)*longestShort, 0) / scouts
	var at [scouts]place
	var finished [scouts]bool
	for i := range at {
		at[i], s.marks[i] = placeAt(i*share, 0), s.marks[i][:0]
	}
	for round, busy := 0, min(share, 1)*scouts; busy > 0; round++ {
		stride(&at, &src[0], &tags)
		for i, p := range at {
			if finished[i] {
				at[i] = 0 // it only keeps step with the others
				continue
			}
			if tags.stride[src[p.read()]] == 0 {
				// A false step may look like a long literal. The scout then starts afresh.
				next, whole := after(p, src)
				if !whole || next.read()-p.read() > 2*BlockSize || i > 0 && round < unsure {
					next, s.marks[i] = p+1, s.marks[i][:0]
				}
				p = next
			}
			finished[i] = p.read() >= (i+1)*share
			if finished[i] {
				at[i], busy = 0, busy-1
			} else {
				at[i], s.marks[i] = p, append(s.marks[i], p)
			}
		}
	}
}

// after returns the place after the element at p, or the end and false if src lacks some of it.
func after(p place, src []byte) (place, bool) {
	if p.read() < len(src)-longestShort && tags.stride[src[p.read()]] != 0 {
		return p + tags.stride[src[p.read()]], true
	}
	length, offset, size := element(src[p.read():])
	if size > 0 && offset < 0 {
		size += length
	}
	if size == 0 || size > len(src)-p.read() {
		return placeAt(len(src), 0), false
	}
	return p + placeAt(size, length), true
}

// truePath follows a page's elements from the first, and cuts it into blocks.
type truePath struct {
	src  []byte
	size int   // of the page
	ends []int // of its blocks, in src
	at   place
	lost bool // src is damaged or cut short, or has no blocks
}

func (t *truePath) blockEnd() int { return min((len(t.ends)+1)*BlockSize, t.size) }

func (t *truePath) step() {
	next, whole := after(t.at, t.src)
	t.at, t.lost = next, !whole || next.written() > t.blockEnd()
	if !t.lost && next.written() == t.blockEnd() {
		t.ends = append(t.ends, next.read())
	}
}

// leap passes some elements at once, unless a block ends among them.
func (t *truePath) leap(distance place) {
	if distance.written() < t.blockEnd()-t.at.written() {
		t.at += distance
		return
	}
	for end := t.at.read() + distance.read(); !t.lost && t.at.read() < end; {
		t.step()
	}
}
