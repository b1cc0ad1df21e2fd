package expr

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sort"
	"strings"

	"github.com/zeebo/xxh3"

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
	find    func(v *vector.Vector, out []int32, wanted bool) []int32
	negated bool
}

// newSet takes over a flat vector with no nulls.
func newSet(v *vector.Vector) set {
	s := set{members: v}
	switch v.Type.Storage() {
	case vector.Ints:
		v.Ints = sortedSet(v.Ints, cmp.Compare)
		v.Len, s.find = len(v.Ints), intFinder(v.Ints)
	case vector.Floats:
		v.Floats = sortedSet(v.Floats, vector.CompareFloats)
		v.Len, s.find = len(v.Floats), floatFinder(v.Floats)
	case vector.Wides:
		v.Wides = sortedSet(v.Wides, vector.Int128.Cmp)
		v.Len, s.find = len(v.Wides), finder(hashed(v.Wides, func(n vector.Int128) uint64 { return n.Lo ^ uint64(n.Hi) }))
	default:
		v.Strings = sortedSet(v.Strings, strings.Compare)
		v.Len, s.find = len(v.Strings), finder(hashed(v.Strings, xxh3.HashString))
	}
	return s
}

func sortedSet[T any](items []T, compare func(a, b T) int) []T {
	slices.SortFunc(items, compare)
	return slices.CompactFunc(items, func(a, b T) bool { return compare(a, b) == 0 })
}

// hashed returns a test for members. A bitmap of their hashes rules out most other values, and
// is small enough to stay in the processor's cache when the table does not.
func hashed[T comparable](members []T, hash func(T) uint64) func(T) bool {
	const bitsPerMember, mixer = 16, 0x9E3779B97F4A7C15
	log := bits.Len(uint(max(bitsPerMember*len(members), 1<<10)))
	table, bitmap, shift := make(map[T]struct{}, len(members)), make([]uint64, 1<<log/64), (64-log)&63
	for _, member := range members {
		bit := hash(member) * mixer >> shift
		table[member], bitmap[bit/64] = struct{}{}, bitmap[bit/64]|1<<(bit%64)
	}
	return func(value T) bool {
		if bit := hash(value) * mixer >> shift; bitmap[bit/64]>>(bit%64)&1 == 0 {
			return false
		}
		_, ok := table[value]
		return ok
	}
}

func finder[T stored](has func(T) bool) func(*vector.Vector, []int32, bool) []int32 {
	return func(v *vector.Vector, out []int32, wanted bool) []int32 {
		return matching(values[T](v), out, wanted, has)
	}
}

// floatFinder leaves zeros to the map, which takes -0.0 for 0.0 but never finds NaN. So its hash omits the sign.
func floatFinder(members []float64) func(*vector.Vector, []int32, bool) []int32 {
	has, hasNaN := hashed(members, func(f float64) uint64 { return math.Float64bits(f) << 1 }), slices.ContainsFunc(members, math.IsNaN)
	return finder(func(f float64) bool { return has(f) || hasNaN && math.IsNaN(f) })
}

// intFinder uses a bitmap unless that would be much larger than a hash table.
func intFinder(members []int64) func(*vector.Vector, []int32, bool) []int32 {
	if len(members) == 0 || uint64(members[len(members)-1]-members[0]) > uint64(1<<16+128*len(members)) {
		return finder(hashed(members, func(n int64) uint64 { return uint64(n) }))
	}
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
