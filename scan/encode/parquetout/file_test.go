package parquetout

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/encode"
	"prunefs/scan/vector"
)

func newRun(t testing.TB) *scan.Run {
	run := scan.NewRun(&scan.Env{Budget: budget.New(2, 1<<30)})
	t.Cleanup(run.Close)
	return run
}

// layOut returns the segments of a file with one column, x.
func layOut(run *scan.Run, typ *vector.Type, options Options, parts ...scan.Part) (segments []encode.Segment, err error) {
	sequence := func(yield func(scan.Part, error) bool) {
		for _, part := range parts {
			if !yield(part, nil) {
				return
			}
		}
	}
	fields := []vector.Field{{Name: "x", Type: typ, Nullable: true}}
	for segment, err := range Segments(context.Background(), run, fields, sequence, options) {
		if err != nil {
			return nil, err
		}
		segments = append(segments, segment)
	}
	return segments, nil
}

func produce(segments ...encode.Segment) (content []byte, err error) {
	for _, segment := range segments {
		err = errors.Join(err, segment.Produce(context.Background(), func(block []byte) error {
			content = append(content, block...)
			budget.Recycle(block)
			return nil
		}))
	}
	return content, err
}

func partOf(run *scan.Run, v *vector.Vector) scan.Part { return run.PartOf([]*vector.Vector{v}) }

func write(run *scan.Run, v *vector.Vector) ([]byte, error) {
	segments, err := layOut(run, v.Type, Options{}, partOf(run, v))
	if err != nil {
		return nil, err
	}
	return produce(segments...)
}

