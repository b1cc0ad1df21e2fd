package views

import "time"

// Config says what a Tree shows and what it may use.
type Config struct {
	// Source is the folder, file, Delta table, glob or s3:// URL at the root. It may
	// be empty if there are Tables. Relative paths start at the working directory.
	Source string
	// Tables attaches more sources at the root by name. Several make a list of files.
	Tables map[string][]string
	// Views names paths, such as "flights/where/dep_delay.gt.60", at the root.
	Views map[string]string

	// Options holds for every table that Overrides does not cover.
	Options Options
	// Overrides replaces Options at and below a path from the root, such as "sales/orders".
	Overrides map[string]Options

	// Exclude lists local folders that are never part of a source, such as the
	// mount point. CacheDir is always one.
	Exclude []string
	// AllowExternal lets a Delta log name files outside the sources.
	AllowExternal bool

	Endpoint  string
	Region    string
	Profile   string
	Anonymous bool

	// Browse leaves the files that hold rows out of listings.
	Browse bool

	SpillSize int64 // 0 for no limit
	Threads   int
	Memory    int64
	CacheDir  string
	CacheSize int64
	MaxScan   int64 // 0 for no limit
}

// Options are the settings that may differ between tables.
type Options struct {
	// Refresh is the longest that a lookup may miss a change in the source.
	Refresh time.Duration
	// Pin keeps a table as it was when first used or, if attached, when opened.
	Pin bool
	// PushdownFilters says which filters may skip data. Empty means PushdownAll.
	PushdownFilters Pushdown
	// IgnorePartitionInfo turns off partition-aware aggregation.
	IgnorePartitionInfo bool
}

// Pushdown is a value of --pushdown-filters.
type Pushdown string

// The kinds of filter that may skip data.
const (
	PushdownAll      Pushdown = "all"
	PushdownConstant Pushdown = "constant_only"
	PushdownDynamic  Pushdown = "dynamic_only"
	PushdownNone     Pushdown = "none"
)

// prunes reports whether a dynamic or a constant filter may skip data.
func (p Pushdown) prunes(dynamic bool) bool {
	return p != PushdownNone && (p != PushdownConstant || !dynamic) && (p != PushdownDynamic || dynamic)
}
