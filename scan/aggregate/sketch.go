package aggregate

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"prunefs/scan/aggregate/hashagg"
	"prunefs/scan/expr"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// sketch estimates the distinct values and the quantiles of one column in bounded memory. Threads
// may add to it at once, and what it ends with does not depend on the order in which they do.
type sketch struct {
	t *vector.Type

	mu     sync.Mutex
	values distinctEstimator
	sample rowSample
}

// sketchBytes is about the most memory that a sketch takes.
const sketchBytes = 2*registerCount + 12*maxSampled

func newSketch(t *vector.Type) *sketch { return &sketch{t: t} }

// sketchScratch is one thread's memory for adding the columns of a batch.
type sketchScratch struct {
	hasher hashagg.Hasher
	flat   vector.Vector
	levels []uint8 // of each row: see rowSample
}

func (s *sketchScratch) start(position int64, rows int) {
	s.levels = vector.Resize(s.levels, rows)
	for i := range s.levels {
		s.levels[i] = uint8(bits.LeadingZeros64(hashagg.Mix(uint64(position) + uint64(i) + 1)))
	}
}

func (s *sketch) add(v *vector.Vector, scratch *sketchScratch) {
	if !sortkey.Supports(s.t) {
		return
	}
	v = v.Flat(&scratch.flat)
	hashes := scratch.hasher.Hash(v)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values.add(hashes, v.Nulls)
	if canInterpolate(s.t) {
		s.sample.add(v, scratch.levels)
	}
}

// distinct returns about how many of count values differ.
func (s *sketch) distinct(count int64) vector.Value {
	return vector.Value{Int: min(s.values.estimate(), count), Null: !sortkey.Supports(s.t)}
}

// quantile returns a value of the column's own kind: a date for dates, but a float between two integers.
func (s *sketch) quantile(fraction float64) (*vector.Type, vector.Value) {
	if len(s.sample.ranks) == 0 {
		return s.t, vector.Value{Null: true}
	}
	from := s.t
	if storage := s.t.Storage(); storage != vector.Ints && storage != vector.Floats {
		from = vector.Float64Type
	}
	call, to := Call{Func: QuantileCont, Arg: expr.Literal(from, vector.Value{}), Fraction: fraction}, from
	if from.IsInteger() {
		to = vector.Float64Type
	} else if from.Kind == vector.Date {
		call.Func = QuantileDisc
	}
	return to, newQuantile(call, from, to).ofRanks(s.sample.ranks)
}

// rowSample keeps the values of an even sample of the rows. A row's level is the number of leading
// zeros in the hash of its position, so half of all rows reach level 1, a quarter level 2, and so on.
// The sample is the rows that reach the lowest level at which there are at most maxSampled.
type rowSample struct {
	level  uint8
	levels []uint8
	ranks  []int64 // as quantile.ofRanks takes them
}

// maxSampled gives the rank of a quartile a standard error of at most 0.4% of the rows.
const maxSampled = 1 << 15

func (s *rowSample) add(v *vector.Vector, levels []uint8) {
	for row, level := range levels {
		if level < s.level || v.IsNull(row) {
			continue
		}
		s.levels, s.ranks = append(s.levels, level), append(s.ranks, rankOf(v, row))
		for len(s.ranks) > maxSampled {
			s.halve()
		}
	}
}

func (s *rowSample) halve() {
	s.level++
	kept := 0
	for i, level := range s.levels {
		if level >= s.level {
			s.levels[kept], s.ranks[kept] = level, s.ranks[i]
			kept++
		}
	}
	s.levels, s.ranks = s.levels[:kept], s.ranks[:kept]
}

// rankOf takes numbers of more than 64 bits as floats.
func rankOf(v *vector.Vector, row int) int64 {
	switch v.Type.Storage() {
	case vector.Ints:
		return v.Ints[row]
	case vector.Floats:
		return sortkey.FloatRank(v.Floats[row])
	default:
		unscaled, _ := vector.Unscaled(v.Type, v.Value(row)).Float64()
		return sortkey.FloatRank(unscaled / math.Pow10(v.Type.Scale))
	}
}

// distinctEstimator counts distinct hashes: exactly up to maxExact, and from there on with
// HyperLogLog, whose standard error at this size is 0.4%.
type distinctEstimator struct {
	exact     []uint64 // a hash set with open addressing, in which zero is an empty slot
	count     int
	registers *[registerCount]uint8 // once there are too many for the set
}

const (
	registerBits  = 16
	registerCount = 1 << registerBits
	exactSlots    = registerCount / 8
	maxExact      = exactSlots / 2
)

func (d *distinctEstimator) add(hashes []uint64, nulls []bool) {
	for row, hash := range hashes {
		switch {
		case len(nulls) > 0 && nulls[row]:
		case d.registers != nil:
			d.addToRegister(hash | 1)
		default:
			d.addToSet(hash | 1)
		}
	}
}

// addToRegister takes a hash that is not zero.
func (d *distinctEstimator) addToRegister(hash uint64) {
	register := &d.registers[hash>>(64-registerBits)]
	*register = max(*register, uint8(bits.LeadingZeros64(hash<<registerBits))+1)
}

func (d *distinctEstimator) addToSet(hash uint64) {
	if d.exact == nil {
		d.exact = make([]uint64, exactSlots)
	}
	for at := hash >> 32; d.exact[at%exactSlots] != hash; at++ {
		if d.exact[at%exactSlots] == 0 {
			d.exact[at%exactSlots] = hash
			d.count++
			break
		}
	}
	if d.count > maxExact {
		d.registers = new([registerCount]uint8)
		for _, hash := range slices.DeleteFunc(d.exact, func(slot uint64) bool { return slot == 0 }) {
			d.addToRegister(hash)
		}
		d.exact = nil
	}
}

// estimate follows Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017),
// whose correction for empty registers needs no table of biases.
func (d *distinctEstimator) estimate() int64 {
	if d.registers == nil {
		return int64(d.count)
	}
	var empty, sum float64
	for _, register := range d.registers {
		if register == 0 {
			empty++
		} else {
			sum += 1 / float64(uint64(1)<<register)
		}
	}
	share := empty / registerCount
	correction := share
	for weight := 1.0; share > 0 && share < 1; weight *= 2 {
		share *= share
		correction += share * weight
	}
	return int64(math.Round(registerCount * registerCount / (2 * math.Ln2) / (sum + registerCount*correction)))
}