// readBack reads a file of one column with parquet-go, which shares no page code with us.
func readBack(t *testing.T, content []byte, err error) (file *library.File, values []string, largestPage int64) {
	t.Helper()
	if err == nil {
		file, err = library.OpenFile(bytes.NewReader(content), int64(len(content)))
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, group := range file.RowGroups() {
		for pages := group.ColumnChunks()[0].Pages(); ; {
			page, err := pages.ReadPage()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			read := make([]library.Value, page.NumValues())
			if _, err := page.Values().ReadValues(read); err != nil && !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
			for _, value := range read {
				values = append(values, value.String())
			}
			largestPage = max(largestPage, page.Size())
		}
	}
	return file, values, largestPage
}

func texts(values ...string) *vector.Vector {
	return &vector.Vector{Type: vector.StringType, Len: len(values), Strings: values}
}

func TestChangingDictionariesWithRepeatedEntries(t *testing.T) {
	run := newRun(t)
	coded := func(dict *vector.Vector, codes ...int32) scan.Part {
		return partOf(run, &vector.Vector{Type: dict.Type, Len: len(codes), Dict: dict, Codes: codes})
	}
	segments, err := layOut(run, vector.StringType, Options{RowGroupRows: 100},
		coded(texts("b", "unused", "b", "c"), 3, 0, 2, 3), partOf(run, texts("c", "a")), coded(texts("a", "b"), 1, 0))
	if err != nil {
		t.Fatal(err)
	}
	content, err := produce(segments...)
	file, values, _ := readBack(t, content, err)
	if got := strings.Join(values, ""); got != "cbbccaba" {
		t.Errorf("values are %q", got)
	}
	s := file.Metadata().RowGroups[0].Columns[0].MetaData.Statistics
	if got := fmt.Sprintf("%s %s %d", s.MinValue, s.MaxValue, s.DistinctCount); got != "a c 3" {
		t.Errorf("least, greatest and distinct are %s, want a c 3", got)
	}
}

func TestBooleansHaveTheBoundsOfTheirRows(t *testing.T) {
	run, entries := newRun(t), &vector.Vector{Type: vector.BoolType, Len: 3, Ints: []int64{1, 0, 1}}
	for _, c := range []struct {
		codes          []int32
		values, bounds string
	}{
		{[]int32{0, 2}, "true true", "[1] [1]"},
		{[]int32{1, 1}, "false false", "[0] [0]"},
		{[]int32{2, 1, 0}, "true false true", "[0] [1]"},
	} {
		coded := &vector.Vector{Type: entries.Type, Len: len(c.codes), Dict: entries, Codes: c.codes}
		for _, v := range []*vector.Vector{coded, coded.Flat(new(vector.Vector))} {
			content, err := write(run, v)
			file, values, _ := readBack(t, content, err)
			s := file.Metadata().RowGroups[0].Columns[0].MetaData.Statistics
			if bounds := fmt.Sprintf("%d %d", s.MinValue, s.MaxValue); strings.Join(values, " ") != c.values || bounds != c.bounds {
				t.Errorf("%s are read as %s, with the bounds %s", c.values, values, bounds)
			}
		}
	}
}

func TestOnlyColumnsOfFewEnoughValuesKeepADictionary(t *testing.T) {
	run, random := newRun(t), rand.New(rand.NewPCG(3, 4))
	for drawnFrom, kept := range map[int]bool{5: true, 30_000: true, 100_000: false} {
		want, distinct := make([]string, 80_000), map[string]bool{}
		for i := range want {
			want[i] = fmt.Sprint("value ", random.IntN(drawnFrom))
			distinct[want[i]] = true
		}
		content, err := write(run, texts(want...))
		file, got, _ := readBack(t, content, err)
		if !slices.Equal(got, want) {
			t.Errorf("values drawn from %d differ", drawnFrom)
		}
		chunk := file.Metadata().RowGroups[0].Columns[0].MetaData
		if has := chunk.DictionaryPageOffset > 0; has != kept || kept && chunk.Statistics.DistinctCount != int64(len(distinct)) {
			t.Errorf("%d different values: dictionary %v, with %d entries", len(distinct), has, chunk.Statistics.DistinctCount)
		}
	}
}

func TestASmallRowGroupOfNumbersKeepsADictionaryOnlyIfTheyRepeat(t *testing.T) {
	run := newRun(t)
	for _, rows := range []int{leastSample - 1, leastSample, sampleValues, sampleValues + 1} {
		for different, entries := range map[int]int64{7: 7, rows: 0} {
			v, want := new(vector.Vector).Reset(vector.Int64Type, rows), make([]string, rows)
			for i := range rows {
				v.Ints[i] = int64(i%different) * 1001
				want[i] = fmt.Sprint(v.Ints[i])
			}
			content, err := write(run, v)
			file, got, _ := readBack(t, content, err)
			s := file.Metadata().RowGroups[0].Columns[0].MetaData.Statistics
			if highest := binary.LittleEndian.Uint64(s.MaxValue); !slices.Equal(got, want) || s.DistinctCount != entries || highest != uint64(different-1)*1001 {
				t.Errorf("%d rows of %d numbers have %d entries and reach %d, or their values differ", rows, different, s.DistinctCount, highest)
			}
		}
	}
}

func TestOnlyASmallRowGroupIsJudgedByASmallFirstBatch(t *testing.T) {
	run := newRun(t)
	for _, c := range []struct{ batchRows, batches, entries int }{
		{leastSample, 4, 0}, {leastSample, vector.BatchRows/leastSample + 1, leastSample}, {600, 10, 0}, {600, 30, 600},
	} {
		unique := new(vector.Vector).Reset(vector.Int64Type, c.batchRows)
		for i := range unique.Ints {
			unique.Ints[i] = int64(i) * 1001
		}
		repeated := scan.Part{Rows: int64(c.batches * c.batchRows), Produce: func(ctx context.Context, emit func(*vector.Batch) error) (err error) {
			for range c.batches {
				err = errors.Join(err, partOf(run, unique).Produce(ctx, emit))
			}
			return err
		}}
		segments, err := layOut(run, unique.Type, Options{}, repeated)
		if err != nil {
			t.Fatal(err)
		}
		content, err := produce(segments...)
		file, _, _ := readBack(t, content, err)
		if got := file.Metadata().RowGroups[0].Columns[0].MetaData.Statistics.DistinctCount; got != int64(c.entries) {
			t.Errorf("%d batches of the same %d numbers have a dictionary of %d entries, want %d", c.batches, c.batchRows, got, c.entries)
		}
	}
}

func TestOnlyNumbersThatHardlyRepeatAreSparedTheTrialOfADictionary(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for drawnFrom, spared := range map[int64]bool{1: false, 500: false, 30_000: false, 1 << 40: true} {
		ints, floats := new(vector.Vector).Reset(vector.Int64Type, sampleValues), new(vector.Vector).Reset(vector.Float64Type, sampleValues)
		for i := range sampleValues {
			ints.Ints[i] = random.Int64N(drawnFrom)
			floats.Floats[i] = float64(ints.Ints[i]) / 100
		}
		if hardlyRepeats(ints) != spared || hardlyRepeats(floats) != spared {
			t.Errorf("of %d values, hardlyRepeats is %t for integers and %t for floats", drawnFrom, hardlyRepeats(ints), hardlyRepeats(floats))
		}
	}
}

func TestOneCommonValueDoesNotEarnADictionary(t *testing.T) {
	want := make([]string, 4000)
	for i := 0; i < len(want); i += 2 {
		want[i], want[i+1] = "unknown", fmt.Sprint("value ", i)
	}
	content, err := write(newRun(t), texts(want...))
	file, got, _ := readBack(t, content, err)
	if offset := file.Metadata().RowGroups[0].Columns[0].MetaData.DictionaryPageOffset; offset > 0 || !slices.Equal(got, want) {
		t.Errorf("a dictionary is at byte %d, or the values differ", offset)
	}
}

func TestSegmentsGiveTheSameBytesInAnyOrder(t *testing.T) {
	run, random := newRun(t), rand.New(rand.NewPCG(1, 2))
	var parts []scan.Part
	for _, distinct := range []int64{3, 1 << 40, 900, 1} {
		v := new(vector.Vector).Reset(vector.Int64Type, 5000)
		for i := range v.Ints {
			v.Ints[i] = random.Int64N(distinct)
		}
		parts = append(parts, partOf(run, v))
	}
	segments, err := layOut(run, vector.Int64Type, Options{RowGroupRows: 3000}, parts...)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := produce(segments[len(segments)-1]); err == nil {
		t.Error("the footer was written before the sizes were known")
	}
	want, err := produce(segments...)
	var got []byte
	for _, segment := range slices.Backward(segments) {
		content, failure := produce(segment)
		got, err = append(content, got...), errors.Join(err, failure)
	}
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("the second production differs, with error %v", err)
	}
}

