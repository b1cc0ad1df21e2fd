package grammar

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/variant"
	"pgregory.net/rapid"

	"prunefs/scan/expr"
	"prunefs/scan/text"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// A testTable is a scope with rows for it.
type testTable struct {
	Scope
	rows *vector.Batch
}

func (t *testTable) add(name string, v *vector.Vector) {
	t.Fields = append(t.Fields, vector.Field{Name: name, Type: v.Type, Nullable: true})
	t.rows.Columns = append(t.rows.Columns, v)
}

// column reads rows that have a | between them, and ∅ for null.
func column(t *vector.Type, rows string) *vector.Vector {
	b := vector.NewBuilder(t)
	for s := range strings.SplitSeq(rows, "|") {
		value, err := text.Parse(t, s)
		if s == "∅" {
			value = vector.Value{Null: true}
		} else if err != nil {
			panic(err)
		}
		b.AppendValue(value)
	}
	return b.Vector()
}

// container returns a struct, list or map, whose children have the given names.
func container(kind vector.Kind, offsets []int32, names string, children ...*vector.Vector) *vector.Vector {
	v := &vector.Vector{Type: &vector.Type{Kind: kind}, Len: children[0].Len, Offsets: offsets, Children: children}
	for i, name := range strings.Fields(names) {
		v.Type.Fields = append(v.Type.Fields, vector.Field{Name: name, Type: children[i].Type, Nullable: true})
	}
	if offsets != nil {
		v.Len = len(offsets) - 1
	}
	return v
}

// events has nested columns, and is read in New York's time.
var events = func() testTable {
	zone, _ := ZoneNamed("America", "New_York")
	t := testTable{Scope{Name: "events", Zone: zone}, &vector.Batch{Rows: 3}}
	t.add("ts", column(vector.TimestampType(vector.Millis, true), "2026-11-01T03:59:59Z|2026-11-01T05:30:00Z|2026-11-01T06:30:00Z"))
	t.add("day", column(vector.DateType, "2026-11-01|2026-11-01|∅"))
	t.add("tags", container(vector.List, []int32{0, 2, 2, 3}, "element", column(vector.StringType, "a|b|∅")))
	t.add("attrs", container(vector.Map, []int32{0, 3, 3, 5}, "key value",
		column(vector.StringType, "color|user-agent|in|Color|desc"), column(vector.StringType, "red|curl|x|blue|d")))
	t.add("items", container(vector.List, []int32{0, 1, 3, 3}, "element",
		container(vector.Struct, nil, "sku price", column(vector.StringType, "p|q|r"), column(vector.Int32Type, "5|10|∅"))))

	var names variant.MetadataBuilder
	object := func(members map[string]variant.Value) vector.Value {
		var fields []variant.Field
		for name, value := range members {
			fields = append(fields, variant.Field{Name: name, Value: value})
		}
		return vector.Value{Text: string(variant.Encode(&names, variant.MakeObject(fields)))}
	}
	values := vector.Of(vector.BinaryType,
		object(map[string]variant.Value{"color": variant.String("red"), "n": variant.Int32(10), "id": variant.Int64(1<<53 + 1), "code": variant.String("007")}),
		object(map[string]variant.Value{"n": variant.Decimal4(50, 2), "id": variant.Int64(1 << 53), "code": variant.Int8(7), "value": variant.Binary([]byte{0, '"'})}),
		object(map[string]variant.Value{"n": variant.Null(), "id": variant.Double(1e300), "code": variant.String("x"), "at": variant.MakeArray([]variant.Value{variant.Date(1)})}))
	metadata := vector.Repeat(vector.Of(vector.BinaryType, vector.Value{Text: string(names.AppendTo(nil))}), 3)
	t.add("v", container(vector.Struct, nil, "metadata value", metadata, values))
	return t
}()

var sample = func() testTable {
	t := testTable{Scope{Name: "t", Virtual: 2}, &vector.Batch{Rows: 4}}
	t.add("n", column(vector.Int32Type, "60|61|-5|∅"))
	t.add("x", column(vector.Float64Type, "-0.0|nan|1.5|∅"))
	t.add("price", column(vector.DecimalType(9, 2), "9.99|10|-0.05|∅"))
	t.add("name", column(vector.StringType, "O'Brien|a,b||∅"))
	t.add("city", column(vector.StringType, "New York|null|50%/x|name"))
	t.add("day", column(vector.DateType, "2026-01-01|2026-01-31|1969-12-31|∅"))
	t.add("ts", column(vector.TimestampType(vector.Millis, true), "2026-01-01|2026-01-01T10:00:00Z|1969-12-31 23:59:59.5|∅"))
	t.add("ok", column(vector.BoolType, "true|false|true|∅"))
	t.add("Dep Delay ", column(vector.Int64Type, "1|2|3|4"))
	t.add("n.gt", column(vector.Int64Type, "1|2|3|4"))
	t.add("cafe\u0301", column(vector.Int64Type, "1|2|3|4"))
	t.add("Id", column(vector.Int64Type, "1|2|3|4"))
	t.add("ID", column(vector.Int64Type, "4|3|2|1"))
	t.add("it's", column(vector.Int64Type, "1|2|3|4"))
	address := &vector.Type{Kind: vector.Struct, Fields: []vector.Field{{Name: "town", Type: vector.StringType}, {Name: "zip", Type: vector.Int32Type}}}
	t.add("addr", &vector.Vector{Type: address, Len: 4, Nulls: []bool{false, false, false, true}, Children: []*vector.Vector{
		column(vector.StringType, "Oslo|Rome|∅|∅"), column(vector.Int32Type, "1|2|3|∅"),
	}})
	t.add("FileName", column(vector.StringType, "a|b|c|d"))
	t.add("filename", column(vector.StringType, "f|f|f|f"))
	t.add("file_row_number", column(vector.Int64Type, "0|1|2|3"))
	return t
}()

