package simdtest

import (
	"math/rand/v2"
	"testing"
)

// Damager damages compressed pages, in memory that shows any step outside them.
type Damager struct {
	r             *rand.Rand
	input, output []byte
}

// NewDamager returns a Damager for pages of up to 64 KiB.
func NewDamager(t testing.TB, r *rand.Rand) *Damager {
	return &Damager{r, Fenced(t, 64<<10), Fenced(t, 64<<10)}
}

// Damage returns room for a page of some size and padding, and a copy of its compressed bytes
// with one bit changed. Both start at a fence, or both end at one.
func (d *Damager) Damage(compressed []byte, size, padding int) (dst, src []byte) {
	length := len(compressed)
	dst, src = d.output[:size], d.input[:length]
	if d.r.IntN(2) == 0 {
		dst, src = d.output[len(d.output)-padding-size:][:size], d.input[len(d.input)-length:]
	}
	copy(src, compressed)
	src[d.r.IntN(length)] ^= 1 << d.r.IntN(8)
	return dst, src
}
