package texttable

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// separators are those that a .csv file may have.
const separators = ",;\t|"

// inspect works out how a file is to be read, and checks all of it. The methods that try
// one way of reading take the file by value, so that a failed try leaves no trace.
func inspect(ctx context.Context, object store.Object) (*file, error) {
	f := file{object: object}
	if err := f.detectLineEnds(ctx); err != nil {
		return nil, err
	}
	switch extension(object.Name()) {
	case ".txt":
		return f.readList(ctx)
	case ".tsv":
		return f.readWith(ctx, '\t')
	default:
		return f.readCSV(ctx)
	}
}

func (f *file) detectLineEnds(ctx context.Context) error {
	text, source, err := f.openText(ctx, waitInPlace)
	if err != nil {
		return err
	}
	defer source.Close()
	start, err := io.ReadAll(io.LimitReader(text, 64<<10))
	f.endsInCR = bytes.Contains(start, []byte("\r")) && !bytes.Contains(start, []byte("\n"))
	return err
}

func textField(name string) vector.Field {
	return vector.Field{Name: name, Type: vector.StringType, Nullable: true}
}

func (f file) readList(ctx context.Context) (*file, error) {
	f.padded, f.fields, f.positions = true, []vector.Field{textField("value")}, []int{0}
	for r, err := range f.allRows(ctx, waitInPlace) {
		if err != nil {
			return nil, err
		}
		f.count(r)
	}
	return &f, nil
}

func (f *file) count(r row) {
	var bytes int64
	for _, value := range r.values {
		bytes += int64(len(value))
	}
	f.rows, f.longestRow = f.rows+1, max(f.longestRow, bytes)
}

// readCSV takes the one separator that cuts the header, and every row alike, into columns.
func (f file) readCSV(ctx context.Context) (*file, error) {
	var (
		found     *file
		fault     error // of the reading that got furthest
		faultLine int
	)
	for _, separator := range separators {
		header, err := f.header(ctx, separator)
		if err != nil {
			return nil, err
		}
		if len(header.values) < 2 {
			continue
		}
		reading, err := f.readWith(ctx, separator)
		line, inText := lineOf(err)
		switch {
		case inText && line > faultLine:
			fault, faultLine = err, line
		case inText:
		case err != nil:
			return nil, err
		case found != nil:
			return nil, f.errorAt(header.line, "the columns could be separated by %q or by %q; put the names that hold either in quotes",
				found.separator, separator)
		default:
			found = reading
		}
	}
	switch {
	case found != nil:
		return found, nil
	case fault != nil:
		return nil, fault
	default:
		return f.readWith(ctx, ',')
	}
}

// separatorHint is the line that some programs write above the header, for Excel.
var separatorHint = lazyregexp.New(`^sep=.?$`)

// header returns the first row as a separator cuts it, with any padding. It is forgiving:
// readWith reports the faults.
func (f file) header(ctx context.Context, separator rune) (row, error) {
	f.separator = separator
	header, err := f.firstRow(ctx)
	if errors.Is(err, csv.ErrBareQuote) {
		f.bareQuotes = true
		header, err = f.firstRow(ctx)
	}
	if _, inText := lineOf(err); inText {
		return row{}, nil
	}
	return header, err
}

func (f *file) firstRow(ctx context.Context) (row, error) {
	for r, err := range f.allRows(ctx, waitInPlace) {
		if err != nil || !f.isHint(r) {
			return r, err
		}
	}
	return row{}, nil
}

func (f *file) isHint(r row) bool {
	return r.line == 1 && separatorHint().MatchString(strings.Join(r.values, string(f.separator)))
}

// readWith reads a file that has a header and a given separator.
func (f file) readWith(ctx context.Context, separator rune) (*file, error) {
	header, err := f.header(ctx, separator)
	if err != nil {
		return nil, err
	}
	f.separator = separator
	f.padded = slices.ContainsFunc(header.values, func(name string) bool { return name != strings.TrimSpace(name) })
	strict, err := f.readRows(ctx)
	if !errors.Is(err, csv.ErrBareQuote) {
		return strict, err
	}
	f.bareQuotes = true
	return f.readRows(ctx)
}

func (f file) readRows(ctx context.Context) (*file, error) {
	var (
		names  []string
		used   []bool // which columns have a value in any row
		single = singleColumn{shared: strings.ReplaceAll(separators, string(f.separator), "")}
	)
	for r, err := range f.allRows(ctx, waitInPlace) {
		switch {
		case err != nil:
			return nil, err
		case f.isHint(r):
		case names == nil:
			f.headerLine, names, used = r.line, slices.Clone(r.values), make([]bool, len(r.values))
		case len(r.values) != len(names):
			return nil, f.errorAt(r.line, "the row has %d values, and the header on line %d has %d; remove any title above the header, "+
				"and put values that hold %q in quotes", len(r.values), f.headerLine, len(names), f.separator)
		case len(names) > 1 && slices.Equal(r.values, names):
			return nil, f.errorAt(r.line, "the header of line %d comes again; remove it", f.headerLine)
		default:
			f.count(r)
			for i, value := range r.values {
				used[i] = used[i] || hasText(value)
			}
			single.observe(r, f.headerLine)
		}
	}
	if names == nil {
		return nil, f.errorAt(1, "the file is empty, so it has no header")
	}
	if len(names) == 1 {
		if err := single.check(&f, names[0]); err != nil {
			return nil, err
		}
	}
	if err := f.nameColumns(names, used); err != nil {
		return nil, err
	}
	return &f, nil
}

var number = lazyregexp.New(`^[-+]?[\d.,]*\d$`)

// nameColumns leaves out the columns that have neither a name nor a value, which
// spreadsheets add. Only the first may lack a name, as the row labels of pandas and R do.
func (f *file) nameColumns(names []string, used []bool) error {
	if !slices.ContainsFunc(names, func(name string) bool { return name != "" && !number().MatchString(name) }) {
		return f.errorAt(f.headerLine, "the first row has only numbers, so it may be data; add a header, or name a list of values .txt")
	}
	seen := map[string]bool{}
	for i, name := range names {
		switch {
		case name == "" && !used[i]:
			continue
		case name == "" && i > 0:
			return f.errorAt(f.headerLine, "column %d has no name; name it, or remove any title above the header", i+1)
		}
		name = cmp.Or(name, "column0")
		if seen[name] {
			return f.errorAt(f.headerLine, "two columns are called %q; rename one", name)
		}
		seen[name] = true
		f.fields, f.positions = append(f.fields, textField(name)), append(f.positions, i)
	}
	return nil
}
