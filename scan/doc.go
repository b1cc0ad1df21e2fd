// Package scan plans and runs reads of tables.
//
// A Plan describes rows. Read makes one from a Table; Filter, Project and Slice build
// on it, and push themselves into the table's scan where they can. Running a plan
// cuts it into Parts, usually a row group each, that can be produced in any order, in
// parallel, and again. Everything above this package, from streaming to seeking,
// rests on that.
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
// Batches are cut at fixed rows of each row group, whatever was skipped, so pruning
// cannot change the bytes of any output.
package scan
