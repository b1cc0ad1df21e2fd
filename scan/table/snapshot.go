package table

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// Snapshot is a table at one moment: its columns, and the Parquet files that hold its
// rows. Formats differ only in how they fill it in. It never changes.
//
// A file's columns are matched to Fields, at every depth, by Physical name or
// else Name (or by ID if MatchByID). Those it lacks are null, and narrower types
// are widened; any other difference fails the scan and names the file.
type Snapshot struct {
	Name       string
	Fields     []vector.Field // partition columns included
	Partitions []int          // the positions in Fields of the partition columns
	MatchByID  bool
	IgnoreCase bool // a name that has no exact match may match in another case
	Files      FileList
	// Unlisted counts files that partition filters ruled out before Files was made.
	Unlisted int

	Identity string      // differs whenever the rows may differ
	ModTime  time.Time   // the newest among its files, folders and commits
	Notes    []scan.Note // lines for explain, such as the Delta version

	// Version names the commit, if the format's Traits say Versions.
	Version string
	// Metadata makes the table of a name in Traits.Metadata.
	Metadata func(name string) scan.Plan
	// Spellings, if set, returns the sorted values of a field that is text from the names
	// of key=value folders, and nothing for any other field.
	Spellings func(field int) []string
	// Rows, if set, stands in for Files, which is then empty. It is for the few tables that
	// are not Parquet files, and has exactly the Fields.
	Rows scan.Plan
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
	Partition []vector.Value // one for each of Snapshot.Partitions
	Rows      int64          // deleted rows included; scan.Unknown without the footer
	Deletions *Deletions     // nil if there are none
	// Err, if set, fails every scan that cannot skip the file.
	Err error
}

// LiveRows returns the rows that the table's metadata counts in the file, or Unknown.
func (f *File) LiveRows() int64 {
	if f.Rows == scan.Unknown || f.Deletions == nil {
		return f.Rows
	}
	return f.Rows - f.Deletions.Count
}

// Deletions are the rows of a file that are no longer in the table.
type Deletions struct {
	ID    string // differs whenever the rows differ
	Count int64
	// Load returns their positions in the file. It is called once for each scan.
	Load func(ctx context.Context) (*roaring64.Bitmap, error)
}
