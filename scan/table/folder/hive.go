package folder

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
)

// A transactional Hive table keeps writes 1 to N in a folder base_N, and writes A to B in
// delta_A_B, perhaps with the number of a statement after it. Compaction writes a new folder
// and removes the old ones later. In between, only the metastore knows which are valid.

var hiveFolderName = lazyregexp.New(`^(?:base|(delete_)?delta_(\d{7,18}))_(\d{7,18})(?:_(\d{4,}))?(?:_v\d+)?$`)

// hiveWrites is the writes that one such folder holds.
type hiveWrites struct {
	path        string
	first, last int64
	statement   string // empty if it has all the statements of its writes
	deletes     bool   // it lists rows that are gone from the others
}

func parseHiveFolder(path string) (hiveWrites, bool) {
	match := hiveFolderName().FindStringSubmatch(baseName(path))
	if match == nil {
		return hiveWrites{}, false
	}
	if _, err := time.Parse("20060102", match[3][:min(len(match[3]), 8)]); err == nil {
		return hiveWrites{}, false // base_20240131 is somebody's dated copy
	}
	writes := hiveWrites{path: path, statement: match[4], deletes: match[1] != ""}
	writes.first, _ = strconv.ParseInt(match[2], 10, 64)
	writes.last, _ = strconv.ParseInt(match[3], 10, 64)
	return writes, true
}

// noteHiveFolders takes in the folders on the way to an entry. One with no data counts too,
// since an empty base is how a table is truncated.
func (w *walk) noteHiveFolders(o store.Object) {
	folder := o.Path
	if !o.Dir {
		folder = parent(folder)
	}
	for ; len(folder) > len(w.Path); folder = parent(folder) {
		if name := baseName(folder); strings.HasPrefix(name, "base_") || strings.Contains(name, "delta_") {
			w.hiveFolders[folder] = true
		}
	}
}

// failOverlappingWrites gives an error to the files of each table or partition whose folders
// overlap. Views that rule those files out still work.
func (w *walk) failOverlappingWrites() {
	siblings := map[string][]hiveWrites{}
	for _, path := range slices.Sorted(maps.Keys(w.hiveFolders)) {
		if writes, ok := parseHiveFolder(path); ok {
			siblings[parent(path)] = append(siblings[parent(path)], writes)
		}
	}
	failures := map[string]error{}
	for folder, writes := range siblings {
		if cause := findOverlap(writes); cause != "" {
			failures[folder] = fmt.Errorf("%s is a transactional Hive table in which %s, so only the metastore knows its rows; "+
				"let Hive compact and clean it, or choose files with files/PATTERN", w.Store.URL(folder), cause)
		}
	}
	for i := 0; len(failures) > 0 && i < len(w.files); i++ {
		o := &w.files[i]
		for folder := o.Path; o.Err == nil && len(folder) > len(w.Path); {
			folder = parent(folder)
			o.Err = failures[folder]
		}
	}
}

// findOverlap says why some sibling folders cannot all be read, or returns "".
func findOverlap(all []hiveWrites) string {
	slices.SortStableFunc(all, func(a, b hiveWrites) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.last, b.last), cmp.Compare(a.statement, b.statement))
	})
	for i, next := range all {
		if next.deletes {
			return baseName(next.path) + " deletes rows"
		}
		if i == 0 {
			continue
		}
		previous := all[i-1]
		oneWrite := previous.first == next.first && previous.last == next.last &&
			previous.statement != "" && previous.statement != next.statement
		if next.first <= previous.last && !oneWrite {
			return fmt.Sprintf("%s overlaps %s", baseName(previous.path), baseName(next.path))
		}
	}
	return ""
}