func (t testTable) describeOutputs(outputs Outputs, err error) (string, error) {
	var lines []string
	for i := 0; err == nil && i < len(outputs.Exprs); i++ {
		var v *vector.Vector
		v, err = expr.NewEvaluator(outputs.Exprs[i]).Eval(t.rows)
		if err == nil {
			line := fmt.Appendf(nil, "%q %s:", outputs.Names[i], v.Type)
			for row := range v.Len {
				line = text.AppendJSON(append(line, ' '), v, row)
			}
			lines = append(lines, string(line))
		}
	}
	return strings.Join(lines, "\n"), err
}

func (t testTable) describePredicate(argument string) (string, error) {
	p, err := t.Predicate(argument)
	if err != nil {
		return "", err
	}
	if p.Dynamic != nil {
		return "awaits " + p.Dynamic.String(), nil
	}
	rows, err := expr.NewEvaluator(p.Expr).Select(t.rows)
	if p.Pinned != nil {
		return fmt.Sprint(p.Expr, " → ", rows, " pins ", p.Pinned), err
	}
	return fmt.Sprint(p.Expr, " → ", rows), err
}

func (t testTable) describeAggregate(argument string) (string, error) {
	keys, _ := t.Select("name,year(day) as y") // none in events
	a, err := t.Aggregate(keys, argument)
	var parts []string
	for _, call := range a.Calls {
		parts = append(parts, fmt.Sprintf("%s=%s", call.Name, call))
	}
	if a.Outputs != nil {
		parts = append(parts, fmt.Sprintf("then %q %v", a.Outputs.Names, a.Outputs.Exprs))
	}
	return strings.Join(parts, " "), err
}

func (t testTable) describeNames(outputs Outputs, err error) (string, error) {
	if err == nil {
		_, err = t.describeOutputs(outputs, nil)
	}
	return strings.Join(outputs.Names, "|"), err
}

func infallible(describe func(string) string) func(string) (string, error) {
	return func(argument string) (string, error) { return describe(argument), nil }
}

func (t testTable) commands() map[string]func(argument string) (string, error) {
	return map[string]func(string) (string, error){
		"where":  t.describePredicate,
		"select": func(argument string) (string, error) { return t.describeOutputs(t.Select(argument)) },
		"with":   func(argument string) (string, error) { return t.describeNames(t.With(argument)) },
		"drop":   func(argument string) (string, error) { return t.describeOutputs(t.Drop(argument)) },
		"agg":    t.describeAggregate,
		"order": func(argument string) (string, error) {
			keys, err := t.Order(argument)
			return fmt.Sprint(keys), err
		},
		"implied": infallible(func(argument string) string { return fmt.Sprint(t.Implied(argument)) }),
		"safe":    infallible(SafeSpelling),
		"path":    PathOf,
		"query":   Catalog(testColumns).PathOf,
	}
}

func testColumns(path string) ([]string, error) {
	columns, ok := map[string]string{"flights": "carrier dest name delay", "airlines": "code name"}[path]
	if !ok {
		return nil, fmt.Errorf("no table %s", path)
	}
	return strings.Fields(columns), nil
}

// commands are those on sample, and those on events with its name before them.
var commands = func() map[string]func(argument string) (string, error) {
	all := sample.commands()
	for name, command := range events.commands() {
		all["events/"+name] = command
	}
	return all
}()

// A script is commands, each followed by its indented output.
func scripts(t testing.TB) map[string]string {
	names, _ := filepath.Glob("testdata/*.txt")
	if len(names) == 0 {
		t.Fatal("no scripts")
	}
	all := map[string]string{}
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		all[name] = string(content)
	}
	return all
}

