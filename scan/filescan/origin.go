package filescan

import (
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// Origin says where the rows of a part are stored. It never changes.
type Origin struct {
	File      table.File
	FileIndex int             // in the snapshot's FileList
	Footer    *parquet.Footer // nil for a summary of a whole file
	RowGroup  int
	// Stored is set only if the part is every row of the row group. It has, for each
	// output column that is a top-level column of the file with exactly its type,
	// that column, and nil for the others.
	Stored []*parquet.Node

	bytes            int64
	ignoreStatistics bool
}

// Statistics returns what may be passed on with a copy of a leaf's chunk: what is proven
// about it, and its statistics as written. Both are empty if the scan ignores statistics.
func (o *Origin) Statistics(leaf *parquet.Node) (expr.Bounds, *parquet.Statistics) {
	if o.ignoreStatistics {
		return expr.Bounds{}, &parquet.Statistics{Nulls: -1, NaNs: -1, Distinct: -1}
	}
	return o.Footer.Bounds(o.RowGroup, leaf), &o.Footer.RowGroups[o.RowGroup].Chunks[leaf.Leaf].Statistics
}

// OriginOf returns nil unless the rows of a part come straight from one file.
func OriginOf(part scan.Part) *Origin {
	origin, _ := part.Origin.(*Origin)
	return origin
}

// Remote implements scan.Origin.
func (o *Origin) Remote() bool { return o.File.Object.Store.Remote() }

// Bytes implements scan.Origin.
func (o *Origin) Bytes() int64 { return o.bytes }

// Source returns what the budget knows the file's store as.
func (o *Origin) Source() string { return sourceOf(o.File.Object.Store) }

func sourceOf(s store.Store) string {
	if s.Remote() {
		return s.URL("")
	}
	return budget.Local
}

// Subset implements scan.Origin.
func (o *Origin) Subset() scan.Origin {
	subset := *o
	subset.Stored = nil
	return &subset
}

// Project implements scan.Origin.
func (o *Origin) Project(sources []int) scan.Origin {
	if o.Stored == nil {
		return o
	}
	projected := *o
	projected.Stored = make([]*parquet.Node, len(sources))
	for i, source := range sources {
		if source >= 0 {
			projected.Stored[i] = o.Stored[source]
		}
	}
	return &projected
}
