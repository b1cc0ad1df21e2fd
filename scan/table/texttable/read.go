package texttable

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// file is one version of a text table, with what is needed to read it. Once inspect has
// returned it, it never changes.
type file struct {
	object store.Object
	syntax

	headerLine int // 0 if there is no header
	fields     []vector.Field
	positions  []int // of each field among the values of a row
	rows       int64
	longestRow int64 // in bytes
}

// syntax says how text is cut into rows of values.
type syntax struct {
	separator  rune // 0 if each line is one value
	endsInCR   bool // lines end in a carriage return alone
	bareQuotes bool // a quote inside a value stands for itself, as in 5" disk
	padded     bool // spaces around a value are not part of it
}

func (f *file) size() (bytes int64) {
	for _, field := range f.fields {
		bytes += int64(len(field.Name)) + 96
	}
	return bytes + 256
}

// row is a record of a file that is not empty.
type row struct {
	line   int // where it starts, from 1
	values []string
}

// waiter runs something that waits for a network, as budget.Budget.Wait does.
type waiter func(ctx context.Context, wait func() error) error

func waitInPlace(_ context.Context, wait func() error) error { return wait() }

// objectReader reads a stored file from start to end.
type objectReader struct {
	ctx    context.Context
	wait   waiter
	source store.Reader
	offset int64
	size   int64
}

func (r *objectReader) Read(p []byte) (int, error) {
	if r.offset == r.size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.size-r.offset)]
	if err := r.wait(r.ctx, func() error { return r.source.ReadAt(r.ctx, p, r.offset) }); err != nil {
		return 0, err
	}
	r.offset += int64(len(p))
	return len(p), r.ctx.Err()
}

const readSize = 1 << 20

// openText returns the file as UTF-8, which it is unless a byte-order mark says UTF-16.
func (f *file) openText(ctx context.Context, wait waiter) (io.Reader, io.Closer, error) {
	source, err := f.object.Store.Open(ctx, f.object)
	if err != nil {
		return nil, nil, err
	}
	stored := bufio.NewReaderSize(&objectReader{ctx, wait, source, 0, f.object.Size}, int(min(f.object.Size, readSize)))
	text := transform.NewReader(stored, unicode.BOMOverride(transform.Nop))
	if f.endsInCR {
		return &newlineForCR{text}, source, nil
	}
	return text, source, nil
}

type newlineForCR struct{ io.Reader }

func (r *newlineForCR) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

// allRows yields the rows, header included, each overwritten by the next. An error ends them.
func (f *file) allRows(ctx context.Context, wait waiter) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		text, source, err := f.openText(ctx, wait)
		if err != nil {
			yield(row{}, err)
			return
		}
		defer source.Close()
		next := lineReader(text)
		if f.separator != 0 {
			next = f.recordReader(text)
		}
		for {
			r, err := next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil {
				err = f.clean(r)
			}
			if err != nil {
				yield(row{}, err)
				return
			}
			if slices.ContainsFunc(r.values, hasText) && !yield(r, nil) {
				return
			}
		}
	}
}

// dataRows is allRows without the header.
func (f *file) dataRows(ctx context.Context, wait waiter) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for r, err := range f.allRows(ctx, wait) {
			if (err != nil || r.line > f.headerLine) && !yield(r, err) {
				return
			}
		}
	}
}

func hasText(value string) bool { return strings.TrimSpace(value) != "" }

func lineReader(text io.Reader) func() (row, error) {
	lines, r := bufio.NewReader(text), row{values: make([]string, 1)}
	return func() (row, error) {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) && line != "" {
			err = nil
		}
		r.line, r.values[0] = r.line+1, line
		return r, err
	}
}

func (f *file) recordReader(text io.Reader) func() (row, error) {
	records := csv.NewReader(text)
	records.Comma, records.FieldsPerRecord, records.ReuseRecord = f.separator, -1, true
	records.LazyQuotes, records.TrimLeadingSpace = f.bareQuotes, f.padded && f.separator != '\t'
	return func() (row, error) {
		values, err := records.Read()
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return row{}, f.errorAt(fault.StartLine, "%w", fault.Err)
		}
		if err != nil {
			return row{}, err
		}
		line, _ := records.FieldPos(0)
		return row{line, values}, nil
	}
}

// clean trims the values of a row if they are padded, and refuses what is not text.
func (f *file) clean(r row) error {
	for i, value := range r.values {
		switch {
		case !utf8.ValidString(value) || strings.IndexByte(value, 0) >= 0:
			return f.errorAt(r.line, "the text is not UTF-8; save the file as UTF-8 (in Excel, as CSV UTF-8)")
		case f.bareQuotes && strings.IndexByte(value, '\n') >= 0:
			// Where quotes need not pair up, one that is left open would swallow the rows after it.
			return f.errorAt(r.line, "a quote is not closed on its line; put the value in quotes, and double those inside it")
		case f.padded:
			r.values[i] = strings.TrimSpace(value)
		}
	}
	return nil
}
