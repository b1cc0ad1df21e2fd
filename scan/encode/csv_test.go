package encode

import (
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"prunefs/scan"
	"prunefs/scan/vector"
)

func withOptions(t *testing.T, step string, plan scan.Plan) Segments {
	t.Helper()
	options, err := ParseCSVOptions(strings.Split(step, ","))
	if err != nil {
		t.Fatal(err)
	}
	return TextWith(t.Context(), newRun(), plan, Options{CSV: options, Zone: time.FixedZone("", 3600)})
}

func TestCSVOptions(t *testing.T) {
	null := vector.Value{Null: true}
	plan := planOf([]string{"s", "f", "b", "t"},
		texts("a;b,c", "NA", "<null>"),
		vector.Of(vector.Float64Type, vector.Value{Float: 1.5}, vector.Value{Float: math.Inf(-1)}, null),
		vector.Of(vector.BoolType, vector.Value{Int: 1}, vector.Value{}, null),
		vector.Of(vector.TimestampType(vector.Millis, true), vector.Value{Int: 250}, null, null))
	for step, want := range map[string]string{
		"sep.semicolon,decimal.comma": "s;f;b;t|\"a;b,c\";1,5;true;1970-01-01T01:00:00.25+01:00|NA;-inf;false;|;;;|",
		"decimal.comma,header.false":  `"a;b,c","1,5",true,1970-01-01T01:00:00.25+01:00|NA,-inf,false,|,,,|`,
		"sep.tab,null.NA,time.space":  "s\tf\tb\tt|a;b,c\t1.5\ttrue\t1970-01-01 01:00:00.25+01:00|\"NA\"\t-inf\tfalse\tNA|NA\tNA\tNA\tNA|",
		"sep..,null.false":            `s.f.b.t|a;b,c."1.5".true."1970-01-01T01:00:00.25+01:00"|NA.-inf."false".false|false.false.false.false|`,
		"sep.§,bom.true,eol.crlf":     "\uFEFFs§f§b§t\r|a;b,c§1.5§true§1970-01-01T01:00:00.25+01:00\r|NA§-inf§false§\r|§§§\r|",
		"null.false":                  `s,f,b,t|"a;b,c",1.5,true,1970-01-01T01:00:00.25+01:00|NA,-inf,"false",false|false,false,false,false|`,
		"r":                           `s,f,b,t|"a;b,c",1.5,TRUE,1970-01-01 00:00:00.25Z|NA,-inf,FALSE,\N|\N,,,\N|`,
		"null.X,sqlite":               `s,f,b,t|"a;b,c",1.5,1,1970-01-01 01:00:00.25+01:00|NA,-9e999,0,X|X,X,X,X|`,
	} {
		if got := strings.ReplaceAll(contentOf(t, withOptions(t, step, plan)), "\n", "|"); got != want {
			t.Errorf("csv/%s:\n got %q\nwant %q", step, got, want)
		}
	}
}

func TestTheSQLiteSetLeavesFiniteFloatsAlone(t *testing.T) {
	floats := vector.Of(vector.Float64Type, vector.Value{Float: 1e300}, vector.Value{Null: true}, vector.Value{Float: -2})
	if got, want := contentOf(t, withOptions(t, "sqlite", planOf([]string{"c"}, floats))), "c\n1e+300\n\\N\n-2.0\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestThePostgresSet(t *testing.T) {
	for want, column := range map[string]*vector.Vector{
		"c\n\n\"\"\n\"\\.\"\n":              texts("<null>", "", `\.`),
		"c\n\\x\n\\x00612c\n":               vector.Of(vector.BinaryType, vector.Value{}, vector.Value{Text: "\x00a,"}),
		"c\n0002-12-31 BC\n0001-01-01 BC\n": vector.Of(vector.DateType, vector.Value{Int: -719529}, vector.Value{Int: -719528}),
	} {
		if got := contentOf(t, withOptions(t, "postgres", planOf([]string{"c"}, column))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextThatWouldReadAsNullIsRefusedOnlyInARow(t *testing.T) {
	for _, set := range []string{"r", "sqlite"} {
		coded := &vector.Vector{Type: vector.StringType, Len: 2, Dict: texts("a", `\N`), Codes: []int32{0, 0}}
		if got := contentOf(t, withOptions(t, set, planOf([]string{"c"}, coded))); got != "c\na\na\n" {
			t.Errorf("csv/%s gives %q", set, got)
		}
		coded.Codes[1] = 1
		if err := writeAll(t, io.Discard, withOptions(t, set, planOf([]string{"c"}, coded))); err == nil || !strings.Contains(err.Error(), "column c") {
			t.Errorf("csv/%s gives the error %v", set, err)
		}
	}
}

func TestBadCSVOptionsAreNamed(t *testing.T) {
	for step, want := range map[string]string{
		"semicolon": `"semicolon" is not a CSV option`, "quote.all": `"quote" is not`, "sep.ab": `not "ab"`, `sep."`: "not a quote",
		"header.no": "header.true or header.false, not header.no", "r,postgres": "one set", "sep.tab,sep.pipe": "sep is given twice",
		"null.a|b,sep.pipe": "may not hold the separator",
	} {
		if _, err := ParseCSVOptions(strings.Split(step, ",")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("csv/%s: got %v, want %s", step, err, want)
		}
	}
}
