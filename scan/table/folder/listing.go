package folder

import (
	"maps"
	"slices"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

// listing is one folder as the tree shows it. It never changes.
type listing struct {
	// format is set if the folder is a managed table, which shows no names.
	format table.Format
	// names are its subfolders and Parquet files, the latter without their extension
	// unless a sibling has that name.
	names []string

	entries []store.Object // all of them, hidden ones too
	byName  map[string]int // positions in entries, by every name that resolves
}

func newListing(entries []store.Object) *listing {
	l := &listing{entries: entries, byName: map[string]int{}}
	// How many files have each stem, counting apart those with a codec's suffix.
	plain, suffixed := map[string]int{}, map[string]int{}
	for i, o := range entries {
		name := o.Name()
		short, isParquet := stem(name)
		switch {
		case o.Dir && !hidden(name):
			l.byName[name] = i // on S3 a folder wins over a file of its name
			continue
		case o.Dir || !isParquet || hiddenFile(name):
			continue
		case hasCodecSuffix(name):
			suffixed[short]++
		default:
			plain[short]++
		}
		if l.entry(name) == nil {
			l.byName[name] = i
		}
	}
	shortened := map[string]int{}
	for name, i := range l.byName {
		short, _ := stem(name)
		claims := plain[short] // a.parquet is a, even beside a.parquet.gz
		if hasCodecSuffix(name) {
			claims += suffixed[short]
		}
		if !entries[i].Dir && claims == 1 && l.entry(short) == nil {
			shortened[short], name = i, short
		}
		l.names = append(l.names, name)
	}
	// The full name of this one file would hide the folder's own output file.
	if _, ok := shortened["data"]; ok {
		delete(l.byName, "data.parquet")
	}
	maps.Copy(l.byName, shortened)
	slices.SortFunc(l.names, table.CompareNames)
	return l
}

// entry returns what a name in the tree stands for, or nil.
func (l *listing) entry(name string) *store.Object {
	if i, found := l.byName[name]; found {
		return &l.entries[i]
	}
	return nil
}

// stored returns the entry that has a name in the store, even a hidden one, or nil.
func (l *listing) stored(name string) *store.Object {
	if i := slices.IndexFunc(l.entries, func(o store.Object) bool { return o.Name() == name }); i >= 0 {
		return &l.entries[i]
	}
	return nil
}

// hasFolder reports whether there is a subfolder of that name, even a hidden one.
func (l *listing) hasFolder(name string) bool {
	return slices.ContainsFunc(l.entries, func(o store.Object) bool { return o.Dir && o.Name() == name })
}
