package parquet

import (
	"sort"
	"sync"

	"github.com/parquet-go/parquet-go/format"
)

// A page of text may be too large for slices to hold between them, and only reading it tells where a value
// starts. But if its blocks stand alone, each slice streams the page itself, from as near to its
// own rows as any slice has come. Only the levels are shared.
//
// So where its pieces end depends on timing, and must not decide where a batch does. In a list it would.

// resumes reports whether slices read a page of some size in that way, if its encoding allows.
func (c *Chunk) resumes(leaf *Node, pageBytes int64, access Access) bool {
	return leaf.Repeated == 0 && c.hasLoneBlocks() && pageBytes >= largePage && c.streams(leaf, pageBytes, access)
}

// canResume reports whether the page at hand is such a page.
func (r *leafReader) canResume() bool {
	h := r.header
	return h.encoding == format.Plain && r.pager.chunk.resumes(r.leaf, int64(h.uncompressed), r.group.access) && r.canStream()
}

// resumePoint is a value of a streamed page, and a place before it from which to decompress.
type resumePoint struct {
	position int
	from     blockPlace
	skip     int // how many bytes lie between them
}

// resumePoints is those that the slices have reached in one page, in order. The first is its first value.
type resumePoints struct {
	mu      sync.Mutex
	reached []resumePoint
}

// loadLevels is loadForAll for such a page.
func (r *leafReader) loadLevels() error {
	err := r.beginStream(streamCodecs[r.pager.chunk.Codec])
	if err == nil {
		err = damagedPage(r.header, r.decodePage(nil))
	}
	r.points = &resumePoints{reached: []resumePoint{{from: startOf(r.header), skip: r.levelBytes(r.page)}}}
	r.dropPage()
	r.stream, r.piece, r.plain.plainPage = nil, piece{}, plainPage{}
	return err
}

// resumeNear notes how far the stream has come, and moves it as near to a position as another slice has.
// It reports whether it moved.
func (r *leafReader) resumeNear(position int) (moved bool, _ error) {
	s, points := r.stream, r.points
	points.mu.Lock()
	skip := s.filledFrom.left - s.unseen() - s.rest
	if points.reached[len(points.reached)-1].position < r.piece.to && skip >= 0 {
		points.reached = append(points.reached, resumePoint{r.piece.to, s.filledFrom, skip})
	}
	after := sort.Search(len(points.reached), func(i int) bool { return points.reached[i].position > position })
	point := points.reached[after-1]
	points.mu.Unlock()
	if r.page != nil && point.from.left >= s.left {
		return false, nil
	}
	r.dropPage()
	s.blockPlace, s.ahead, r.piece.to = point.from, 0, point.position
	if point.from != startOf(r.header) {
		s.blocks = s.open(0)
	}
	data, err := r.nextPiece(0, point.skip)
	if err == nil {
		r.findValues(data[point.skip:])
	}
	return true, err
}
