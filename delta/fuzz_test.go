package delta

import (
	"encoding/json"
	"testing"

	"prunefs/scan/expr"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// FuzzLog takes a commit through every step up to what a scan asks of it.
func FuzzLog(f *testing.F) {
	const bounds = `{"numRecords":3,"minValues":{"x":"2026-01-01T00:00:00Z"},"maxValues":{"x":1.5},"nullCount":{"x":0}}`
	for _, typ := range []string{"long", "decimal(20,2)", "timestamp", "string", `{"type":"map","keyType":"date","valueType":"variant"}`} {
		f.Add(plainProtocol + "\n" + metadata(typ) + "\n" + add("a%20b", stats(bounds), deleting(2)) + "\n" + remove("s3://b/../c"))
		f.Add(plainProtocol + "\n" + metadata(typ, `"partitionColumns":["x"]`) + "\n" + add("../a", `"partitionValues":{"x":"1e2"}`))
	}
	fixture := newFixture(f)
	log := fixture.logOf(fixture.source)
	f.Fuzz(func(t *testing.T, commit string) {
		parser := log.newParser(0)
		if parser.parseLines(commit) != nil {
			return
		}
		s, err := log.apply(t.Context(), nil, &segment{lastFile: store.Object{Store: fixture.store, Version: "1"}}, parser.finish())
		if err != nil {
			return
		}
		files := fixture.snapshot(fixture.source, s).Table.Files
		for i := range files.Len() {
			if file := files.File(i); file.Err == nil && table.IsAbsolute(file.Name) {
				t.Errorf("%s is outside the table, and may be read", file.Name)
			}
			if i > 0 && s.compare(s.files[i-1], s.files[i]) >= 0 {
				t.Errorf("file %d is out of order", i)
			}
			for index, field := range s.schema.fields {
				if bounds := files.Bounds(&expr.Column{Index: index, Field: field}); bounds != nil {
					if b := bounds(i); b.HasMin && b.HasMax && vector.Compare(field.Type, b.Min, b.Max) > 0 {
						t.Errorf("the bounds of %s are crossed", field.Name)
					}
				}
			}
		}
	})
}

// FuzzMember compares the cursor with the standard library, on what that accepts.
func FuzzMember(f *testing.F) {
	f.Add(`{"a":[1,{"x":"}"}], "x" : {"b":null,"c":"\\\""}}`)
	f.Fuzz(func(t *testing.T, object string) {
		got := member(object, "x")
		var members map[string]json.RawMessage
		if json.Unmarshal([]byte(object), &members) != nil {
			return
		}
		c := newCursor(object)
		c.find([]string{"x"})
		if want := string(members["x"]); c.end() == nil && got != want && (got != "" || want != "null") {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func FuzzDeletionVector(f *testing.F) {
	f.Add(rowsThreeAndFive, int64(2))
	runOfTen := append(rowsThreeAndFive[:16:16], 0x3b, 0x30, 0, 0, 1, 0, 0, 9, 0, 1, 0, 4, 0, 9, 0)
	f.Add(runOfTen, int64(10))
	f.Fuzz(func(t *testing.T, payload []byte, cardinality int64) {
		if decoded, err := decodeZ85(string(payload)); err == nil && 5*len(decoded) != 4*len(payload) {
			t.Errorf("%d digits gave %d bytes", len(payload), len(decoded))
		}
		deleted, err := table.DecodeDeletionVector(payload, cardinality)
		if err != nil || cardinality > 1<<20 {
			return
		}
		rows := deleted.ToArray()
		expect(t, "rows", int64(len(rows)), cardinality)
		for i := 1; i < len(rows); i++ {
			if rows[i] <= rows[i-1] {
				t.Fatalf("row %d follows row %d", rows[i], rows[i-1])
			}
		}
	})
}
