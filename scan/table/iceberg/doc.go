// Package iceberg reads Apache Iceberg tables of format versions 1 to 3.
//
//	metadata file ─► snapshot ─► manifest list ─► manifests ─► data and delete files
//	   (JSON)                       (Avro)          (Avro)       (Parquet, Puffin)
//
// A lookup reads only the metadata file, which has the columns and the snapshots. The rest
// waits for a scan, whose filter skips manifests by their ranges of partition values. Each
// file that is left gets bounds from its partition values and statistics, and the scan, not
// this package, decides which files those rule out.
//
// Only the choice of the current metadata file can go out of date. A folder is listed for it,
// and a catalog supplies it. All else is written once, and is cached for as long as it fits.
//
// The scan knows deleted rows only as positions in a file. Deletion vectors and position
// deletes are that already, and equality deletes become it: the first scan of a file looks
// its key columns up among the deleted keys.
package iceberg
