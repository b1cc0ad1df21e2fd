package aggregate

import (
	"math"
	"math/bits"
	"slices"
)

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
