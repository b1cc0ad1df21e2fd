package runs

import (
	"context"
	"runtime"
	"slices"

	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// merger merges runs. It notes where each row of a batch is, and then copies the rows one
// column at a time.
type merger struct {
	loserTree
	set *Set

	blocks   []*loadedBlock
	finished []int32 // blocks that were left, and that picks may still point into
	unused   []int32
	picks    []pick

	gatherers []gatherer // for each column
}

// reset readies it for another merge of the same set, and keeps its memory.
func (m *merger) reset(set *Set) {
	m.set, m.cursors, m.finished, m.unused = set, nil, m.finished[:0], m.unused[:0]
	for block := range m.blocks {
		m.unused = append(m.unused, int32(block))
	}
	m.gatherers = vector.Resize(m.gatherers, len(set.types))
}

// loadedBlock is the rows of a block, with their whole keys.
type loadedBlock struct {
	spill.Block
	keys []byte // the memory behind them, if their start was left out
}

func (b *loadedBlock) load(set *Set, stored *block) error {
	if err := b.Load(set.store, stored.chunk, set.types); err != nil || stored.shared == 0 {
		return err
	}
	keys, start := b.Columns[0].Strings, stored.fenceKey[:stored.shared]
	size := len(keys) * len(start)
	for _, rest := range keys {
		size += len(rest)
	}
	whole := slices.Grow(b.keys[:0], size)
	for i, rest := range keys {
		at := len(whole)
		whole = append(append(whole, start...), rest...)
		keys[i] = vector.AsString(whole[at:])
	}
	b.keys = whole
	return nil
}

// cursor is a position in a run. It is past its keys only at the run's end.
type cursor struct {
	run   *run
	next  int   // the block of the run to load after this one
	block int32 // in merger.blocks
	keys  []string
	steps []step // for each of them
	row   int
}

// step is all that the merge usually needs to know of a row.
type step struct {
	code uint64 // after the row before it in the run
	size int    // as vector.Size counts it
}

// span says which of the merged rows and columns are wanted.
type span struct {
	skip, rows int64
	batchRows  int
}

// open adds a cursor at the start of a block. Runs are opened in order.
func (m *merger) open(r *run, block int) (*cursor, error) {
	c := &cursor{run: r, next: block}
	m.cursors = append(m.cursors, c)
	return c, m.load(c)
}

func (m *merger) load(c *cursor) error {
	if len(m.unused) == 0 {
		m.unused = append(m.unused, int32(len(m.blocks)))
		m.blocks = append(m.blocks, new(loadedBlock))
	}
	c.block, m.unused = m.unused[len(m.unused)-1], m.unused[:len(m.unused)-1]
	b := m.blocks[c.block]
	if err := b.load(m.set, &c.run.blocks[c.next]); err != nil {
		return err
	}
	c.keys, c.row, c.next = b.Columns[0].Strings, 0, c.next+1
	c.steps = describeRows(c.steps, b.Columns)
	return nil
}

// describeRows returns the steps of a block's flat columns, in the memory of dst. The first has no code yet.
func describeRows(dst []step, columns []*vector.Vector) []step {
	keys := columns[0].Strings
	steps, previous := vector.Resize(dst, len(keys)), keys[0]
	for i, key := range keys {
		steps[i], previous = step{codeAfter(previous, key), vector.ValueBytes*len(columns) + len(key)}, key
	}
	for _, column := range columns[1:] {
		switch column.Type.Storage() {
		case vector.Strings:
			for i, s := range column.Strings {
				steps[i].size += len(s)
			}
		case vector.Nested:
			for i := range steps {
				steps[i].size += column.Size(i, i+1)
			}
		}
	}
	return steps
}

// leaveBlock moves a cursor that is past its block to the next one, if there is one.
func (m *merger) leaveBlock(c *cursor) error {
	if c.row < len(c.keys) || c.next == len(c.run.blocks) {
		return nil
	}
	last := c.keys[len(c.keys)-1]
	m.finished = append(m.finished, c.block)
	if err := m.load(c); err != nil {
		return err
	}
	c.steps[0].code = codeAfter(last, c.keys[0])
	return nil
}

// pickRows notes the next rows: as many as given, or fewer if they are too large for a batch.
func (m *merger) pickRows(rows int) error {
	m.unused, m.finished = append(m.unused, m.finished...), m.finished[:0]
	m.picks = m.picks[:0]
	m.prefetch(rows)
	for size := 0; len(m.picks) < rows; {
		c := m.cursors[m.nodes[0].cursor]
		size += c.steps[c.row].size
		if size > vector.BatchBytes && len(m.picks) > 0 {
			break
		}
		m.picks = append(m.picks, pick{c.block, int32(c.row)})
		c.row++
		if c.row == len(c.keys) {
			if err := m.leaveBlock(c); err != nil {
				return err
			}
		}
		if c.row < len(c.keys) {
			m.replaceWinner(c.steps[c.row].code)
		} else {
			m.replaceWinner(exhausted)
		}
	}
	return nil
}

// prefetch loads what each cursor is likely to give to the next so many rows. Whatever took the
// last batch has pushed it out of the processor's cache, and a short loop waits for much of it at once.
func (m *merger) prefetch(rows int) {
	const rowsPerLine = 4
	sum := 0
	for _, c := range m.cursors {
		for row := c.row; row < min(c.row+rows/len(m.cursors)+2*rowsPerLine, len(c.keys)); row += rowsPerLine / 2 {
			if key := c.keys[row]; key != "" {
				sum += c.steps[row].size + int(key[0])
			}
		}
	}
	runtime.KeepAlive(sum)
}

// merge lends emit the wanted rows. It must run on a thread of the budget.
func (m *merger) merge(ctx context.Context, want span, emit func(*vector.Batch) error) error {
	m.build()
	types := m.set.types
	batch := &vector.Batch{Columns: make([]*vector.Vector, len(types))}
	var sources []*vector.Vector
	for at, end := int64(0), want.skip+want.rows; at < end; at += int64(batch.Rows) {
		if err := m.set.env.Budget.Yield(ctx); err != nil {
			return err
		}
		stop := end
		if at < want.skip {
			stop = want.skip
		}
		if err := m.pickRows(int(min(stop-at, int64(want.batchRows)))); err != nil {
			return err
		}
		batch.Rows = len(m.picks)
		if at < want.skip {
			continue
		}
		for i := range types {
			sources = sources[:0]
			for _, b := range m.blocks {
				sources = append(sources, b.Columns[i])
			}
			batch.Columns[i] = m.gatherers[i].gather(sources, m.picks)
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}
