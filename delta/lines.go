package delta

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"prunefs/scan/budget"
	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

const (
	// maxLineBytes limits one action. The longest real ones are the schemas of
	// tables with thousands of columns, at a few megabytes.
	maxLineBytes = 32 << 20
	// A JSON file is read in ranges of rangeBytes, each with enough of the next to
	// finish an ordinary line.
	rangeBytes   = 1 << 20
	overlapBytes = 16 << 10
	// remoteRequests is how many reads are kept in flight to hide a store's latency.
	remoteRequests = 128
)

var errLongLine = fmt.Errorf("a line is longer than the limit of %d MiB", maxLineBytes>>20)

// lineRange is the lines of a JSON log file that start within rangeBytes of an offset.
type lineRange struct {
	file   logFile
	offset int64
}

func splitIntoRanges(files []logFile) (ranges []lineRange) {
	for _, file := range files {
		for offset := int64(0); offset < file.Size; offset += rangeBytes {
			ranges = append(ranges, lineRange{file, offset})
		}
	}
	return ranges
}

// inParallel calls work for 0 to n-1, as many at once as suits the table's store.
func (l *tableLog) inParallel(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	limit := l.env.Budget.Threads + 1
	if l.folder.Store.Remote() {
		limit = remoteRequests
	}
	return parallel.Each(ctx, n, limit, work)
}

// readRange fetches a range and lends its lines to parse, within the budget.
func (l *tableLog) readRange(ctx context.Context, p lineRange, parse func(lines string) error) error {
	release, err := l.env.Budget.Scans.Reserve(ctx, min(p.file.Size, rangeBytes+overlapBytes))
	if err != nil {
		return err
	}
	defer release()
	file, err := p.file.Store.Open(ctx, p.file.Object)
	if err != nil {
		return err
	}
	defer file.Close()

	// The byte before the range tells whether a line starts with it.
	from, end := max(p.offset-1, 0), min(p.offset+rangeBytes, p.file.Size)
	buffer := budget.Buffer(int(min(end+overlapBytes, p.file.Size) - from))
	defer budget.Recycle(buffer)
	if err := file.ReadAt(ctx, buffer, from); err != nil {
		return err
	}
	lines, err := p.wholeLines(ctx, file, buffer, from, int(end-from))
	if err == nil {
		err = l.env.Budget.Work(ctx, func() error { return parse(vector.AsString(lines)) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", nameInTable(p.file.Object), err)
	}
	return nil
}

// wholeLines trims a buffer that was read at an offset to the lines that start in
// the range, which ends at position end of it, and reads the rest of the last.
func (p lineRange) wholeLines(ctx context.Context, file store.Reader, buffer []byte, offset int64, end int) ([]byte, error) {
	start := len(buffer) - len(bytes.TrimPrefix(buffer, []byte("\uFEFF")))
	if p.offset > 0 {
		start = bytes.IndexByte(buffer[:end-1], '\n') + 1
		if start == 0 {
			return nil, nil
		}
	}
	if i := bytes.IndexByte(buffer[end-1:], '\n'); i >= 0 {
		return buffer[start : end+i], nil
	}
	lineStart, read := offset+int64(bytes.LastIndexByte(buffer, '\n')+1), offset+int64(len(buffer))
	if read == p.file.Size {
		return buffer[start:], nil
	}
	lineEnd, err := findLineEnd(ctx, file, read, min(p.file.Size, lineStart+maxLineBytes+1))
	if err != nil {
		return nil, err
	}
	if lineEnd-lineStart > maxLineBytes {
		return nil, errLongLine
	}
	lines := make([]byte, lineEnd-offset-int64(start))
	if rest := lines[copy(lines, buffer[start:]):]; len(rest) > 0 {
		err = file.ReadAt(ctx, rest, read)
	}
	return lines, err
}

// findLineEnd returns the offset of the first newline in a range, or else the
// range's end. It keeps nothing, so a line past the limit is never held.
func findLineEnd(ctx context.Context, file store.Reader, from, to int64) (int64, error) {
	window := budget.Buffer(rangeBytes)
	defer budget.Recycle(window)
	for ; from < to; from += rangeBytes {
		window = window[:min(rangeBytes, to-from)]
		if err := file.ReadAt(ctx, window, from); err != nil {
			return 0, err
		}
		if i := bytes.IndexByte(window, '\n'); i >= 0 {
			return from + int64(i), nil
		}
	}
	return to, nil
}

// nameInTable names a file of the log in a message that already names the table.
func nameInTable(o store.Object) string { return o.Path[max(strings.LastIndex(o.Path, LogFolder), 0):] }
