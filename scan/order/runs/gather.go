package runs

import (
	"slices"

	"prunefs/scan/vector"
)

// pick is a row of one of a merge's blocks.
type pick struct{ block, row int32 }

// gatherer copies the picked rows of one column, or of one child of a nested column.
type gatherer struct {
	out vector.Vector

	children     []gatherer
	childSources []*vector.Vector
	elements     []pick // of the picked lists
}

// gather takes the column of each block, flat at every depth. Its result is lent until the next
// call, and points at the blocks' strings.
func (g *gatherer) gather(sources []*vector.Vector, picks []pick) *vector.Vector {
	v := g.out.Reset(sources[0].Type, len(picks))
	switch v.Type.Storage() {
	case vector.Ints:
		gatherValues(v.Ints, sources, picks, func(v *vector.Vector) []int64 { return v.Ints })
	case vector.Floats:
		gatherValues(v.Floats, sources, picks, func(v *vector.Vector) []float64 { return v.Floats })
	case vector.Wides:
		gatherValues(v.Wides, sources, picks, func(v *vector.Vector) []vector.Int128 { return v.Wides })
	case vector.Strings:
		gatherValues(v.Strings, sources, picks, func(v *vector.Vector) []string { return v.Strings })
	case vector.Nested:
		g.gatherChildren(sources, picks)
	}
	if slices.ContainsFunc(sources, func(source *vector.Vector) bool { return len(source.Nulls) > 0 }) {
		v.Nulls = vector.Resize(v.Nulls, v.Len)
		for i, p := range picks {
			nulls := sources[p.block].Nulls
			v.Nulls[i] = len(nulls) > 0 && nulls[p.row]
		}
	}
	return v
}

func gatherValues[T any](dst []T, sources []*vector.Vector, picks []pick, values func(*vector.Vector) []T) {
	var room [2 * maxRuns][]T
	arrays := room[:0]
	for _, source := range sources {
		arrays = append(arrays, values(source))
	}
	for i, p := range picks {
		dst[i] = arrays[p.block][p.row]
	}
}

func (g *gatherer) gatherChildren(sources []*vector.Vector, picks []pick) {
	v := &g.out
	if v.Type.Kind != vector.Struct {
		picks = g.pickElements(sources, picks)
	}
	if g.children == nil {
		g.children, v.Children = make([]gatherer, len(v.Type.Fields)), make([]*vector.Vector, len(v.Type.Fields))
	}
	for i := range g.children {
		g.childSources = g.childSources[:0]
		for _, source := range sources {
			g.childSources = append(g.childSources, source.Children[i])
		}
		v.Children[i] = g.children[i].gather(g.childSources, picks)
	}
}

// pickElements returns the elements of the picked lists, and sets the offsets of the result.
func (g *gatherer) pickElements(sources []*vector.Vector, picks []pick) []pick {
	elements, offsets := g.elements[:0], append(g.out.Offsets[:0], 0)
	for _, p := range picks {
		bounds := sources[p.block].Offsets[p.row:]
		for row := bounds[0]; row < bounds[1]; row++ {
			elements = append(elements, pick{p.block, row})
		}
		offsets = append(offsets, int32(len(elements)))
	}
	g.elements, g.out.Offsets = elements, offsets
	return elements
}
