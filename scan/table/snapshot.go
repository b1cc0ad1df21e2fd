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
// else Name (or by ID if MatchByID). Those it lacks take their default or are null,
// and narrower types are widened; any other difference fails the scan and names the file.
type Snapshot struct {
	Name       string
	Fields     []vector.Field // partition columns included
	Partitions []int          // the positions in Fields of the partition columns
	MatchByID  bool
	IgnoreCase bool // a name that has no exact match may match in another case
	NeverRound bool // a time that is finer than its column's unit is an error, not cut short
	// IgnoreStatistics makes a scan use no bound or null count, from the files or from the
	// table's own metadata, and pass none on. Partition values and row counts still count.
	IgnoreStatistics bool
	// NameMapping gives, by ID, the names that a field has in files without field ids.
	NameMapping map[int32][]string

	// Files is nil if Lazy is set. WithFiles gives a snapshot that has them.
	Files FileList
	Lazy  *LazyFiles
	// Unlisted counts files that partition filters ruled out before Files was made.
	Unlisted int
	// WhyGone, if set, is added to the error for a file that is not found.
	WhyGone string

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
	// Locate, if set, says where a field of a text table first has a value: "FILE, line N".
	// It is for error messages, and takes nothing from the budget.
	Locate func(field int, value string) string
}

// LazyFiles stands for the files of a table that are costly to list, and need not all be
// listed for a scan with a filter.
type LazyFiles struct {
	Bytes  int64 // an estimate of their total size
	Remote bool
	// List returns the same snapshot with its Files and Partitions, and no Lazy. It may
	// count files that the filter rules out as Unlisted, and keeps the order of the rest.
	// Only the filter's columns need have Bounds. The filter may be nil.
	List func(ctx context.Context, filter *FileFilter) (*Snapshot, error)
}

// FileFilter is what a scan's predicates have to say about groups of files.
type FileFilter struct {
	Columns []*expr.Column // those of the table that the predicates read
	// MayMatch takes what is proven about each of the Columns in some rows, and is false
	// only if none of the rows can pass.
	MayMatch func(bounds []expr.Bounds) bool
}

// WithFiles returns s, or for a lazy snapshot the result of its List.
func (s *Snapshot) WithFiles(ctx context.Context, filter *FileFilter) (*Snapshot, error) {
	if s.Lazy == nil {
		return s, nil
	}
	return s.Lazy.List(ctx, filter)
}

// Size returns about how many bytes the files have, and whether any is remote. It reads nothing.
func (s *Snapshot) Size() (bytes int64, remote bool) {
	if s.Lazy != nil {
		return s.Lazy.Bytes, s.Lazy.Remote
	}
	for i := range s.Files.Len() {
		object := s.Files.File(i).Object
		bytes += object.Size
		remote = remote || object.Store.Remote()
	}
	return bytes, remote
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
	// Default, if set, returns the one row that a field of that ID has if the file lacks
	// it, or nil for null.
	Default func(id int32) *vector.Vector
	// Constants has, by position in Fields, values that hold for all its rows whatever it stores.
	Constants map[int]vector.Value
	// SizeUnsure says that the store is to be believed if it has another size than Object.
	SizeUnsure bool
	// Err, if set, fails every scan that cannot skip the file.
	Err error
}

// LiveRows returns the rows that the table's metadata counts in the file, or Unknown.
func (f *File) LiveRows() int64 {
	if f.Rows == scan.Unknown || f.Deletions == nil {
		return f.Rows
	}
	if f.Deletions.Count == scan.Unknown {
		return scan.Unknown
	}
	return f.Rows - f.Deletions.Count
}

// Deletions are the rows of a file that are no longer in the table.
type Deletions struct {
	ID    string // differs whenever the rows differ
	Count int64  // scan.Unknown if only Load can tell
	// Inverted says that Load returns the only rows that stay.
	Inverted bool
	// Load returns their positions in the file. It is called once for each scan.
	Load func(ctx context.Context) (*roaring64.Bitmap, error)
}
