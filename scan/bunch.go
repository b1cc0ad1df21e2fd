package scan

import "iter"

// Bunched puts small parts that follow each other together, for one task to produce in turn. A task for
// each would spend much of its time on starting, and on waking the next. Only parts for which
// canJoin is true are put together. That may be nil.
//
// A bunch is a small share of the parts before it, so that the first rows come soon and few parts still keep all threads busy.
func Bunched(parts iter.Seq2[Part, error], canJoin func(Part) bool) iter.Seq2[[]Part, error] {
	const mostBytes, mostParts, shareOfEarlier = 2 << 20, 32, 16
	return func(yield func([]Part, error) bool) {
		var bunch []Part
		var bytes int64
		yielded := 0
		flush := func() bool {
			full := bunch
			bunch, bytes, yielded = nil, 0, yielded+len(full)
			return full == nil || yield(full, nil)
		}
		for part, err := range parts {
			if err != nil {
				_ = flush() && yield(nil, err)
				return
			}
			size := int64(mostBytes)
			if part.Origin != nil && !part.Remote() && (canJoin == nil || canJoin(part)) {
				size = min(part.Origin.Bytes()+1, mostBytes)
			}
			if bytes+size > mostBytes && !flush() {
				return
			}
			bunch, bytes = append(bunch, part), bytes+size
			if (bytes+size > mostBytes || len(bunch) >= min(yielded/shareOfEarlier, mostParts)) && !flush() {
				return
			}
		}
		flush()
	}
}
