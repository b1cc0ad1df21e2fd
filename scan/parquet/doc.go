// Package parquet reads Parquet files into vectors, touching as little as it can.
//
//	PAR1 | row group: chunk, chunk, … | … | bloom filters | page indexes | footer | length | PAR1
//	chunk: [dictionary page] data page, data page, …
//
// ReadFooter is the only eager step. A Footer, a Column and a Shared may be shared.
// Everything else belongs to one goroutine and is lazy: a ColumnReader is asked for
// rows by position, steps over pages that hold none of them by their headers or by
// the offset index, or in a list by their levels (skim.go), and decodes only the values
// asked for. Dictionary codes are handed on as codes, and so are booleans (boolean.go).
// A huge page is decompressed a piece at a time: in order (stream.go), or for numbers
// just where they are needed (block_index.go). Slices of a row group can load a page once
// between them (shared_page.go), or take up each other's place in a stream (resume.go).
//
// The package has its own page loop and footer structs over parquet-go's parts. The
// loop knows how many rows are due, so a chunk that ends early is an error, and the
// structs keep an absent statistic apart from a zero.
//
// Pruning sees statistics only as expr.Bounds, after bounds.go has dropped those that
// cannot be right and those that the file's writer is known to get wrong (writers.go).
package parquet

// Limits on what a file may ask for, checked before anything is allocated.
const (
	maxFooterBytes = 256 << 20
	maxPageBytes   = 1536 << 20
	maxPageValues  = 1 << 28
	maxIndexBytes  = 64 << 20 // a larger page index or bloom filter is not used
	maxNesting     = 100      // levels of the schema as written; a list takes two
)
