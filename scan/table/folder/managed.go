package folder

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// A managed table has a log that says which of its files are alive. The others hold
// deleted, rewritten or uncommitted rows, so reading them all would be wrong.

// managedFormat is a way of keeping managed tables.
type managedFormat struct {
	name string // with its article
	table.Marker
	reader table.Format // nil if prunefs cannot read its tables
}

// unsupportedFormats are recognised only so that their raw files are not taken for a table.
var unsupportedFormats = []managedFormat{
	{name: "a Hudi table", Marker: table.Marker{Folder: ".hoodie"}},
}

// dataFolder is where a format whose marker is an ordinary subfolder keeps its rows.
const dataFolder = "data"

// managedTables recognises the tables of the formats that a mount knows.
type managedTables struct {
	formats []managedFormat
	// known holds the table.Format of every folder ever seen to be a managed table, by its
	// folderKey. While one is removed or written anew it has data files and no log, and must
	// not pass for a plain folder then.
	known sync.Map
}

func newManagedTables(formats []table.Format) *managedTables {
	m := new(managedTables)
	for _, format := range formats {
		m.formats = append(m.formats, *describeFormat(format))
	}
	m.formats = append(m.formats, unsupportedFormats...)
	return m
}

// fileFormat returns the format in which a file of that name is a table, or nil.
func (m *managedTables) fileFormat(name string) table.Format {
	for _, format := range m.formats {
		if format.File != nil && format.File(name) {
			return format.reader
		}
	}
	return nil
}

// isSingleFileTable reports whether a file of that name is all of a table, in some other
// format than Parquet.
func (m *managedTables) isSingleFileTable(name string) bool {
	format := m.fileFormat(name)
	return format != nil && format.Traits().Marker.Folder == ""
}

// revealedBy returns the format and folder of the table that an entry gives away, or nil.
func (m *managedTables) revealedBy(o store.Object) (_ *managedFormat, folder string) {
	for i := range m.formats {
		switch format := &m.formats[i]; {
		case format.Folder == "":
		case o.Dir && format.File == nil && o.Name() == format.Folder:
			return format, parent(o.Path)
		case !o.Dir && format.File != nil && baseName(parent(o.Path)) == format.Folder && format.File(o.Name()):
			return format, parent(parent(o.Path))
		}
	}
	return nil, ""
}

// mayHoldMarker reports whether the files in a subfolder of that name can give a table away.
func (m *managedTables) mayHoldMarker(name string) bool {
	return slices.ContainsFunc(m.formats, func(f managedFormat) bool { return f.File != nil && f.Folder == name })
}

// marks reports whether a folder has the format's marker, at the cost of one request.
func (f *managedFormat) marks(ctx context.Context, folder location) (bool, error) {
	subfolder := store.Join(folder.Path, f.Folder)
	if f.File == nil {
		o, err := folder.Store.Stat(ctx, subfolder)
		return err == nil && o.Dir, err
	}
	files, err := folder.Store.List(ctx, subfolder, "")
	return slices.ContainsFunc(files, func(o store.Object) bool { return !o.Dir && f.File(o.Name()) }), err
}

// knownTables returns the managed tables seen earlier in a store, by folder.
func (m *managedTables) knownTables(s store.Store) map[string]*managedFormat {
	known := map[string]*managedFormat{}
	for key, format := range m.known.Range {
		if at := key.(folderKey); at.store == s {
			known[at.path] = describeFormat(format.(table.Format))
		}
	}
	return known
}

func describeFormat(format table.Format) *managedFormat {
	return &managedFormat{format.Traits().Name, format.Traits().Marker, format}
}

// refusal is the error for taking the raw files of a table in this format for plain Parquet.
func (f *managedFormat) refusal(folder location) error {
	advice := "its raw files include dead rows, so read it by its own name"
	if f.reader == nil {
		advice = "prunefs does not read that format, and its raw files may include dead rows"
	}
	return fmt.Errorf("%s is %s: %s (a --table glob reads the raw files anyway)", folder.URL(), f.name, advice)
}

// checkSource fails if a source's folder is a partition, or the data folder, of a table
// whose log lies above it and so out of reach. A folder that cannot be read is taken for plain.
func (m *managedTables) checkSource(ctx context.Context, source location) error {
	// A stream's log is followed, but only inside a source.
	stream := managedFormat{Marker: table.Marker{Folder: streamLog}}
	type suspicion struct {
		format  managedFormat
		folder  location
		refusal error
	}
	var all []suspicion
	for folder := source; folder.Path != parent(folder.Path); folder = folder.at(parent(folder.Path)) {
		above := folder.at(parent(folder.Path))
		_, _, isPartition := cutPartition(folder.Name())
		for _, format := range m.formats {
			if format.File == nil && isPartition || format.File != nil && format.Folder != "" && folder.Name() == dataFolder {
				all = append(all, suspicion{format, above, format.refusal(above)})
			}
		}
		if !isPartition {
			break
		}
		all = append(all, suspicion{stream, above, fmt.Errorf("%s is the output of a Spark stream, whose %s log says which files are alive: "+
			"use that folder as the source, and filter it", above.URL(), streamLog)})
	}
	return parallel.Each(ctx, len(all), len(all), func(ctx context.Context, i int) error {
		if marked, _ := all[i].format.marks(ctx, all[i].folder); marked {
			return all[i].refusal
		}
		return ctx.Err()
	})
}

// listPlain lists a folder that must not be a managed table.
func (l *lister) listPlain(ctx context.Context, folder location) (*listing, error) {
	listed, err := l.list(ctx, folder, l.maxAge(folder.Store))
	if err != nil {
		return nil, err
	}
	if listed.format != nil {
		return nil, describeFormat(listed.format).refusal(folder)
	}
	for _, format := range unsupportedFormats {
		if listed.hasFolder(format.Folder) {
			return nil, format.refusal(folder)
		}
	}
	return listed, nil
}
