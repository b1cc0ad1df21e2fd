package aggregate

import (
	"prunefs/scan/aggregate/binned"
	"prunefs/scan/vector"
)

// floatSum adds floats, or with two arguments their products. Null rows hold zero.
//
// A group's total is its two states together. Only a group of many thousand rows outgrows
// the small one.
type floatSum struct {
	small states[binned.Sum]
	large states[binned.Total]

	flat   [2]vector.Vector
	lanes  states[binned.Sum]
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
	sums := s.small.prefetched(groups)
	for i := range others {
		sum := sums.at(groups[i])
		sum.Merge(&others[i])
		if sum.Full() {
			s.promote(groups[i])
		}
	}
	return s.large.mergeBy(groups, columns, (*binned.Total).Merge)
}

// promote moves a group's small sum into its large one.
func (s *floatSum) promote(group int32) { s.moveInto(group, s.small.all().at(group)) }

func (s *floatSum) moveInto(group int32, small *binned.Sum) {
	total := small.Total()
	s.large.all().at(group).Merge(&total)
	*small = binned.Sum{}
}

// value returns the sum of a group whose terms each have so many factors.
func (s *floatSum) value(group, factors int) binned.Value {
	small := s.small.at(group)
	total := small.Total()
	if s.large.used() {
		large := s.large.at(group)
		total.Merge(&large)
	}
	return total.Value(factors)
}

// round sets dst to the sums of some groups.
func (s *floatSum) round(dst []float64, groups span) {
	sums := s.small.all()
	for i := range dst {
		if group := groups.from + i; s.large.used() {
			value := s.value(group, 1)
			dst[i] = value.Float()
		} else {
			dst[i] = sums.at(int32(group)).Float()
		}
	}
}

func (s *floatSum) addEach(groups []int32, in arguments) {
	s.addTo(s.small.prefetched(groups), groups, in, s.promote)
}

func (s *floatSum) addTo(sums stateArray[binned.Sum], groups []int32, in arguments, empty func(group int32)) {
	xs, ys := in.first.Flat(&s.flat[0]).Floats, []float64(nil)
	if in.second == in.first {
		ys = xs
	} else if in.second != nil {
		ys = in.second.Flat(&s.flat[1]).Floats
	}
	binned.Sums{Words: sums.words, Stride: sums.width}.Add(groups, xs, ys, empty)
}

// addAll deals the rows that binned.SumOf leaves out to several sums first, so that one row need not
// wait for the one before.
func (s *floatSum) addAll(group int32, in arguments) {
	if in.second == nil {
		terms := in.first.Flat(&s.flat[0])
		sum, taken := binned.SumOf(terms.Floats[:in.rows])
		if s.moveInto(group, &sum); taken == in.rows {
			return
		}
		in.first, in.rows = terms.Slice(taken, in.rows), in.rows-taken
	}
	const laneCount = 8
	for len(s.laneOf) < in.rows {
		s.laneOf = append(s.laneOf, int32(len(s.laneOf)%laneCount))
	}
	s.lanes.Resize(laneCount)
	lanes := s.lanes.all()
	empty := func(lane int32) { s.moveInto(group, lanes.at(lane)) }
	s.addTo(lanes, s.laneOf[:in.rows], in, empty)
	for lane := range int32(laneCount) {
		empty(lane)
	}
}
