package expr

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"prunefs/scan/hashindex"
	"prunefs/scan/vector"
)

// In returns whether e equals any of the items.
func In(e Expr, items ...Expr) (Expr, error) {
	// Equalities that came out as tests of e itself are merged into one set.
	var others []Expr
	members := vector.NewBuilder(e.Type())
	for _, item := range items {
		equal, err := Compare(Eq, e, item)
		if err != nil {
			return nil, err
		}
		if c, ok := comparisonOf(equal, e); ok && c.op == Eq && len(items) > 1 {
			members.AppendValue(c.value)
		} else {
			others = append(others, equal)
		}
	}
	if members.Vector().Len > 0 {
		others = slices.Insert(others, 0, build(test{newSet(members.Vector())}, vector.BoolType, e))
	}
	return Or(others...), nil
}

func comparisonOf(e, operand Expr) (comparison, bool) {
	if o, ok := e.(*operation); ok && o.args[0] == operand {
		if t, ok := o.operator.(test); ok {
			c, ok := t.criterion.(comparison)
			return c, ok
		}
	}
	return comparison{}, false
}

// InVector returns whether e equals any row of v, as IN does with a subquery. It
// copies what it needs of v.
func (z Zone) InVector(e Expr, v *vector.Vector) (Expr, error) {
	items := &Column{Field: vector.Field{Name: "the inner view's column", Type: v.Type, Nullable: true}}
	sides, err := Comparable(z.Align(e, items)...)
	if err != nil {
		return nil, err
	}
	if v.Len == 0 {
		return Bool(false), nil
	}
	v, err = NewEvaluator(sides[1]).Eval(&vector.Batch{Rows: v.Len, Columns: []*vector.Vector{v}})
	if err != nil {
		return nil, err
	}
	v = v.Flat(new(vector.Vector))
	known := matching(positions(nil, v.Len), make([]int32, v.Len), false, func(i int32) bool { return v.IsNull(int(i)) })
	if len(known) == 0 {
		return null(vector.BoolType), nil
	}
	members := vector.NewBuilder(v.Type)
	members.AppendRows(v, known)
	found := build(test{narrowedSet(members.Vector(), e, &sides[0])}, vector.BoolType, sides[0])
	if len(known) < v.Len {
		return Or(found, null(vector.BoolType)), nil
	}
	return found, nil
}

// narrowedSet makes a set for an operand that is e cast to the members' type. Between
// integers it narrows the members instead, and sets the operand to e, since a cast would
// hide e from bloom filters.
func narrowedSet(members *vector.Vector, e Expr, operand *Expr) set {
	if t := e.Type(); t.IsInteger() && members.Type.IsInteger() && members.Type.Storage() == vector.Ints {
		low, high := intRange(t)
		members.Ints = slices.DeleteFunc(members.Ints, func(n int64) bool { return n < low || n > high })
		members.Type, members.Len, members.Nulls, *operand = t, len(members.Ints), nil, e
	}
	return newSet(members)
}

// A set is the criterion IN, or NOT IN.
type set struct {
	members *vector.Vector // ascending, distinct, none null
	find    finder
	negated bool
}

// A finder puts in out the rows of a flat vector that are members, or those that are not.
type finder func(v *vector.Vector, out []int32, wanted bool) []int32

// newSet takes over a flat vector with no nulls.
func newSet(v *vector.Vector) set {
	switch v.Type.Storage() {
	case vector.Ints:
		slices.Sort(v.Ints)
		v.Ints = slices.Compact(v.Ints)
		v.Len = len(v.Ints)
		if v.Len > 0 && uint64(v.Ints[v.Len-1]-v.Ints[0]) <= uint64(1<<16+128*v.Len) {
			return set{members: v, find: bitmapFinder(v.Ints)}
		}
	case vector.Floats:
		v.Floats = sortedSet(v.Floats, vector.CompareFloats)
		v.Len = len(v.Floats)
	case vector.Wides:
		v.Wides = sortedSet(v.Wides, vector.Int128.Cmp)
		v.Len = len(v.Wides)
	default:
		v.Strings = sortedSet(v.Strings, strings.Compare)
		v.Len = len(v.Strings)
	}
	return set{members: v, find: hashFinder(v)}
}

func sortedSet[T any](items []T, compare func(a, b T) int) []T {
	slices.SortFunc(items, compare)
	return slices.CompactFunc(items, func(a, b T) bool { return compare(a, b) == 0 })
}

func hashFinder(members *vector.Vector) finder {
	index, none := hashindex.New([]*vector.Vector{members}, nil), int32(members.Len)
	return func(v *vector.Vector, out []int32, wanted bool) []int32 {
		index.Find(out[:v.Len], []*vector.Vector{v})
		n := 0
		for i, row := range out[:v.Len] {
			out[n] = int32(i)
			n += vector.Bit((row != none) == wanted)
		}
		return out[:n]
	}
}

// bitmapFinder is for integers that lie so close that a bitmap is not much larger than a hash table.
func bitmapFinder(members []int64) finder {
	// All values out of range share the clear bit after the last member's.
	first := members[0]
	outside := uint64(members[len(members)-1]-first) + 1
	bitmap := make([]uint64, outside/64+1)
	for _, member := range members {
		bitmap[(member-first)/64] |= 1 << ((member - first) % 64)
	}
	return func(v *vector.Vector, out []int32, wanted bool) []int32 {
		n, flip := 0, vector.Bit(!wanted)
		for i, value := range v.Ints[:v.Len] {
			at := min(uint64(value-first), outside)
			out[n] = int32(i)
			n += int(bitmap[at/64]>>(at%64)&1) ^ flip
		}
		return out[:n]
	}
}

func (s set) match(v *vector.Vector, out []int32) []int32 { return s.find(v, out, !s.negated) }

func (s set) negate() criterion {
	s.negated = !s.negated
	return s
}

func (s set) suffix() string {
	const maxShown = 10
	var shown []string
	for i := range min(s.members.Len, maxShown) {
		shown = append(shown, spellValue(s.members.Type, s.members.Value(i)))
	}
	if s.members.Len > maxShown {
		shown = append(shown, fmt.Sprintf("… %d values", s.members.Len))
	}
	return notIf(s.negated) + "IN (" + strings.Join(shown, ", ") + ")"
}

// Past this many candidates, a bloom filter is all but sure to admit one.
const maxBloomProbes = 1000

func (s set) prune(t *vector.Type, b *Bounds) PruneResult {
	// The members from first up to end are those within the bounds.
	first, end := 0, s.members.Len
	if b.HasMin {
		first = sort.Search(end, func(i int) bool { return vector.Compare(t, s.members.Value(i), b.Min) >= 0 })
	}
	if b.HasMax {
		end = sort.Search(end, func(i int) bool { return vector.Compare(t, s.members.Value(i), b.Max) > 0 })
	}
	mayBeNaN := t.Kind == vector.Float && !b.NoNaN
	if mayBeNaN && math.IsNaN(s.members.Floats[s.members.Len-1]) {
		return Maybe
	}
	if b.Lacks != nil && !s.negated && end-first <= maxBloomProbes {
		for first < end && b.lacks(t, s.members.Value(first)) {
			first++
		}
	}
	// Every value is a member if there are as many members as values could be.
	covered := false
	if b.HasMin && b.HasMax && !mayBeNaN && first < end {
		covered = vector.Compare(t, b.Min, b.Max) == 0 ||
			t.Storage() == vector.Ints && uint64(b.Max.Int-b.Min.Int) == uint64(end-first-1)
	}
	return proven(first >= end, covered).negatedIf(s.negated)
}
