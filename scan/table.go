package scan

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"prunefs/scan/expr"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// Table is one snapshot of a set of Parquet files. A file, a folder, a glob and a
// Delta version differ only in how they fill it in. It never changes.
//
// A file's columns are matched to Fields, at every depth, by Physical name or
// else Name (or by ID if MatchByID). Those it lacks are null, and narrower types
// are widened; any other difference fails the scan and names the file.
type Table struct {
	Name       string
	Fields     []vector.Field // partition columns included
	Partitions []int          // the positions in Fields of the partition columns
	MatchByID  bool
	IgnoreCase bool // a name that has no exact match may match in another case
	Files      FileList
	// Unlisted counts files that partition filters ruled out before Files was made.
	Unlisted int

	Identity string    // differs whenever the rows may differ
	ModTime  time.Time // the newest among its files, folders and commits
	Notes    []Note    // lines for explain, such as the Delta version
}

// FileList is a table's files in row order. It may hold them by column, and is
// read in parallel.
type FileList interface {
	Len() int
	File(i int) File
	// Bounds returns what the table's own metadata proves about a column in each
	// file, with no footer read, or nil if that is nothing. For a partition column
	// it gives the file's one value. With deleted rows, others' bounds are not Exact.
	Bounds(column *expr.Column) func(file int) expr.Bounds
}

// File is one data file of a table.
type File struct {
	Name      string // the value of the filename column
	Object    store.Object
	Partition []vector.Value // one for each of Table.Partitions
	Rows      int64          // deleted rows included; Unknown without the footer
	Deletions *Deletions     // nil if there are none
	// Err, if set, fails every scan that cannot skip the file.
	Err error
}

// Deletions are the rows of a file that are no longer in the table.
type Deletions struct {
	ID    string // differs whenever the rows differ
	Count int64
	// Load returns their positions in the file. It is called once for each scan.
	Load func(ctx context.Context) (*roaring64.Bitmap, error)
}
