// Package scan is the physical plan: the interface that every operator implements, and
// the few operators that need no state (Where, Project, Slice, Sample and Values).
//
// A Plan describes rows. Running one cuts it into Parts, usually a row group each, that
// can be produced in any order, in parallel, and again. Everything above this package,
// from streaming to seeking, rests on that. Package filescan makes the plan that reads a
// table, and package logical decides which operators go where.
package scan
