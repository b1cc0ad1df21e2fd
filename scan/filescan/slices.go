package filescan

import (
	"context"
	"math"
	"slices"

	"prunefs/scan"
	"prunefs/scan/parquet"
)

// slices implements scan.Part.Slices. It cuts a large row group near the edges of its pages if it
// can, and else through them.
func (p *split) slices(ctx context.Context) (live []scan.Part) {
	object := p.file.Object
	leastRows := p.sliceRows()
	if p.group().Rows <= 2*leastRows {
		return nil
	}
	// What fails here fails again, and is reported, if the whole row group needs to read it.
	source, err := object.Store.Open(ctx, object)
	if err != nil {
		return nil
	}
	defer source.Close()
	reader, shared := p.footer.OpenRowGroup(ctx, source, p.rowGroup), new(parquet.Shared)
	reader.Slice(parquet.RowRange{}, shared) // it only finds pages, for the slices to use
	slots := p.slotsToRead()
	reader.SetAccess(p.access(slots))
	defer reader.Close()
	ranges, err := reader.Slices(p.leaves(slots), leastRows)
	if err != nil {
		return nil
	}
	// A few slices of uneven length would leave threads idle at the end, which is worse than sharing a few pages.
	if threads := p.run.Env.Budget.Threads; len(ranges) < 2*threads {
		even, bytes := p.cutThroughPages(reader, leastRows)
		if len(ranges) == 1 || len(even) >= threads && float64(bytes) <= p.decodedBytes(slots)/4 {
			ranges, shared.PageBytes = even, bytes
		}
	}
	for i, rows := range ranges {
		slice := *p
		slice.rows, slice.shared, slice.slice = rows, shared, i
		if slice.liveRows() > 0 {
			live = append(live, slice.part())
		}
	}
	return live
}

// cutThroughPages returns slices that share their pages, and the memory for those, or else nothing.
//
// Shared pages stay in memory, or else parts of them are decompressed twice. So that pays only for a row
// group that would leave other threads idle, and whose work is not mostly decompressing one page of text.
func (p *split) cutThroughPages(reader *parquet.GroupReader, leastRows int64) (ranges []parquet.RowRange, sharedBytes int64) {
	const mostBytes = 64 << 20 // in a slice
	budget, rows, slots := p.run.Env.Budget, p.group().Rows, p.slotsToRead()
	if p.limited || budget.Threads == 1 || !p.isAmongLast() {
		return nil, 0
	}
	// Each slice has a cost for every column. Short ones repay it if much output would wait in memory.
	choices := []int{4, 1}
	if len(p.open) > 0 {
		choices = choices[1:]
	}
	for _, slicesPerThread := range choices {
		wanted := max(p.shareOfTable()*float64(slicesPerThread*budget.Threads), p.decodedBytes(slots)/mostBytes)
		count := min(int64(math.Ceil(wanted)), rows/leastRows)
		if count < 2 {
			break
		}
		sharing, ok := reader.PlanSharing(p.leaves(slots), count)
		if ok && sharing.Bytes <= budget.Scans.Largest() && float64(sharing.SerialText) <= p.decodedBytes(slots)*2/3 {
			return evenRanges(rows, count), sharing.Bytes
		}
	}
	return nil, 0
}

func evenRanges(rows, count int64) (ranges []parquet.RowRange) {
	for i := range count {
		ranges = append(ranges, parquet.RowRange{From: rows / count * i, To: rows / count * (i + 1)})
	}
	ranges[count-1].To = rows
	return ranges
}

// sharedBytes returns the memory for the pages that it shares with other slices.
func (p *split) sharedBytes() int64 {
	if p.shared == nil {
		return 0
	}
	return p.shared.PageBytes
}

// staggered returns some slots in the order to read them. Slices that share pages start at different
// columns, so that their threads load different pages rather than wait for one.
func (p *split) staggered(slots []int) []int {
	if p.sharedBytes() == 0 {
		return slots
	}
	threads := p.run.Env.Budget.Threads
	first := p.slice % threads * len(slots) / threads
	return slices.Concat(slots[first:], slots[:first])
}

// sliceRows returns the least rows in a slice. Each has its own cost to start, so they are long.
// But the output of one waits in memory while the one before is read, which limits their bytes.
// They get shorter towards the end of the table, so that the threads finish together.
func (p *split) sliceRows() int64 {
	const (
		usual      = 128 << 10 // about what DuckDB puts in a row group
		perThread  = 4
		leastBytes = 4 << 20
	)
	if p.limited { // each slice is counted before any of it is read
		return usual
	}
	mostBytes := float64(8 << 20)
	if len(p.open) > 0 { // most filters leave far less output
		mostBytes *= 8
	}
	threads := int64(max(p.run.Env.Budget.Threads, 1))
	rowsPerByte := float64(p.group().Rows) / (p.decodedBytes(p.slotsToRead()) + 1)
	rows := int64(min(float64(max(p.footer.Rows/(perThread*threads), usual)), mostBytes*rowsPerByte))
	if p.inLastFile() && threads > 1 {
		shortest := int64(min(leastBytes*rowsPerByte, usual))
		rows = min(rows, max((p.footer.Rows-p.group().FirstRow)/(3*threads), shortest))
	}
	return max(rows, 1)
}
