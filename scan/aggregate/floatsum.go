package aggregate

import (
	"unsafe"

	"prunefs/scan/aggregate/binned"
	"prunefs/scan/vector"
)

// floatSum adds floats, or with two arguments their products. Null rows hold zero.
//
// A group's total is its two states together. Only a group of many thousand rows outgrows
// the small one. Where keys are skewed those are a few among very many, and the others keep no room for it.
type floatSum struct {
	small states[binned.Sum]
	large map[int32]*binned.Total

	flat     [2]vector.Vector
	lanes    states[binned.Sum]
	laneOf   []int32
	exported vector.Vector
}

func (s *floatSum) Resize(groups int) {
	s.small.Resize(groups)
	if groups == 0 {
		s.large = nil
	}
}

func (s *floatSum) placeIn(rows *stateRows) { s.small.placeIn(rows) }

func (s *floatSum) Size() int64 {
	const bytesPerLarge = 128 // with its share of the map
	return s.small.Size() + bytesPerLarge*int64(len(s.large))
}

// Export ends with a column of the large states as bytes, which is empty for a group that has none.
func (s *floatSum) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	totals := s.exported.Reset(vector.BinaryType, 0)
	for i := 0; i < len(groups) && s.large != nil; i++ {
		if total := s.large[groups[i]]; total != nil {
			if totals.Len == 0 {
				clear(totals.Reset(vector.BinaryType, len(groups)).Strings)
			}
			totals.Strings[i] = vector.AsString(bytesOf(total))
		}
	}
	return append(s.small.Export(columns, groups), totals)
}

func bytesOf(total *binned.Total) []byte { return vector.Cast[byte](unsafe.Slice(total, 1)) }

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
	for i, exported := range columns[0].Strings {
		if exported != "" {
			var total binned.Total
			copy(bytesOf(&total), exported)
			s.addLarge(groups[i], &total)
		}
	}
	return columns[1:]
}

// promote moves a group's small sum into its large one.
func (s *floatSum) promote(group int32) { s.moveInto(group, s.small.all().at(group)) }

func (s *floatSum) moveInto(group int32, small *binned.Sum) {
	total := small.Total()
	s.addLarge(group, &total)
	*small = binned.Sum{}
}

func (s *floatSum) addLarge(group int32, total *binned.Total) {
	if s.large == nil {
		s.large = make(map[int32]*binned.Total)
	}
	if s.large[group] == nil {
		s.large[group] = new(binned.Total)
	}
	s.large[group].Merge(total)
}

// exact returns the sum of a group whose terms each have so many factors.
func (s *floatSum) exact(group, factors int) binned.Value {
	small := s.small.at(group)
	total := small.Total()
	if large := s.large[int32(group)]; large != nil {
		copied := *large // since merging may change it
		total.Merge(&copied)
	}
	return total.Value(factors)
}

func (s *floatSum) isLarge(group int) bool { return s.large != nil && s.large[int32(group)] != nil }

func (s *floatSum) estimate(group, factors int) estimate {
	if s.isLarge(group) {
		value := s.exact(group, factors)
		return estimateOf(value.Leading())
	}
	small := s.small.at(group)
	return estimateOf(small.Leading(factors))
}

// round sets dst to the sums of some groups.
func (s *floatSum) round(dst []float64, groups span) {
	sums := s.small.all()
	for i := range dst {
		if group := groups.from + i; s.isLarge(group) {
			value := s.exact(group, 1)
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
		if s.addSum(group, &sum); taken == in.rows {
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
	s.addTo(lanes, s.laneOf[:in.rows], in, func(lane int32) { s.moveInto(group, lanes.at(lane)) })
	for lane := range int32(laneCount) {
		s.addSum(group, lanes.at(lane))
	}
}

// addSum adds a sum that is not Full to a group's, and empties it.
func (s *floatSum) addSum(group int32, other *binned.Sum) {
	sum := s.small.all().at(group)
	sum.Merge(other)
	if *other = (binned.Sum{}); sum.Full() {
		s.promote(group)
	}
}
