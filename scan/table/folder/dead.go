package folder

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/parallel"
	"prunefs/scan/store"
)

// Databricks and Spark's streams write plain folders, with small files beside the data that
// say which of it was committed. Such a folder stays a folder, less its dead files.

// noteLog takes in a hidden entry that may say which files are alive.
func (w *walk) noteLog(o store.Object) {
	switch name := o.Name(); {
	case o.Dir && name == streamLog && !slices.Contains(w.streams, parent(o.Path)):
		w.streams = append(slices.Clip(w.streams), parent(o.Path))
	case !o.Dir && isCommitMarker(name):
		w.markers = append(w.markers, o)
	}
}

func (w *walk) dropDeadFiles(ctx context.Context) error {
	if err := w.followStreams(ctx); err != nil {
		return err
	}
	return w.followCommits(ctx)
}

// leaveOut drops the files for which why gives a reason.
func (w *walk) leaveOut(why func(path string) reason) {
	w.files = slices.DeleteFunc(w.files, func(o store.Object) bool {
		dead := why(o.Path)
		if dead != "" {
			w.leftOut = append(w.leftOut, omission{o.Path, dead})
		}
		return dead != ""
	})
}

// deadAmong returns the paths of the dead files in one folder's listing. If a log cannot
// be read there are none, and reading the folder as a table says why.
func (l *lister) deadAmong(ctx context.Context, folder location, listed *listing) map[string]bool {
	w := walk{member: member{location: folder, pattern: &pattern{text: "*"}}, lister: l}
	for _, o := range listed.entries {
		w.noteLog(o)
	}
	// Only key=value folders lie between a stream's log and its files. The way here has listed them.
	for above := folder; len(above.Path) > len(above.root); {
		if _, _, isPartition := cutPartition(above.Name()); !isPartition {
			break
		}
		above = above.at(parent(above.Path))
		if listed, err := l.list(ctx, above, metacache.Forever); err == nil && listed.hasFolder(streamLog) {
			w.streams = append(w.streams, above.Path)
		}
	}
	if w.streams == nil && w.markers == nil {
		return nil
	}
	w.files = slices.DeleteFunc(slices.Clone(listed.entries), func(o store.Object) bool { return o.Dir })
	dead := map[string]bool{}
	if w.dropDeadFiles(ctx) == nil {
		for _, o := range w.leftOut {
			dead[o.path] = true
		}
	}
	return dead
}

// logEntries is what one file of a log says.
type logEntries struct{ added, removed []string }

// readLogs parses some files of a log, each only once for each of its versions.
func readLogs(ctx context.Context, env *scan.Env, files []store.Object, parse func(*bufio.Reader) (logEntries, error)) ([]logEntries, error) {
	if len(files) == 0 {
		return nil, nil
	}
	all := make([]logEntries, len(files))
	return all, parallel.Each(ctx, len(files), env.Parallelism(files[0].Store.Remote()), func(ctx context.Context, i int) (err error) {
		all[i], err = metacache.Get(ctx, env.Cache, "folder log "+files[i].Identity(), func(ctx context.Context) (logEntries, int64, error) {
			entries, err := readLog(ctx, files[i], parse)
			var size int64
			for _, name := range slices.Concat(entries.added, entries.removed) {
				size += int64(32 + len(name))
			}
			return entries, size, err
		})
		return err
	})
}

func readLog(ctx context.Context, file store.Object, parse func(*bufio.Reader) (logEntries, error)) (logEntries, error) {
	const requestBytes = 4 << 20
	source, err := file.Store.Open(ctx, file)
	if err != nil {
		return logEntries{}, err
	}
	defer source.Close()
	content := bufio.NewReaderSize(io.NewSectionReader(readerAt{ctx, source}, 0, file.Size), int(min(file.Size, requestBytes)))
	entries, err := parse(bufio.NewReader(transform.NewReader(content, unicode.BOMOverride(transform.Nop))))
	if err != nil {
		return entries, fmt.Errorf("cannot tell which files are alive from %s: %w", file.URL(), err)
	}
	return entries, nil
}

// readerAt makes an io.ReaderAt of a store.Reader.
type readerAt struct {
	ctx    context.Context
	source store.Reader
}

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.source.ReadAt(r.ctx, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}
