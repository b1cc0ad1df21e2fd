package parquet

import (
	"fmt"
	"slices"
	"strings"
)

// writerTraits are the known habits and faults of the program that wrote a file.
type writerTraits struct {
	shortChunkSizes bool // a chunk's size leaves out its dictionary's header (PARQUET-816)
	badByteDecimals bool // decimals stored as bytes were compared without sign (PARQUET-1655)
	alwaysCompress  bool // version 2 pages are compressed even if they say not (ARROW-10353)
	impliedOrder    bool // bounds follow the type's order even with no column_orders
	singlePages     bool // a chunk is usually one page, however many rows it has
}

func identifyWriter(createdBy string) writerTraits {
	name, rest, _ := strings.Cut(createdBy, " ")
	version := make([]int, 3)
	// A version that is missing or cut short stays 0, and so counts as old.
	_, _ = fmt.Sscanf(rest, "version %d.%d.%d", &version[0], &version[1], &version[2])
	before := func(fixed ...int) bool { return slices.Compare(version, fixed) < 0 }
	return writerTraits{
		shortChunkSizes: name == "parquet-mr" && before(1, 2, 9),
		badByteDecimals: strings.HasPrefix(name, "parquet-cpp") && before(4) || name == "parquet-rs" && before(20),
		alwaysCompress:  name == "parquet-cpp" && before(2),
		impliedOrder:    name == "DuckDB",
		singlePages:     name == "DuckDB",
	}
}
