package parquet

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// faults is a set of things that a writer gets wrong.
type faults uint16

const (
	wrongBounds      faults = 1 << iota // of chunks and of pages
	looseBounds                         // they hold, but no row need have those values
	wrongNullCounts                     // of chunks and of pages
	excessNullCounts                    // they may be too high, so only 0 is a proof
	zeroChecksums                       // a checksum of 0 stands for none
	shortChunkSizes                     // a chunk's size leaves out its dictionary's header
	compressedAnyway                    // version 2 pages are compressed even if they say not
	carriedPrefixes                     // a page's first string may build on the page before
	wideDeltas                          // differences of 32-bit numbers are taken in 64 bits, which Arrow's readers refuse
)

// knownFault is what some versions of one writer get wrong.
type knownFault struct {
	writer  string // its name in created_by
	fixedIn []int  // nil if no version is known to be free of it
	faults  faults
	// columns chooses the chunks that have the faults. Nil chooses all.
	columns func(leaf *Node, chunk *Chunk) bool
}

// knownFaults is the table of writers in docs/parquet.md, which links to each source.
var knownFaults = []knownFault{
	{"parquet-mr", []int{1, 2, 9}, shortChunkSizes, nil},                         // PARQUET-816
	{"parquet-mr", []int{1, 8}, carriedPrefixes, nil},                            // PARQUET-246
	{"parquet-mr", []int{1, 10}, wrongBounds | wrongNullCounts, bytesOrUnsigned}, // PARQUET-251, PARQUET-686

	{"parquet-cpp", []int{1, 3}, wrongBounds | wrongNullCounts, bytesOrUnsigned}, // PARQUET-686
	{"parquet-cpp", []int{2}, compressedAnyway, nil},                             // ARROW-10353
	{"parquet-cpp", []int{4}, wrongBounds, decimalInBytes},                       // apache/arrow#42906
	{"parquet-cpp", []int{6}, wrongNullCounts, maybeDictionaryArray},             // apache/arrow#10729
	{"parquet-cpp", []int{12}, wrongBounds, maybeDictionaryArray},                // apache/arrow#15042, #34106

	{"parquet-rs", []int{6}, wrongBounds, bytesOrUnsigned}, // apache/arrow-rs#641
	{"parquet-rs", []int{20}, wrongBounds, decimalInBytes}, // apache/arrow-rs#1532
	{"parquet-rs", []int{20}, wrongBounds, unsigned},       // apache/arrow-rs#1532
	{"parquet-rs", nil, wrongBounds, decimalOfAnyLength},   // apache/arrow-rs#10860, #11073

	{"Arrow2 - Native Rust implementation of Arrow", nil, wrongBounds, nil}, // pola-rs/polars#7842

	{"Polars", nil, wrongBounds, decimalInBytes},         // pola-rs/polars#29347
	{"Polars", nil, wrongBounds, mergedFloatsOrUnsigned}, // reduce in its parquet/write/statistics.rs
	{"Polars", nil, looseBounds, boolean},                // pola-rs/polars#26667
	{"Polars", nil, excessNullCounts, hasDictionary},     // pola-rs/polars#29321

	// This is xitongsys/parquet-go, whose version is "latest". Arrow's Go writer has the
	// same name and a number.
	{"parquet-go", []int{1}, wrongNullCounts, hasDictionary}, // TableToDictDataPages in its layout/dictpage.go

	{"parquet-go", nil, wideDeltas, int32Deltas}, // apache/arrow-go#1027
	{"DuckDB", nil, wideDeltas, int32Deltas},     // its parquet_dbp_encoder.hpp

	{"github.com/parquet-go/parquet-go", nil, wrongBounds, decimalInBytes}, // parquet-go/parquet-go#592
	{"fastparquet-python", nil, wrongBounds, hasDictionary},                // write_column in its writer.py
	{"ClickHouse", []int{25, 8}, wrongBounds, decimal},                     // ClickHouse/ClickHouse#83754
	{"hyparquet", nil, wrongBounds, decimal},                               // hyparam/hyparquet-writer#38
	{"Parquet.jl", nil, zeroChecksums, nil},                                // its src/writer.jl
}

func boolean(leaf *Node, _ *Chunk) bool { return leaf.Field.Type.Kind == vector.Bool }

func decimal(leaf *Node, _ *Chunk) bool { return leaf.Field.Type.Kind == vector.Decimal }

func unsigned(leaf *Node, _ *Chunk) bool { return leaf.Field.Type.Kind == vector.Uint }

func bytesOrUnsigned(leaf *Node, chunk *Chunk) bool {
	return leaf.Element.isBytes() || unsigned(leaf, chunk)
}