func TestPagesAndRowGroupsStayBounded(t *testing.T) {
	const rows, size = vector.BatchRows/2 + 50, maxGroupBytes/vector.BatchRows + 100 // one batch fills a row group
	noise := make([]byte, 2*rows*size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	run, v := newRun(t), new(vector.Vector).Reset(vector.BinaryType, 2*rows)
	for i := range v.Strings {
		v.Strings[i] = vector.AsString(noise[i*size:][:size])
	}
	content, err := write(run, v)
	file, values, largestPage := readBack(t, content, err)
	if !slices.Equal(values, v.Strings) {
		t.Error("the values differ")
	}
	if groups := len(file.RowGroups()); groups < 2 || largestPage > 2*maxDictionaryBytes {
		t.Errorf("%d row groups, and a page of %d bytes", groups, largestPage)
	}
}

func TestSecondsBecomeMilliseconds(t *testing.T) {
	content, err := write(newRun(t), vector.Of(vector.TimestampType(vector.Seconds, true), vector.Value{Int: -2}))
	file, values, _ := readBack(t, content, err)
	if schema := file.Schema().String(); !strings.Contains(schema, "MILLIS") || values[0] != "-2000" {
		t.Errorf("%s holds %v", schema, values)
	}
}

func TestValuesThatParquetCannotHoldAreErrors(t *testing.T) {
	null := vector.Of(vector.StringType, vector.Value{Null: true})
	entry := vector.Field{Type: vector.StringType, Nullable: true}
	mapType := &vector.Type{Kind: vector.Map, Fields: []vector.Field{entry, entry}}
	for cause, v := range map[string]*vector.Vector{
		"null":         {Type: mapType, Len: 1, Offsets: []int32{0, 1}, Children: []*vector.Vector{null, null}},
		"microseconds": vector.Of(&vector.Type{Kind: vector.Interval}, vector.Value{Wide: vector.MakeInterval(0, 0, 1500)}),
		"more digits":  vector.Of(vector.DecimalType(5, 0), vector.Value{Int: 1 << 31}),
		"its type":     vector.Of(vector.DecimalType(19, 0), vector.Value{Wide: vector.Pow10(30)}),
		"seconds":      vector.Of(vector.TimestampType(vector.Seconds, true), vector.Value{Int: 1 << 62}),
		"no fields":    {Type: &vector.Type{Kind: vector.Struct}, Len: 1},
	} {
		if _, err := write(newRun(t), v); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), `"x"`) {
			t.Errorf("%s: got %v, want an error that names the column and %q", v.Type, err, cause)
		}
	}
}

func TestPartsThatFailOrComeShortFailTheFile(t *testing.T) {
	run, broken := newRun(t), errors.New("broken")
	short := partOf(run, texts("a"))
	short.Rows++
	failing := scan.Part{Rows: scan.Unknown, Produce: func(context.Context, func(*vector.Batch) error) error { return broken }}
	for _, options := range []Options{{}, {RowGroupRows: 5}} {
		for _, part := range []scan.Part{short, failing} {
			segments, err := layOut(run, vector.StringType, options, partOf(run, texts("b")), part)
			if err == nil {
				_, err = produce(segments[:len(segments)-1]...)
			}
			if err == nil {
				t.Errorf("no error with %+v from a part of %d rows", options, part.Rows)
			}
		}
	}
}

// noisyTexts returns strings that do not compress, of the given lengths.
func noisyTexts(lengths ...int) *vector.Vector {
	source, v := rand.NewChaCha8([32]byte{}), new(vector.Vector).Reset(vector.BinaryType, len(lengths))
	for i, length := range lengths {
		noise := make([]byte, length)
		_, _ = source.Read(noise)
		v.Strings[i] = vector.AsString(noise)
	}
	return v
}

