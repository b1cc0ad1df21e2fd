package aggregate

import "prunefs/scan/vector"

// floatSum adds floats, or with two arguments their products. Null rows hold zero.
//
// A group's total is its two states together. Only a group of many thousand rows outgrows
// the small one.
type floatSum struct {
	small states[smallSum]
	large states[largeSum]
	flat  [2]vector.Vector
}

func (s *floatSum) Resize(groups int) {
	s.small.Resize(groups)
	s.large.Resize(groups)
}

func (s *floatSum) Size() int64 { return s.small.Size() + s.large.Size() }

func (s *floatSum) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	return s.large.Export(s.small.Export(columns, groups), groups)
}

func (s *floatSum) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	others, columns := s.small.imported(columns)
	sums := s.small.all()
	for i := range others {
		sum := &sums[groups[i]]
		sum.merge(&others[i])
		if sum.nearlyFull() {
			s.promote(groups[i])
		}
	}
	return s.large.mergeBy(groups, columns, (*largeSum).merge)
}

// promote moves a group's small sum into its large one.
func (s *floatSum) promote(group int32) {
	s.large.all()[group] = s.total(int(group))
	s.small.all()[group] = smallSum{}
}

func (s *floatSum) total(group int) largeSum {
	small := s.small.at(group)
	sum := convertSum[int64](&small)
	if s.large.used() {
		large := s.large.at(group)
		sum.merge(&large)
	}
	return sum
}

func (s *floatSum) addEach(groups []int32, in arguments) {
	sums, xs := s.small.all(), in.first.Flat(&s.flat[0]).Floats[:len(groups)]
	if in.second == nil {
		for i, x := range xs {
			sum := &sums[groups[i]]
			sum.add(x)
			if sum.nearlyFull() {
				s.promote(groups[i])
			}
		}
		return
	}
	for i, y := range in.second.Flat(&s.flat[1]).Floats[:len(xs)] {
		sum := &sums[groups[i]]
		sum.addProduct(xs[i], y)
		if sum.nearlyFull() {
			s.promote(groups[i])
		}
	}
}

func (s *floatSum) addAll(group int32, in arguments) {
	sum, xs := &s.large.all()[group], in.first.Flat(&s.flat[0]).Floats
	if in.second == nil {
		for _, x := range xs {
			sum.add(x)
		}
		return
	}
	for i, y := range in.second.Flat(&s.flat[1]).Floats[:len(xs)] {
		sum.addProduct(xs[i], y)
	}
}
