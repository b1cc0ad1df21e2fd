package xlsx

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func fileOf(t *testing.T, columns ...*vector.Vector) ([]byte, error) {
	var fields []vector.Field
	for _, column := range columns {
		fields = append(fields, vector.Field{Name: "c", Type: column.Type})
	}
	run := scan.NewRun(&scan.Env{Budget: budget.New(1, 1<<20)})
	segment, err := segment(t.Context(), run, scan.Values(fields, columns), time.FixedZone("", 6*3600))
	if err != nil {
		return nil, err
	}
	var file []byte
	err = segment.Produce(t.Context(), func(block []byte) error {
		file = append(file, block...)
		return nil
	})
	return file, err
}

var firstValue = regexp.MustCompile(`(?s)<c r="A2" s="\d+"(?: t="(\w+)")?>(?:<v>|<is><t[^>]*>)([^<]*)`)

func TestCellsAreTypedOnlyWhereThatIsExact(t *testing.T) {
	instant := vector.TimestampType(vector.Millis, true)
	for _, c := range []struct {
		typ         *vector.Type
		value, want string
	}{
		{vector.Int64Type, "-999999999999999", "-999999999999999"},
		{vector.Int64Type, "1000000000000000", "inlineStr1000000000000000"},
		{vector.DecimalType(38, 20), "0.00012345678901234500", "0.00012345678901234500"},
		{vector.DecimalType(18, 2), "12345678901234.56", "inlineStr12345678901234.56"},
		{vector.Float64Type, "0.30000000000000004", "0.30000000000000004"},
		{vector.Float32Type, "0.1", "0.1"},
		{vector.Float64Type, "NaN", "inlineStrNaN"},
		{vector.Float64Type, "5e-324", "inlineStr5e-324"},
		{vector.BoolType, "true", "b1"},
		{vector.DateType, "1900-03-01", "61"},
		{vector.DateType, "1900-02-28", "inlineStr1900-02-28"},
		{instant, "1970-01-01T00:00:00Z", "25569.25"},
		{instant, "1800-01-01T00:00:00Z", "inlineStr1800-01-01T06:00:00+06:00"},
		{&vector.Type{Kind: vector.Time, Unit: vector.Micros}, "18:00:00", "0.75"},
		{vector.StringType, "007", "inlineStr007"},
		{vector.StringType, "=1<2 \x01\r_x0041_x0042_\xff\uffff", `inlineStr=1&lt;2 _x0001_&#13;_x005F_x0041_x005F_x0042_\xFF_xFFFF_`},
	} {
		value, err := text.Parse(c.typ, c.value)
		if err != nil {
			t.Fatal(err)
		}
		file, err := fileOf(t, vector.Of(c.typ, value))
		if err != nil {
			t.Fatal(err)
		}
		archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
		if err != nil {
			t.Fatal(err)
		}
		sheet, err := fs.ReadFile(archive, sheetPath)
		if match := firstValue.FindStringSubmatch(string(sheet)); match == nil || match[1]+match[2] != c.want {
			t.Errorf("%s %q: got %q (%v), want %s", c.typ, c.value, match, err, c.want)
		}
	}
}

func TestTheBytesAreAlwaysTheSame(t *testing.T) {
	column := vector.Of(vector.Float64Type, vector.Value{Float: math.Pi})
	first, err := fileOf(t, column, vector.Of(vector.DateType, vector.Value{}))
	second, _ := fileOf(t, column, vector.Of(vector.DateType, vector.Value{}))
	if err != nil || !bytes.Equal(first, second) {
		t.Errorf("two files differ (%v)", err)
	}
}

func TestEachLimitIsNamed(t *testing.T) {
	one := vector.Of(vector.Int32Type, vector.Value{})
	words := func(s string) []*vector.Vector {
		return []*vector.Vector{vector.Of(vector.StringType, vector.Value{Text: s})}
	}
	for want, columns := range map[string][]*vector.Vector{
		"1,048,576": {vector.Repeat(one, maxRows+1)},
		"16,384":    slices.Repeat([]*vector.Vector{one}, 16385),
		"32,767":    words(strings.Repeat("🙂", 16384)),
	} {
		if _, err := fileOf(t, columns...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the limit of %s", err, want)
		}
	}
	if _, err := fileOf(t, words(strings.Repeat("é", 32767))...); err != nil {
		t.Error(err)
	}
}
