package runs

import (
	"context"
	"math"
	"slices"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// merger merges runs with a tree of losers, in which replacing the least row takes
// one comparison for each level. It notes where each row is, and then copies a
// batch of them one column at a time.
type merger struct {
	set     *Set
	cursors []*cursor
	tree    []head // the winner, then the loser of each match

	blocks   []*spill.Block
	finished []int32 // blocks that were left, and that picks may still point into
	unused   []int32
	picks    []pick
}

// cursor is a position in a run.
type cursor struct {
	run   *run
	next  int   // the block to load after this one
	block int32 // in merger.blocks
	keys  []string
	row   int
}

// head is a cursor's next row, with the start of its key at hand.
type head struct {
	word   uint64
	cursor int32
	more   bool // the word alone does not decide: the key is longer, or the run is over
}

type pick struct{ block, row int32 }

// span says which of the merged rows are wanted.
type span struct {
	skip, rows  int64
	batchRows   int
	firstColumn int
}

func (s *Set) newMerger() *merger { return &merger{set: s} }

// open adds a cursor at the start of a block. Runs are opened in order.
func (m *merger) open(r *run, block int) (*cursor, error) {
	c := &cursor{run: r, next: block}
	m.cursors = append(m.cursors, c)
	return c, m.load(c)
}

func (m *merger) load(c *cursor) error {
	if len(m.unused) == 0 {
		m.unused = append(m.unused, int32(len(m.blocks)))
		m.blocks = append(m.blocks, new(spill.Block))
	}
	c.block, m.unused = m.unused[len(m.unused)-1], m.unused[:len(m.unused)-1]
	b := m.blocks[c.block]
	if err := b.Load(m.set.store, c.run.blocks[c.next].chunk, m.set.types); err != nil {
		return err
	}
	c.keys, c.row, c.next = b.Columns[0].Strings, 0, c.next+1
	return nil
}

// headOf returns a cursor's next row, moving it to its next block if need be.
func (m *merger) headOf(index int32) (head, error) {
	c := m.cursors[index]
	if c.row == len(c.keys) {
		if c.next == len(c.run.blocks) {
			return head{word: math.MaxUint64, cursor: index, more: true}, nil
		}
		m.finished = append(m.finished, c.block)
		if err := m.load(c); err != nil {
			return head{}, err
		}
	}
	key := c.keys[c.row]
	return head{word: sortkey.Word(key, 0), cursor: index, more: len(key) > sortkey.WordSize}, nil
}

func (m *merger) before(a, b head) bool {
	if a.word != b.word {
		return a.word < b.word
	}
	return m.breakTie(a, b)
}

func (m *merger) breakTie(a, b head) bool {
	if a.more || b.more {
		p, q := m.cursors[a.cursor], m.cursors[b.cursor]
		if p.row == len(p.keys) || q.row == len(q.keys) {
			return p.row < len(p.keys)
		}
		if x, y := p.keys[p.row], q.keys[q.row]; x != y {
			return x < y
		}
	}
	return a.cursor < b.cursor
}

// play fills in the tree below a node, and returns the winner there.
func (m *merger) play(node int) (head, error) {
	if node >= len(m.cursors) {
		return m.headOf(int32(node - len(m.cursors)))
	}
	winner, err := m.play(2 * node)
	if err != nil {
		return winner, err
	}
	loser, err := m.play(2*node + 1)
	if err == nil && m.before(loser, winner) {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner, err
}

// pickRows notes the next n rows.
func (m *merger) pickRows(n int) error {
	m.unused, m.finished = append(m.unused, m.finished...), m.finished[:0]
	m.picks = vector.Resize(m.picks, n)
	for i := range m.picks {
		last := m.tree[0]
		c := m.cursors[last.cursor]
		m.picks[i] = pick{c.block, int32(c.row)}
		c.row++
		winner, err := m.headOf(last.cursor)
		if err != nil {
			return err
		}
		if winner == last && !winner.more {
			continue // the same key in the same run wins again
		}
		for node := (len(m.tree) + int(last.cursor)) / 2; node > 0; node /= 2 {
			if rival := m.tree[node]; m.before(rival, winner) {
				m.tree[node], winner = winner, rival
			}
		}
		m.tree[0] = winner
	}
	return nil
}

func (m *merger) merge(ctx context.Context, want span, emit func(*vector.Batch) error) (err error) {
	m.tree = make([]head, len(m.cursors))
	if m.tree[0], err = m.play(1); err != nil {
		return err
	}
	for left := want.skip; left > 0; left -= int64(want.batchRows) {
		if err := m.pickRows(int(min(left, int64(want.batchRows)))); err != nil {
			return err
		}
	}
	types := m.set.types[want.firstColumn:]
	own := make([]vector.Vector, len(types))
	batch := &vector.Batch{Columns: make([]*vector.Vector, len(types))}
	for left := want.rows; left > 0; left -= int64(want.batchRows) {
		if err := ctx.Err(); err != nil {
			return err
		}
		batch.Rows = int(min(left, int64(want.batchRows)))
		if err := m.pickRows(batch.Rows); err != nil {
			return err
		}
		for i := range types {
			batch.Columns[i] = m.gather(&own[i], want.firstColumn+i)
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}

// gather copies one column of the picked rows, into v unless it is nested.
func (m *merger) gather(v *vector.Vector, column int) *vector.Vector {
	t := m.set.types[column]
	v.Reset(t, len(m.picks))
	switch t.Storage() {
	case vector.Ints:
		gatherValues(m, v.Ints, column, func(v *vector.Vector) []int64 { return v.Ints })
	case vector.Floats:
		gatherValues(m, v.Floats, column, func(v *vector.Vector) []float64 { return v.Floats })
	case vector.Wides:
		gatherValues(m, v.Wides, column, func(v *vector.Vector) []vector.Int128 { return v.Wides })
	case vector.Strings:
		gatherValues(m, v.Strings, column, func(v *vector.Vector) []string { return v.Strings })
	case vector.Nested:
		builder := vector.NewBuilder(t)
		for _, p := range m.picks {
			builder.Append(m.blocks[p.block].Columns[column].Slice(int(p.row), int(p.row)+1))
		}
		return builder.Vector()
	}
	if slices.ContainsFunc(m.blocks, func(b *spill.Block) bool { return len(b.Columns[column].Nulls) > 0 }) {
		v.Nulls = vector.Resize(v.Nulls, v.Len)
		gatherValues(m, v.Nulls, column, nullFlags)
	}
	return v
}

var noNulls [mergedBlockRows]bool

func nullFlags(v *vector.Vector) []bool {
	if len(v.Nulls) == 0 {
		return noNulls[:]
	}
	return v.Nulls
}

func gatherValues[T any](m *merger, dst []T, column int, values func(*vector.Vector) []T) {
	var room [2 * mostRuns][]T
	sources := room[:0]
	for _, b := range m.blocks {
		sources = append(sources, values(b.Columns[column]))
	}
	for i, p := range m.picks {
		dst[i] = sources[p.block][p.row]
	}
}
