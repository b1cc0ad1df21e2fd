package runs

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"prunefs/scan/order/sortkey"
)

// loserTree finds the least of the cursors' next rows. Replacing that row takes one match
// for each level of the tree. Of equal keys, the one in the earlier cursor is less.
//
// Most matches compare two integers and never look at the keys, thanks to offset-value
// coding: each key is described by where it first differs from the key that beat it (the
// offset), and by its bytes there (the value). Two keys that meet in a match were both beaten by
// the same key, so the one with the smaller code is less, and the other's code stays true.
type loserTree struct {
	cursors []*cursor
	nodes   []contender // the winner, then the loser of each match
}

// contender is a cursor's next row.
type contender struct {
	code   uint64
	cursor uint64
}

// A code has the offset in its upper 16 bits, inverted and in units of valueBytes, above the value.
const (
	valueBytes = 6
	valueBits  = 8 * valueBytes
	maxOffset  = 1<<16 - 3 // keys that share more have one code, and are compared in full

	sameKey   = 0
	exhausted = math.MaxUint64
)

// codeAt returns the code of a key that first differs from a lesser one at the given byte.
func codeAt(key string, differsAt int) uint64 {
	offset := differsAt / valueBytes
	if offset >= maxOffset {
		return 1 << valueBits
	}
	return uint64(maxOffset+1-offset)<<valueBits | sortkey.Word(key, offset*valueBytes)>>(64-valueBits)
}

// codeAfter returns the code of a key, given one that is not greater.
func codeAfter(previous, key string) uint64 {
	shared := commonPrefix(previous, key, 0)
	if shared == len(key) {
		return sameKey
	}
	return codeAt(key, shared)
}

// commonPrefix returns how many bytes two keys share, given that they share so many.
func commonPrefix(a, b string, shared int) int {
	n := min(len(a), len(b))
	x, y := unsafe.Slice(unsafe.StringData(a), n), unsafe.Slice(unsafe.StringData(b), n)
	for ; shared+8 <= n; shared += 8 {
		if differing := binary.LittleEndian.Uint64(x[shared:]) ^ binary.LittleEndian.Uint64(y[shared:]); differing != 0 {
			return shared + bits.TrailingZeros64(differing)/8
		}
	}
	for shared < n && x[shared] == y[shared] {
		shared++
	}
	return min(shared, n)
}

// build plays all the matches.
func (t *loserTree) build() {
	t.nodes = make([]contender, len(t.cursors))
	t.nodes[0] = t.play(1)
}

// play fills in the tree below a node, and returns the winner there.
func (t *loserTree) play(node int) contender {
	if index := node - len(t.cursors); index >= 0 {
		if c := t.cursors[index]; c.row < len(c.keys) {
			return contender{codeAt(c.keys[c.row], 0), uint64(index)}
		}
		return contender{exhausted, uint64(index)}
	}
	winner, loser := t.play(2*node), t.play(2*node+1)
	if winner.code == loser.code {
		winner, loser = t.breakTie(winner, loser)
	} else if loser.code < winner.code {
		winner, loser = loser, winner
	}
	t.nodes[node] = loser
	return winner
}

// replaceWinner enters the next row of the winner's cursor, given its code after the winner.
func (t *loserTree) replaceWinner(code uint64) {
	if code == sameKey {
		return // the same key in the same cursor wins again
	}
	nodes := t.nodes
	winner := contender{code, nodes[0].cursor}
	for node := (uint64(len(nodes)) + winner.cursor) / 2; node > 0; node /= 2 {
		rival := nodes[node]
		if rival.code == winner.code {
			winner, nodes[node] = t.breakTie(winner, rival)
			continue
		}
		// Swap the two if the rival is less. A branch would be mispredicted half the time.
		_, less := bits.Sub64(rival.code, winner.code, 0)
		codes, cursors := (rival.code^winner.code)&-less, (rival.cursor^winner.cursor)&-less
		nodes[node] = contender{rival.code ^ codes, rival.cursor ^ cursors}
		winner = contender{winner.code ^ codes, winner.cursor ^ cursors}
	}
	nodes[0] = winner
}

// breakTie decides between equal codes by the keys, and gives the loser its new code.
func (t *loserTree) breakTie(a, b contender) (winner, loser contender) {
	if b.cursor < a.cursor {
		a, b = b, a
	}
	if a.code == sameKey || a.code == exhausted {
		return a, b
	}
	p, q := t.cursors[a.cursor], t.cursors[b.cursor]
	x, y := p.keys[p.row], q.keys[q.row]
	offset := maxOffset + 1 - int(a.code>>valueBits)
	switch shared := commonPrefix(x, y, offset*valueBytes); {
	case shared == len(x): // no key is the start of another
		return a, contender{sameKey, b.cursor}
	case x[shared] < y[shared]:
		return a, contender{codeAt(y, shared), b.cursor}
	default:
		return b, contender{codeAt(x, shared), a.cursor}
	}
}
