// Package xlsx writes the rows of a plan as a spreadsheet with one sheet.
//
// Package excelize makes the workbook, with its styles and its header, and the rows are
// streamed into that sheet here. Given the rows, the library would hold the whole file in
// memory, cut floats to 15 digits and replace control characters.
package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/flate"
	"github.com/xuri/excelize/v2"

	"prunefs/scan"
	"prunefs/scan/encode"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

const maxRows = excelize.TotalRows - 1 // below the header

// Segments returns the rows of a plan as an .xlsx file. Timestamps that have a zone become
// the local times of zone, which is nil for UTC.
func Segments(ctx context.Context, run *scan.Run, plan scan.Plan, zone *time.Location) encode.Segments {
	return func(yield func(encode.Segment, error) bool) { yield(segment(ctx, run, plan, zone)) }
}

func segment(ctx context.Context, run *scan.Run, plan scan.Plan, zone *time.Location) (encode.Segment, error) {
	fields := plan.Fields()
	if len(fields) == 0 {
		return encode.Segment{}, encode.ErrNoColumns
	}
	if len(fields) > excelize.MaxColumns {
		return encode.Segment{}, fmt.Errorf("the view has %s columns, and a spreadsheet holds %s; select fewer",
			humanize.Comma(int64(len(fields))), humanize.Comma(excelize.MaxColumns))
	}
	parts, rows, err := countedParts(ctx, run, plan)
	if err != nil {
		return encode.Segment{}, err
	}
	book, err := newWorkbook(fields, rows)
	if err != nil {
		return encode.Segment{}, err
	}
	return encode.Segment{Produce: func(ctx context.Context, emit func([]byte) error) error {
		out := encode.NewBlockWriter(emit)
		err := book.write(out, func(sheet io.Writer) error {
			w := newRowWriter(sheet, fields, book.styles, zone)
			return scan.Consume(ctx, run, parallel.Items(slices.Values(parts)), w.write)
		})
		if err != nil {
			return err
		}
		return out.Flush()
	}}, nil
}

// countedParts returns the parts that have rows, and how many those are. Counting first
// refuses a view that is too long before any of it is encoded.
func countedParts(ctx context.Context, run *scan.Run, plan scan.Plan) (parts []scan.Part, rows int64, err error) {
	count := func(ctx context.Context, part scan.Part) (scan.Part, error) {
		rows, err := scan.CountPart(ctx, part)
		part.Rows = rows
		return part, err
	}
	for part, err := range scan.Ordered(ctx, run, plan.Parts(ctx, run, scan.Slices), count) {
		if err != nil {
			return nil, 0, err
		}
		rows += part.Rows
		if rows > maxRows {
			return nil, 0, fmt.Errorf("the view has more rows than a spreadsheet holds, which is %s with the header; add a filter or limit/%d",
				humanize.Comma(excelize.TotalRows), maxRows)
		}
		if part.Rows > 0 {
			parts = append(parts, part)
		}
	}
	return parts, rows, nil
}

// workbook is a spreadsheet that lacks only its rows.
type workbook struct {
	archive *zip.Reader
	styles  []int // of each column's cells
}

const (
	sheetName = "Sheet1"
	sheetPath = "xl/worksheets/sheet1.xml"
)

func newWorkbook(fields []vector.Field, rows int64) (*workbook, error) {
	file := excelize.NewFile()
	defer file.Close()
	lastCell, err := excelize.CoordinatesToCellName(len(fields), int(rows)+1)
	if err != nil {
		return nil, err
	}
	if err := file.SetSheetDimension(sheetName, "A1:"+lastCell); err != nil {
		return nil, err
	}
	styles, err := writeHeader(file, fields)
	if err != nil {
		return nil, err
	}
	content, err := file.WriteToBuffer()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(content.Bytes()), int64(content.Len()))
	return &workbook{archive, styles}, err
}

// writeHeader writes the frozen first row and the columns' widths, and returns their styles.
func writeHeader(file *excelize.File, fields []vector.Field) (styles []int, err error) {
	sheet, err := file.NewStreamWriter(sheetName)
	if err != nil {
		return nil, err
	}
	bold, err := file.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err != nil {
		return nil, err
	}
	names := make([]any, len(fields))
	for i, field := range fields {
		if length(field.Name) > excelize.TotalCellChars {
			return nil, fmt.Errorf("the name of column %d %w", i+1, errTooLong)
		}
		format, width := appearance(field.Type)
		style, err := file.NewStyle(&excelize.Style{CustomNumFmt: &format})
		if err != nil {
			return nil, err
		}
		const widest = 50
		if err := sheet.SetColWidth(i+1, i+1, float64(min(max(width, length(field.Name))+2, widest))); err != nil {
			return nil, err
		}
		names[i], styles = excelize.Cell{StyleID: bold, Value: field.Name}, append(styles, style)
	}
	if err := sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return nil, err
	}
	if err := sheet.SetRow("A1", names); err != nil {
		return nil, err
	}
	return styles, sheet.Flush()
}

// write writes the workbook, with what writeRows writes below the header.
func (b *workbook) write(out io.Writer, writeRows func(sheet io.Writer) error) error {
	archive := zip.NewWriter(out)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, 3) })
	for _, entry := range b.archive.File {
		if entry.Name == sheetPath {
			continue
		}
		if err := archive.Copy(entry); err != nil {
			return err
		}
	}
	empty, err := fs.ReadFile(b.archive, sheetPath)
	if err != nil {
		return err
	}
	entry, err := archive.Create(sheetPath)
	if err != nil {
		return err
	}
	sheet, end := &limitedSheet{entry, math.MaxUint32 - 1}, bytes.LastIndex(empty, []byte("</sheetData>"))
	if _, err := sheet.Write(empty[:end]); err != nil {
		return err
	}
	if err := writeRows(sheet); err != nil {
		return err
	}
	if _, err := sheet.Write(empty[end:]); err != nil {
		return err
	}
	return archive.Close()
}

// limitedSheet refuses a sheet that would need ZIP64, which Excel does not open in the
// form that a stream gives it.
type limitedSheet struct {
	io.Writer
	room int64
}

func (s *limitedSheet) Write(p []byte) (int, error) {
	s.room -= int64(len(p))
	if s.room < 0 {
		return 0, errors.New("the sheet would pass the limit of 4 GiB before compression; select fewer columns or add a filter")
	}
	return s.Writer.Write(p)
}
