package store

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"prunefs/scan/budget"
	"prunefs/scan/parallel"
)

const (
	// requestSize keeps one connection's speed from limiting a large read.
	requestSize = 4 << 20
	// parallelRequests bounds one Fetch. The store bounds them all together.
	parallelRequests = 32
	// A gap is read to save a request if it is at most maxGap, about what a round
	// trip is worth, and the gaps together add at most 1/gapShare to the bytes.
	maxGap   = 1 << 20
	gapShare = 16
)

// ReadAll returns the whole of a file. The caller bounds o.Size.
func ReadAll(ctx context.Context, o Object) ([]byte, error) {
	r, err := o.Store.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	whole := span{data: make([]byte, max(o.Size, 0))}
	if err := fill(ctx, r, []span{whole}); err != nil {
		return nil, err
	}
	return whole.data, nil
}

// Fetch reads ranges into memory in few, parallel requests, and returns a Reader
// that serves them from there and passes other reads on to r. The ranges may overlap
// and come in any order, and the caller has checked that they lie within the file.
// Closing the result frees the memory and leaves r open.
func Fetch(ctx context.Context, r Reader, ranges []Range) (Reader, error) {
	f := &fetched{source: r}
	for _, merged := range coalesce(union(ranges)) {
		f.spans = append(f.spans, span{merged.Offset, budget.Buffer(int(merged.Length))})
	}
	if err := fill(ctx, r, f.spans); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// union returns the same bytes as sorted ranges that do not touch.
func union(ranges []Range) []Range {
	sorted := slices.DeleteFunc(slices.Clone(ranges), func(r Range) bool { return r.Length <= 0 })
	slices.SortFunc(sorted, func(a, b Range) int { return cmp.Compare(a.Offset, b.Offset) })
	return mergeIf(sorted, func(gap int64) bool { return gap <= 0 })
}

// coalesce merges sorted ranges across the smallest gaps, until those add up to the allowed share.
func coalesce(ranges []Range) []Range {
	var allowance, widest int64
	var gaps []int64
	for i, r := range ranges {
		allowance += r.Length
		if i > 0 {
			gaps = append(gaps, r.Offset-ranges[i-1].End())
		}
	}
	allowance /= gapShare
	slices.Sort(gaps)
	affordable := 0 // how many gaps of the widest size are paid for
	for _, gap := range gaps {
		allowance -= gap
		if allowance < 0 || gap > maxGap {
			break
		}
		if gap > widest {
			widest, affordable = gap, 0
		}
		affordable++
	}
	return mergeIf(ranges, func(gap int64) bool {
		if gap == widest {
			affordable--
			return affordable >= 0
		}
		return gap < widest
	})
}

func mergeIf(sorted []Range, near func(gap int64) bool) []Range {
	var merged []Range
	for _, r := range sorted {
		if last := len(merged) - 1; last >= 0 && near(r.Offset-merged[last].End()) {
			merged[last].Length = max(merged[last].Length, r.End()-merged[last].Offset)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// span is bytes of a file, in memory.
type span struct {
	offset int64
	data   []byte
}

func (s span) end() int64 { return s.offset + int64(len(s.data)) }

func fill(ctx context.Context, r Reader, spans []span) error {
	if len(spans) == 1 && len(spans[0].data) <= requestSize {
		return r.ReadAt(ctx, spans[0].data, spans[0].offset)
	}
	var requests []span
	for _, s := range spans {
		n := (len(s.data) + requestSize - 1) / requestSize
		for i := range n {
			from, to := len(s.data)*i/n, len(s.data)*(i+1)/n
			requests = append(requests, span{offset: s.offset + int64(from), data: s.data[from:to]})
		}
	}
	return parallel.Each(ctx, len(requests), parallelRequests, func(ctx context.Context, i int) error {
		return r.ReadAt(ctx, requests[i].data, requests[i].offset)
	})
}

type fetched struct {
	source Reader
	spans  []span
}

func (f *fetched) ReadAt(ctx context.Context, p []byte, offset int64) error {
	i := sort.Search(len(f.spans), func(i int) bool { return f.spans[i].end() > offset })
	if i < len(f.spans) && f.spans[i].offset <= offset {
		n := copy(p, f.spans[i].data[offset-f.spans[i].offset:])
		p, offset = p[n:], offset+int64(n)
	}
	if len(p) == 0 {
		return nil
	}
	return f.source.ReadAt(ctx, p, offset)
}

func (f *fetched) Close() error {
	for _, s := range f.spans {
		budget.Recycle(s.data)
	}
	f.spans = nil
	return nil
}