func TestPagesWaitOnDiskAndGiveTheSameBytes(t *testing.T) {
	v := noisyTexts(slices.Concat(slices.Repeat([]int{0, 3, 5000}, 1500), []int{3 << 20, longestPart, 1, longestPart - 4})...)
	want, err := write(newRun(t), v)
	if _, values, _ := readBack(t, want, err); !slices.Equal(values, v.Strings) {
		t.Error("the values differ")
	}
	tight := &scan.Env{Budget: budget.New(1, 1<<20), SpillDir: t.TempDir()}
	if got, err := write(scan.NewRun(tight), v); err != nil || !bytes.Equal(got, want) {
		t.Errorf("with little memory the file differs, with error %v", err)
	}
	tight.Budget.LimitSpill(1 << 20)
	if _, err := write(scan.NewRun(tight), v); err == nil || !strings.Contains(err.Error(), "--spill-size") {
		t.Errorf("with little disk as well: %v", err)
	}
	if held := tight.Budget.Reserved(); held != 0 || !tight.Budget.Spill.TryReserve(1<<20) {
		t.Errorf("%d bytes of memory, or some of the disk, were not given back", held)
	}
}

// Otherwise many such writers would start at once, and only then find that they do not fit.
func TestAWriterOfAFewLongRowsReservesTheirMemoryBeforeItStarts(t *testing.T) {
	const rows, length = 200, 2000
	run, v := newRun(t), noisyTexts(slices.Repeat([]int{length}, rows)...)
	part := scan.Part{Rows: rows, Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
		if reserved := run.Env.Budget.Reserved(); reserved < rows*length {
			t.Errorf("%d bytes were reserved", reserved)
		}
		return partOf(run, v).Produce(ctx, emit)
	}}
	segments, err := layOut(run, v.Type, Options{}, part)
	if err == nil {
		_, err = produce(segments...)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTooManyRowGroupsAreRefusedBeforeTheFirstByte(t *testing.T) {
	run := scan.NewRun(&scan.Env{Budget: budget.New(1, 1<<20)})
	parts := func(yield func(scan.Part, error) bool) {
		for yield(scan.Part{Rows: 100}, nil) { // producing one would panic
		}
	}
	for _, err := range Segments(t.Context(), run, []vector.Field{{Name: "x", Type: vector.Int64Type}}, parts, Options{RowGroupRows: 1}) {
		if err == nil || !strings.Contains(err.Error(), "rowgroup/N") {
			t.Fatalf("the first segment came with the error %v", err)
		}
	}
}

func TestWideDecimalsMayOutgrowAWordAtAnyRow(t *testing.T) {
	run, typ := newRun(t), vector.DecimalType(38, 0)
	small, large := []vector.Int128{vector.Widen(-5), vector.Widen(7)}, []vector.Int128{{Lo: 1 << 63}, vector.Widen(7), {Hi: -2}}
	for _, order := range [][][]vector.Int128{{small, small}, {small, large, small}, {large, small}} {
		var parts []scan.Part
		var want []string
		for _, wides := range order {
			wides = slices.Repeat(wides, 20)
			parts = append(parts, partOf(run, &vector.Vector{Type: typ, Len: len(wides), Wides: wides}))
			for _, wide := range wides {
				want = append(want, string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(wide.Hi)), wide.Lo)))
			}
		}
		segments, err := layOut(run, typ, Options{RowGroupRows: 1000}, parts...)
		if err != nil {
			t.Fatal(err)
		}
		content, err := produce(segments...)
		file, got, _ := readBack(t, content, err)
		distinct := len(slices.Compact(slices.Sorted(slices.Values(want))))
		if s := file.Metadata().RowGroups[0].Columns[0].MetaData.Statistics; !slices.Equal(got, want) || s.DistinctCount != int64(distinct) || len(s.MinValue) != 16 {
			t.Errorf("%v became %q, with %+v", order, got, s)
		}
	}
}

func TestPagesThatDoNotShrinkAreStored(t *testing.T) {
	r, v := rand.New(rand.NewPCG(5, 6)), &vector.Vector{Type: vector.Int64Type, Len: 400_000}
	var want []string
	for i := range v.Len {
		v.Ints = append(v.Ints, int64(r.Uint64())>>(63*min(i/50_000, 1))) // only the first rows are noise
		want = append(want, fmt.Sprint(v.Ints[i]))
	}
	content, err := write(newRun(t), v)
	if _, got, _ := readBack(t, content, err); !slices.Equal(got, want) || len(content) > 5*v.Len {
		t.Errorf("the values differ, or %d bytes show that later pages were not compressed", len(content))
	}
}
