package dataset

import (
	"context"
	"fmt"
	"slices"

	"prunefs/scan"
	"prunefs/scan/encode"
	"prunefs/scan/encode/parquetout"
	"prunefs/scan/expr"
	"prunefs/scan/filescan"
	"prunefs/scan/parquet"
	"prunefs/scan/table"
	"prunefs/views/bind"
)

const (
	// partBytes is the most source bytes in a part, unless one row group has more.
	partBytes = 64 << 20
	// wholeView stands for a file's position in the part that holds all of a view.
	wholeView = -1
)

// span says which rows a part holds: those of one file, from one row group on.
type span struct{ file, rowGroup int }

// Part is one Parquet file of a dataset.
type Part struct {
	naming *naming
	span   span
}

// Query is the view that the part was listed for, which may no longer be the current one.
func (p *Part) Query() *bind.Query { return p.naming.query }

// Identity and the part's name decide its bytes. It outlasts commits to other files.
func (p *Part) Identity() string {
	if p.span.file == wholeView {
		return p.Query().Identity
	}
	return p.file().Object.Identity()
}

func (p *Part) file() table.File { return p.Query().Snapshot.Files.File(p.span.file) }

// Estimate is spool.Source.Estimate for the part.
func (p *Part) Estimate() (size int64, cheap bool) {
	if p.span.file == wholeView {
		size, _ = p.Query().SourceBytes()
	} else {
		size = min(p.file().Object.Size, partBytes)
	}
	return max(size, 1), false
}

// Write returns the part's content. It may scan with the run, which outlives the call.
func (p *Part) Write(ctx context.Context, run *scan.Run) (encode.Segments, error) {
	q, holds := p.Query(), func(scan.Part) bool { return true }
	if p.span.file != wholeView {
		starts, err := partStarts(ctx, run.Env, p.file())
		if err != nil {
			return nil, err
		}
		q = q.WithSnapshot(onlyFile(q.Snapshot, p.span.file))
		holds = func(part scan.Part) bool { return startOf(starts, filescan.OriginOf(part).RowGroup) == p.span.rowGroup }
	}
	rows, err := q.Rows(ctx)
	if err != nil {
		return nil, err
	}
	plan := rows.Plan
	if p.span.file != wholeView {
		plan = plan.Project(p.naming.stored)
	}
	parts := func(yield func(scan.Part, error) bool) {
		for part, err := range plan.Parts(ctx, run, scan.RowGroups) {
			if (err != nil || holds(part)) && !yield(part, err) {
				return
			}
		}
	}
	return parquetout.Segments(ctx, run, plan.Fields(), parts, rows.ParquetOptions()), nil
}

// partStarts returns the row groups at which a file's parts begin. They depend on
// the file alone, so every mount agrees on them.
func partStarts(ctx context.Context, env *scan.Env, file table.File) ([]int, error) {
	starts := []int{0}
	if file.Object.Size <= partBytes {
		return starts, nil
	}
	footer, err := filescan.LoadFooter(ctx, env, &file, 0)
	if err != nil {
		return nil, err
	}
	var filled int64
	for i, group := range footer.RowGroups {
		size := sizeOf(group)
		if filled > 0 && filled+size > partBytes {
			starts, filled = append(starts, i), 0
		}
		filled += size
	}
	return starts, nil
}

func sizeOf(group parquet.RowGroup) (size int64) {
	for i := range group.Chunks {
		size += group.Chunks[i].Bytes.Length
	}
	return size
}

// startOf returns the start of the part that holds a row group.
func startOf(starts []int, rowGroup int) int {
	i, found := slices.BinarySearch(starts, rowGroup)
	if !found {
		i--
	}
	return starts[i]
}

// onlyFile returns a table of one of another's files.
func onlyFile(snapshot *table.Snapshot, file int) *table.Snapshot {
	one := *snapshot
	one.Files = oneFile{snapshot.Files, file}
	one.Identity = fmt.Sprint(snapshot.Identity, " file ", file)
	return &one
}

type oneFile struct {
	all  table.FileList
	file int
}

func (o oneFile) Len() int            { return 1 }
func (o oneFile) File(int) table.File { return o.all.File(o.file) }

func (o oneFile) Bounds(column *expr.Column) func(int) expr.Bounds {
	bounds := o.all.Bounds(column)
	if bounds == nil {
		return nil
	}
	return func(int) expr.Bounds { return bounds(o.file) }
}