func decimalInBytes(leaf *Node, chunk *Chunk) bool {
	return decimal(leaf, chunk) && leaf.Element.isBytes()
}

func decimalOfAnyLength(leaf *Node, chunk *Chunk) bool {
	return decimal(leaf, chunk) && leaf.Element.Physical == format.ByteArray
}

func hasDictionary(_ *Node, chunk *Chunk) bool {
	return chunk.Encodings&dictionaryEncodings != 0 || chunk.DictionaryOffset > 0
}

func int32Deltas(leaf *Node, chunk *Chunk) bool {
	return leaf.Element.Physical == format.Int32 && chunk.Encodings&(1<<format.DeltaBinaryPacked) != 0
}

// maybeDictionaryArray reports whether Arrow may have written a chunk straight from a
// dictionary array of text or bytes, for which it computes statistics in another way.
func maybeDictionaryArray(leaf *Node, chunk *Chunk) bool {
	return leaf.Element.Physical == format.ByteArray && hasDictionary(leaf, chunk) && !leaf.fromDenseArray
}

// mergedFloatsOrUnsigned chooses the chunks whose bounds Polars can get wrong when it merges
// those of their pages: it passes over a page that holds a NaN, and compares unsigned
// integers as signed ones. A chunk of one page needs no merging.
func mergedFloatsOrUnsigned(leaf *Node, chunk *Chunk) bool {
	const shortestIndexOfTwoPages = 17
	t, index := leaf.Field.Type, chunk.OffsetIndex.Length
	onePage := index > 0 && index < shortestIndexOfTwoPages
	return !onePage && (t.Kind == vector.Float || t.Kind == vector.Uint && t.Bits >= 32)
}

// writer is what is known of the program that wrote a file.
type writer struct {
	known []*knownFault

	impliedOrder bool // bounds follow the type's order even with no column_orders
}

func identifyWriter(createdBy string) writer {
	name, version := parseCreatedBy(createdBy)
	w := writer{impliedOrder: name == "DuckDB"}
	for i := range knownFaults {
		known := &knownFaults[i]
		if known.writer == name && (known.fixedIn == nil || slices.Compare(version[:], known.fixedIn) < 0) {
			w.known = append(w.known, known)
		}
	}
	return w
}

// parseCreatedBy reads "NAME version 1.2.3 (build X)", "NAME 1.2.3" and "NAME v1.2.3". A
// version that is missing is 0, and so counts as old.
func parseCreatedBy(createdBy string) (name string, version [3]int) {
	name, _, _ = strings.Cut(createdBy, " (")
	name, number, found := strings.Cut(name, " version")
	if space := strings.LastIndexByte(name, ' '); !found && parseVersion(name[space+1:]) != version {
		name, number = name[:max(space, 0)], name[space+1:]
	}
	if name == "parquet-cpp-arrow" { // its name from version 4 on
		name = "parquet-cpp"
	}
	return name, parseVersion(strings.TrimSpace(number))
}

// parseVersion reads up to three numbers with dots between them, and ignores what follows.
func parseVersion(s string) (version [3]int) {
	s = strings.TrimPrefix(s, "v")
	for i := range version {
		rest := strings.TrimLeft(s, "0123456789")
		version[i], _ = strconv.Atoi(s[:len(s)-len(rest)])
		if !strings.HasPrefix(rest, ".") {
			break
		}
		s = rest[1:]
	}
	return version
}

// has reports whether the writer has any of some faults, in any column.
func (w *writer) has(some faults) bool {
	return slices.ContainsFunc(w.known, func(known *knownFault) bool { return known.faults&some != 0 })
}

// faultsIn returns what the writer gets wrong in one chunk.
func (w *writer) faultsIn(leaf *Node, chunk *Chunk) (all faults) {
	for _, known := range w.known {
		if known.columns == nil || known.columns(leaf, chunk) {
			all |= known.faults
		}
	}
	return all
}

// Portable reports whether other programs can read a chunk's pages under another writer's name, given
// what is proven of its values. They work around a fault only if the footer names the writer that has it.
func (f *Footer) Portable(leaf *Node, chunk *Chunk, b expr.Bounds) bool {
	faults := f.writer.faultsIn(leaf, chunk)
	deltasFit := b.AllNulls || b.HasMin && b.HasMax && b.Max.Int <= math.MaxInt32 && b.Max.Int-b.Min.Int <= math.MaxInt32
	return faults&(zeroChecksums|shortChunkSizes|compressedAnyway|carriedPrefixes) == 0 && (faults&wideDeltas == 0 || deltasFit)
}
