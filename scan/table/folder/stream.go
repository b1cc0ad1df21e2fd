package folder

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"prunefs/scan/store"
)

// streamLog is the subfolder in which a Spark stream lists the files that it has committed.
// It has a file for each batch, named by its number, and now and then N.compact, which also
// repeats all the batches before N.
const streamLog = "_spark_metadata"

// followStreams leaves out the files that their stream's log does not list, and adds those
// that it lists and the walk did not find.
func (w *walk) followStreams(ctx context.Context) error {
	if len(w.streams) == 0 {
		return nil
	}
	unseen := map[string]bool{}
	for _, folder := range w.streams {
		if err := w.readStream(ctx, folder, unseen); err != nil {
			return err
		}
	}
	w.leaveOut(func(path string) reason {
		if !unseen[path] && slices.ContainsFunc(w.streams, func(folder string) bool { return isInside(folder, path) }) {
			return isNotInLog
		}
		delete(unseen, path)
		return ""
	})
	// A batch may have been committed since the walk. Once one file is really gone, every
	// view of it fails, and the others are not worth a request each.
	looking := true
	for _, path := range slices.Sorted(maps.Keys(unseen)) {
		if !isInside(w.Path, path) || !w.pattern.matches(relative(w.Path, path)) {
			continue
		}
		o, err := store.Object{}, store.ErrNotFound
		if looking {
			o, err = w.Store.Stat(ctx, path)
		}
		if errors.Is(err, store.ErrNotFound) {
			looking, o = false, store.Object{Store: w.Store, Path: path}
			o.Err = fmt.Errorf("%s is missing, but the %s log of its stream lists it", o.URL(), streamLog)
		} else if err != nil {
			return err
		}
		w.files = append(w.files, o)
	}
	return nil
}

// readStream adds the paths of the live files of the stream in a folder.
func (w *walk) readStream(ctx context.Context, folder string, live map[string]bool) error {
	log := w.at(store.Join(folder, streamLog))
	entries, err := w.Store.List(ctx, log.Path, "")
	if err != nil {
		return err
	}
	batches, err := currentBatches(log, entries)
	if err != nil {
		return err
	}
	contents, err := readLogs(ctx, w.lister.env, batches, parseBatch)
	for _, batch := range contents {
		for _, name := range batch.added {
			live[pathInStream(folder, name)] = true
		}
		for _, name := range batch.removed {
			delete(live, pathInStream(folder, name))
		}
	}
	return err
}

// currentBatches returns the newest compacted file and every batch after it.
func currentBatches(log location, entries []store.Object) ([]store.Object, error) {
	byNumber := map[uint64]store.Object{}
	var first, end uint64
	for _, o := range entries {
		digits, compacted := strings.CutSuffix(o.Name(), ".compact")
		number, err := strconv.ParseUint(digits, 10, 63)
		if err != nil || o.Dir {
			continue
		}
		if _, taken := byNumber[number]; compacted || !taken {
			byNumber[number] = o
		}
		if compacted {
			first = max(first, number)
		}
		end = max(end, number+1)
	}
	var batches []store.Object
	for number := first; number < end; number++ {
		o, found := byNumber[number]
		if !found {
			return nil, fmt.Errorf("cannot tell which files are alive: batch %d is missing from the stream's log (%s/%[1]d)", number, log.URL())
		}
		batches = append(batches, o)
	}
	return batches, nil
}

// parseBatch reads a line with the version, and then a JSON object for each file. A file is
// named by the key=value folders at the end of its URI and its own name, since the stream's
// folder may have been moved.
func parseBatch(content *bufio.Reader) (entries logEntries, _ error) {
	version, err := content.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return entries, err
	}
	if strings.TrimSpace(string(version)) != "v1" {
		return entries, fmt.Errorf("it starts with %.20q, and prunefs reads only v1", version)
	}
	for decoder := json.NewDecoder(content); ; {
		var file struct{ Path, Action string }
		switch err := decoder.Decode(&file); {
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil:
			return entries, err
		case file.Path == "" || strings.HasSuffix(file.Path, "/"):
			return entries, errors.New("one of its entries names no file")
		}
		path := unescape(file.Path)
		name := strings.Join(append(trailingPartitions(parent(path)), baseName(path)), "/")
		if file.Action == "delete" {
			entries.removed = append(entries.removed, name)
		} else {
			entries.added = append(entries.added, name)
		}
	}
}

// trailingPartitions returns the key=value folders at the end of a path.
func trailingPartitions(path string) []string {
	elements := strings.Split(path, "/")
	for i, element := range slices.Backward(elements) {
		if _, _, isPartition := cutPartition(element); !isPartition {
			return elements[i+1:]
		}
	}
	return elements
}

// pathInStream returns the path of a file that parseBatch named. If the stream's own folder
// is a key=value one, the name starts with it too.
func pathInStream(folder, name string) string {
	for own := trailingPartitions(folder); len(own) > 0; own = own[1:] {
		if rest, found := strings.CutPrefix(name, strings.Join(own, "/")+"/"); found {
			return store.Join(folder, rest)
		}
	}
	return store.Join(folder, name)
}