func TestScripts(t *testing.T) {
	for name, script := range scripts(t) {
		var got strings.Builder
		for line := range strings.Lines(script) {
			if strings.HasPrefix(line, "\t") {
				continue
			}
			got.WriteString(line)
			if command, argument, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); command != "" && command != "#" {
				output, err := commands[command](argument)
				if err != nil {
					output = "error: " + err.Error()
				}
				output = "\t" + strings.ReplaceAll(output, "\n", "\n\t") + "\n"
				got.WriteString(output)
				if !*update && !strings.Contains(script, line+output) {
					t.Errorf("%s: %sgives\n%s", name, line, output)
				}
			}
		}
		if *update {
			if err := os.WriteFile(name, []byte(got.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAnyNameAndValueSurviveTheirSafeSpelling(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split("a|.|,|'|\"|%|%2F|/| |=|null|.eq.| and x.gt.1|(|)|é|\xff|\n|*|?|[|:|@", "|"))
	word := rapid.Map(rapid.SliceOfN(pieces, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	for seed := range 3000 {
		field, value := vector.Field{Name: "c" + word.Example(seed), Type: vector.StringType}, vector.Value{Text: word.Example(-seed - 1)}
		spelled := Scope{}.Equality(field, value)
		p, err := Scope{Fields: []vector.Field{field}}.Predicate(spelled)
		if err != nil || strings.ContainsAny(spelled, "/=*?[: '\"") {
			t.Fatalf("%q for %q in %q: %v", spelled, value.Text, field.Name, err)
		}
		batch := &vector.Batch{Rows: 2, Columns: []*vector.Vector{vector.Of(field.Type, vector.Value{Text: "other"}, value)}}
		if rows, _ := expr.NewEvaluator(p.Expr).Select(batch); len(rows) != 1 || rows[0] != 1 {
			t.Fatalf("%q keeps rows %v, not the one that holds %q", spelled, rows, value.Text)
		}
	}
}

func TestDynamicFilters(t *testing.T) {
	ints := func(values ...vector.Value) *vector.Vector { return vector.Of(vector.Int64Type, values...) }
	null, sixty, huge := vector.Value{Null: true}, vector.Value{Int: 60}, vector.Value{Int: 1<<32 + 61}
	for _, c := range []struct {
		argument string
		values   *vector.Vector
		want     string
	}{
		{"n.gt", ints(sixty), "[1]"},
		{"n.gt", ints(null), "[]"},
		{"n.gt", ints(), "has none"},
		{"n.eq", ints(sixty, sixty), "has more"},
		{"n.in", ints(sixty, huge, null), "[0]"},
		{"n.in", ints(huge), "[]"},
		{"n.notin", ints(sixty, huge), "[1 2]"},
		{"n.notin", ints(sixty, null), "[]"},
		{"n.notin", ints(), "[0 1 2 3]"},
		{"price.in", ints(vector.Value{Int: 10}), "[1]"},
		{"x.in", ints(vector.Value{}), "[0]"},
		{"day.in", vector.Of(vector.TimestampType(vector.Seconds, false), vector.Value{Int: -86400}), "[2]"},
		{"name.in", ints(sixty), "cannot compare"},
		{"city.starts", vector.Of(vector.StringType, vector.Value{Text: "n"}), "[1 3]"},
	} {
		p, err := Scope{Fields: sample.Fields[:8]}.Predicate(c.argument)
		if err != nil {
			t.Fatal(err)
		}
		var e expr.Expr
		err = p.Dynamic.Check([]vector.Field{{Name: "v", Type: c.values.Type}})
		if err == nil {
			e, err = p.Dynamic.Bind(c.values)
		}
		got := fmt.Sprint(err)
		if err == nil {
			rows, _ := expr.NewEvaluator(e).Select(sample.rows)
			got = fmt.Sprint(rows)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %d values gives %s, want %s", c.argument, c.values.Len, got, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	nest := func(before, after string, n int) string {
		return strings.Repeat(before, n) + "n" + strings.Repeat(after, n)
	}
	for argument, want := range map[string]string{
		nest("(", ")", 10000) + ">1":                          "deeper than the limit",
		nest("not ", "", 10000):                               "deeper than the limit",
		nest("", "+1", 10000) + ">1":                          "deeper than the limit",
		nest("nullif(", ",1)", 60) + ">1":                     "more than the limit",
		nest("(", " between 1 and 2)", 60):                    "more than the limit",
		nest("case ", " when 1 then 1 when 2 then 2 end", 60): "more than the limit",
		"n.in." + strings.Repeat("1,", sql.MaxLength):         "longer than the limit",
	} {
		if _, err := sample.Predicate(argument); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s… gives %v, want %q", argument, err, want)
		}
	}
	if _, err := PathOf(nest("select * from (", ")", 1000)); err == nil || !strings.Contains(err.Error(), "deeper") {
		t.Errorf("deep subqueries give %v", err)
	}
	for _, argument := range []string{nest("(", "+1)", 80) + ">1", "n in (" + strings.Repeat("1,", 20000) + "2)", nest("n=1 or ", "", 1000) + "=2"} {
		if _, err := sample.describePredicate(argument); err != nil {
			t.Errorf("%.30s… is within the limits, but gives %v", argument, err)
		}
	}
}

func TestAColumnIsNotTheExpressionThatItIsNamedLike(t *testing.T) {
	scope := Scope{Fields: []vector.Field{{Name: "a", Type: vector.Int64Type}, {Name: "b", Type: vector.Int64Type}, {Name: "a + b", Type: vector.Int64Type}}}
	keys, err := scope.Select("a+b as s")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := scope.Aggregate(keys, `"a + b" as y`); err == nil {
		t.Error("the column was taken for the key")
	}
	if _, err := scope.Aggregate(keys, `A + b as y`); err != nil {
		t.Error(err)
	}
}
