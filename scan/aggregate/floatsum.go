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

	lanes  states[smallSum]
	laneOf []int32
}

func (s *floatSum) Resize(groups int) {
	s.small.Resize(groups)
	s.large.Resize(groups)
}

func (s *floatSum) placeIn(rows *stateRows) { s.small.placeIn(rows) }

func (s *floatSum) Size() int64 { return s.small.Size() + s.large.Size() }

func (s *floatSum) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	return s.large.Export(s.small.Export(columns, groups), groups)
}

func (s *floatSum) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	others, columns := s.small.imported(columns)
	s.makeRoom(groups)
	sums := s.small.all()
	for i := range others {
		sum := sums.at(groups[i])
		sum.merge(&others[i])
		if sum.nearlyFull() {
			s.promote(groups[i])
		}
	}
	return s.large.mergeBy(groups, columns, (*largeSum).merge)
}

// promote moves a group's small sum into its large one.
func (s *floatSum) promote(group int32) {
	*s.large.all().at(group) = s.total(int(group))
	*s.small.all().at(group) = smallSum{}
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
	s.makeRoom(groups)
	s.addTo(s.small.all(), groups, in)
}

func (s *floatSum) addTo(sums stateArray[smallSum], groups []int32, in arguments) {
	xs := in.first.Flat(&s.flat[0]).Floats[:len(groups)]
	switch in.second {
	case nil:
		addFloats(sums, groups, xs)
	case in.first:
		addSquares(sums, groups, xs)
	default:
		addProducts(sums, groups, xs, in.second.Flat(&s.flat[1]).Floats)
	}
}

// makeRoom lets each of the groups take a batch of terms. Being a short loop, it also has the
// processor fetch many of their states at once, which the long loop that adds would not.
func (s *floatSum) makeRoom(groups []int32) {
	sums := s.small.all()
	if s.small.groups < len(groups) {
		for group := range int32(s.small.groups) {
			if sums.at(group).nearlyFull() {
				s.promote(group)
			}
		}
		return
	}
	for _, group := range groups {
		if sums.at(group).nearlyFull() {
			s.promote(group)
		}
	}
}

// addAll deals the rows out to several sums first, so that one row need not wait for the one before.
func (s *floatSum) addAll(group int32, in arguments) {
	const laneCount = 8
	for len(s.laneOf) < in.rows {
		s.laneOf = append(s.laneOf, int32(len(s.laneOf)%laneCount))
	}
	s.lanes.Resize(0)
	s.lanes.Resize(laneCount)
	lanes, total := s.lanes.all(), s.large.all().at(group)
	s.addTo(lanes, s.laneOf[:in.rows], in)
	for lane := range int32(laneCount) {
		sum := convertSum[int64](lanes.at(lane))
		total.merge(&sum)
	}
}
