// Package delta turns the log of a Delta Lake table into a table.Snapshot.
//
// A table's _delta_log folder holds one JSON file for each commit, and now and
// then a checkpoint that sums up the commits so far. A version is the newest
// checkpoint at or before it plus the commits since:
//
//	listing ─► segment ─► blocks ─► replay ─► snapshot ─► table.Snapshot
//
// The files of a segment are cut into ranges that are fetched and parsed in
// parallel. Each range becomes a block: its add and remove actions, by column.
// Replay sorts each block by file name and merges them, the newest action for a
// file winning, which gives the live files already in row order.
//
// Blocks never change, so a refresh parses only the new commits and shares the
// old blocks with the snapshot before it. A snapshot knows of no filter. Its
// statistics stay as compressed text until a scan asks for a column's bounds, and
// the scan, not this package, decides which files they rule out.
//
// A table can be deleted and created again with any number of commits, so a
// version number identifies nothing. A snapshot also records the exact log file
// that ends it, and is reused only while that file stands.
package delta
