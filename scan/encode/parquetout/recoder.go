package parquetout

import (
	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// recoder translates the codes of an incoming dictionary into ours. Only entries
// that rows use are looked up, each once.
type recoder struct {
	source *vector.Vector
	ours   []int32 // for each of its entries, our code plus one, or 0
}

func (r *recoder) reset() { r.source, r.ours = nil, budget.Empty(r.ours) }

// pays reports whether a table for all of a dictionary is worth making after so many
// values. Until then nearly every value would be new to it.
func (r *recoder) pays(dictionary *vector.Vector, values int64) bool {
	const entriesPerValue = 4
	return int64(dictionary.Len) <= entriesPerValue*values
}

// recode sets dst to our codes for the rows of v, and reports whether all were known.
func (r *recoder) recode(dst []int32, v *vector.Vector) bool {
	if r.source != v.Dict {
		r.source = v.Dict
		r.ours, _ = budget.Extend(r.ours[:0], v.Dict.Len)
		clear(r.ours)
		return false
	}
	dst, ours, signs := dst[:len(v.Codes)], r.ours, int32(0)
	for i, code := range v.Codes {
		dst[i] = ours[code] - 1
		signs |= dst[i]
	}
	return signs >= 0
}

// unknown returns, in the memory of dst, the entries that recode did not know, each once.
// The caller passes our codes for them to learn.
func (r *recoder) unknown(dst, codes []int32) []int32 {
	ours, count := r.ours, int32(0)
	dst = vector.Resize(dst, len(codes))
	if len(ours) <= len(codes)/16 { // so few are new that a branch is easy to predict
		for _, code := range codes {
			if ours[code] == 0 {
				ours[code], dst[count], count = 1, code, count+1
			}
		}
		return dst[:count]
	}
	for _, code := range codes { // here it would not be
		isNew := int32(vector.Bit(ours[code] == 0))
		ours[code] |= isNew
		dst[count] = code
		count += isNew
	}
	return dst[:count]
}

func (r *recoder) learn(entries, codes []int32) {
	for i, entry := range entries {
		r.ours[entry] = codes[i] + 1
	}
}
