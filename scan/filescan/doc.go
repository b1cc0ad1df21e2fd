// Package filescan reads the Parquet files of a table.Snapshot as a scan.Plan: it skips
// what cannot pass the filters, maps each file's columns to the table's, and drops
// deleted rows. A split, which is a row group or a slice of one, becomes one scan.Part.
//
// A pruned scan must give exactly the rows of an unpruned scan and its filter. So one
// evaluator, expr.Prune, decides at every level, from the cheapest proof to the dearest:
//
//	files       partition values, log statistics   prune.go, no I/O
//	row groups  footer statistics                  prune.go, the footer
//	row groups  bloom filters                      refine.go, a few small reads
//	pages       the page index                     refine.go, likewise
//	row groups  dictionaries                       refine.go, a page of each filter column
//	rows        the filter itself                  batches.go, filter columns first
//
// A filter that is proven for all rows is dropped from there down, which is what lets
// counts come from metadata and Parquet output be copied. Whatever is not proven is read.
//
// A large row group is cut into slices for threads to share (slices.go). For Parquet output, it
// runs its filters once instead, and its other columns are then read a few at a time (strips.go).
//
// Batches are cut at fixed rows of each row group, and further wherever their rows would be larger than
// vector.BatchBytes. Scattered rows are gathered into one (backlog.go).
// Only the edges of slices depend on threads or memory.
package filescan
