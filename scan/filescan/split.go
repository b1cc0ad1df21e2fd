package filescan

import (
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

// split is a row group, or a slice of one, that statistics could not rule out.
type split struct {
	*fileScan
	run      *scan.Run
	rowGroup int
	rows     parquet.RowRange
	open     []*filter // those not proven for the whole row group
	outputs  []int     // slots
	// positions, unless nil, keeps only the rows at these places among those that pass.
	positions []int64

	shared *parquet.Shared // by the slices of a row group; nil for a whole one
	slice  int             // its number among them

	// For strips: one pass over the filters' columns fills in found, and each strip then has that as known.
	found, known *survivors
	band         parquet.RowRange // where a strip's rows lie
	strip        int              // counting from 1
	laterBytes   int64            // what the strips will read besides the filters' columns
}

func (p *split) group() *parquet.RowGroup { return &p.footer.RowGroups[p.rowGroup] }

func (p *split) inLastFile() bool { return p.index == p.snapshot.Files.Len()-1 }

// groupsLeft returns how many row groups its file has from this one on.
func (p *split) groupsLeft() int { return len(p.footer.RowGroups) - p.rowGroup }

// isAmongLast reports whether the table has no more row groups left than there are threads.
func (p *split) isAmongLast() bool {
	return p.inLastFile() && p.groupsLeft() <= p.run.Env.Budget.Threads
}

// liveRows returns how many of its rows are not deleted.
func (p *split) liveRows() int64 { return p.rows.To - p.rows.From - p.deletedBefore(p.rows.To) }

// deletedBefore returns how many of its rows are deleted, up to a row of the row group.
func (p *split) deletedBefore(row int64) int64 {
	if p.deleted == nil {
		return 0
	}
	first := p.group().FirstRow
	deleted := p.deleted.Rank(uint64(first + row - 1))
	if first+p.rows.From > 0 {
		deleted -= p.deleted.Rank(uint64(first + p.rows.From - 1))
	}
	return int64(deleted)
}

func (p *split) part() scan.Part {
	origin := &Origin{
		File: p.file, FileIndex: p.index, Footer: p.footer, RowGroup: p.rowGroup,
		bytes: max(int64(p.decodedBytes(p.slotsToRead())), vector.ValueBytes*p.group().Rows), ignoreStatistics: p.snapshot.IgnoreStatistics,
	}
	part := scan.Part{
		Rows:    scan.Unknown,
		Produce: p.produce,
		Origin:  origin,
	}
	if len(p.open) == 0 {
		part.Rows = p.liveRows()
	}
	if p.positions == nil {
		part.Take, part.Stripping = p.take, p.stripping
	} else {
		part.Rows = int64(len(p.positions))
	}
	// Finding the pages of a remote row group would take a request for each.
	if p.positions == nil && p.shared == nil && !p.file.Object.Store.Remote() {
		part.Slices = p.slices
	}
	whole := part.Rows == p.group().Rows
	part.Bounds = func(column int) expr.Bounds {
		bounds := p.rowGroupBounds(p.rowGroup, p.outputs[column])
		if whole {
			return bounds
		}
		return scan.OfSubset(bounds)
	}
	part.Project = func(columns []int) scan.Part {
		kept := *p
		kept.outputs = vector.Pick(nil, p.outputs, columns)
		return kept.part()
	}
	if whole {
		origin.Stored = make([]*parquet.Node, len(p.outputs))
		for i, slot := range p.outputs {
			if column := p.columns[slot]; column != nil && len(p.slots[slot].Path) == 0 {
				origin.Stored[i] = column.Stored()
			}
		}
	}
	return part
}

// slotsToRead returns the stored columns that the outputs and the open filters need.
func (p *split) slotsToRead() []int {
	slots := slices.Clone(p.outputs)
	for _, f := range p.open {
		slots = append(slots, f.slots...)
	}
	slices.Sort(slots)
	return slices.DeleteFunc(slices.Compact(slots), func(slot int) bool { return p.columns[slot] == nil })
}

// leaves returns the file's leaves behind some slots.
func (p *split) leaves(slots []int) (leaves []*parquet.Node) {
	for _, slot := range slots {
		if column := p.columns[slot]; column != nil {
			leaves = append(leaves, column.Leaves()...)
		}
	}
	return leaves
}

// access says how the columns behind some slots are read together.
func (p *split) access(slots []int) parquet.Access {
	return parquet.Access{Local: !p.file.Object.Store.Remote(), Columns: len(slots)}
}

// chunkTotal adds up some measure of the chunks behind some slots.
func (p *split) chunkTotal(slots []int, measure func(*parquet.Chunk, *parquet.Node) int64) (total int64) {
	chunks := p.group().Chunks
	for _, slot := range slots {
		if column := p.columns[slot]; column != nil {
			for _, leaf := range column.Leaves() {
				total += measure(&chunks[leaf.Leaf], leaf)
			}
		}
	}
	return total
}

// storedBytes returns the size in the file of the chunks behind some slots.
func (p *split) storedBytes(slots []int) int64 {
	return p.chunkTotal(slots, func(c *parquet.Chunk, _ *parquet.Node) int64 { return c.Bytes.Length })
}

// decodedBytes returns about the size of their values.
func (p *split) decodedBytes(slots []int) float64 {
	return float64(p.chunkTotal(slots, func(c *parquet.Chunk, _ *parquet.Node) int64 { return c.DecodedBytes() }))
}

// rowBytes returns about the decoded size of what is read of a row. It is at least 1.
func (p *split) rowBytes() float64 {
	return p.decodedBytes(p.slotsToRead())/float64(p.group().Rows) + 1
}

// shareOfTable returns about what part of the table's rows its row group has.
func (p *split) shareOfTable() float64 {
	return float64(p.group().Rows) / float64(p.footer.Rows) / float64(p.snapshot.Files.Len())
}
