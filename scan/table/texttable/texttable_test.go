package texttable

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/store"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
)

func newEnv() *scan.Env {
	return &scan.Env{Budget: budget.New(1, 1<<26), Cache: metacache.New(1 << 20)}
}

func tableOf(t *testing.T, name, content string, options table.Options) (table.Table, string) {
	path := filepath.Join(t.TempDir(), name)
	write(t, path, content)
	return New(&table.Lake{Env: newEnv()}).Open(table.Source{At: store.Object{Store: local.New(), Path: path}, Options: options}), path
}

func write(t *testing.T, path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// contentOf spells a table a column at a time, or gives its error.
func contentOf(t *testing.T, source table.Table) string {
	snapshot, err := source.Snapshot(t.Context(), table.Request{})
	if err != nil {
		return err.Error()
	}
	columns, err := scan.Collect(t.Context(), scan.NewRun(newEnv()), snapshot.Rows)
	if err != nil {
		return err.Error()
	}
	var spelled []string
	for i, column := range columns {
		for row := range column.Len {
			if column.IsNull(row) {
				column.Strings[row] = "NULL"
			}
		}
		spelled = append(spelled, snapshot.Fields[i].Name+"="+strings.Join(column.Strings, "/"))
	}
	return strings.Join(spelled, " ")
}

func read(t *testing.T, name, content string) string {
	source, _ := tableOf(t, name, content, table.Options{})
	return contentOf(t, source)
}

func TestWaysOfSavingGiveTheSameRows(t *testing.T) {
	const clean, want = "id,name\n007,\"Ré, Zoë\"\n8,\n", "id=007/8 name=Ré, Zoë/NULL"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id\tname\r\n007\tRé, Zoë\r\n8\t\r\n")
	for _, content := range []string{
		clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.TrimSpace(clean), utf16,
		"\n,\nid,name\n\n007,\"Ré, Zoë\"\n , \n  \n8,\n,\n\n", "id;name\n007;Ré, Zoë\n8;\n", "sep=;\nid;name\n007;Ré, Zoë\n8;\n",
		"\"id\";\"name\"\n\"007\";\"Ré, Zoë\"\n\"8\";\"\"\n", "id, name\n007, \"Ré, Zoë\"\n8 , \n", ",id,name,\n,007,\"Ré, Zoë\",\n,8,,\n",
	} {
		if got := read(t, "t.CSV", content); got != want {
			t.Errorf("%q gives %s", content, got)
		}
	}
	for _, content := range []string{"007\na, \"b\n", "\uFEFF007 \r\n\r\n a, \"b"} {
		if got := read(t, "t.txt", content); got != `value=007/a, "b` {
			t.Errorf("%q gives %s", content, got)
		}
	}
}

func TestFilesThatCanBeReadOnlyOneWay(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"t.txt", "", "value="},
		{"t.csv", "a,b", "a= b="},
		{"t.csv", "a\n\"1,2\"\n\"3,4\"\nx;y\n", "a=1,2/3,4/x;y"},
		{"t.csv", "a,b\n 1,\"x\ny\"\n", "a= 1 b=x\ny"},
		{"t.csv", "a;b,c\n1;2\n", "a=1 b,c=2"},
		{"t.csv", "\"a,b\";c\n1,5;2\n", "a,b=1,5 c=2"},
		{"t.csv", ",a,2020\n0,x,1\n", "column0=0 a=x 2020=1"},
		{"t.tsv", "a\tb\n5\" disk\t1,2\n", `a=5" disk b=1,2`},
	} {
		if got := read(t, c.name, c.content); got != c.want {
			t.Errorf("%q gives %s, want %s", c.content, got, c.want)
		}
	}
}

func TestWhatCouldBeReadTwoWaysNamesItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"":                              "line 1: the file is empty",
		"Customers\n\nid,name\n1,a\n":   "line 3: the row has 2 values, and the header on line 1 has 1",
		"Customers\n\nid;name\n1;a\n":   "line 1: every row holds ';'",
		"Customers,\n,\nid,name\n1,a\n": "line 1: column 2 has no name",
		"a,b\n\"x\ny\",2\n3\n":          "line 4: the row has 1 values",
		"a,b\n1,2\na,b\n":               "line 3: the header of line 1 comes again",
		"a;b,c\n1;2,5\n":                "line 1: the columns could be separated by ',' or by ';'",
		"Customers\n\nid\n1\n2\n":       "line 1: this may be a title, with the header on line 3",
		"a,a\n":                         `line 1: two columns are called "a"`,
		"1001\n1002\n":                  "line 1: the first row has only numbers",
		"a,b\n1,caf\xe9\n":              "line 2: the text is not UTF-8",
		"a\x00,\x00b\x00\n\x00":         "line 1: the text is not UTF-8",
		"a,b\n1,\"open\n2,x\n":          "line 2: extraneous or missing",
		"a,b\n1,5\"\n2,\"open\n3,x\n":   "line 3: a quote is not closed",
	} {
		if got := read(t, "t.csv", content); !strings.Contains(got, "t.csv, "+want) {
			t.Errorf("%q gives %s, want %s", content, got, want)
		}
	}
	if got := read(t, "t.tsv", "a;b\n1;2\n"); !strings.Contains(got, "line 1: every line holds ';'") {
		t.Errorf("a .tsv file with semicolons gives %s", got)
	}
}

func TestALongFileAndTheLineOfAValue(t *testing.T) {
	var content strings.Builder
	var values []string
	for i := range 10000 {
		values = append(values, fmt.Sprint(strings.Repeat("x", i%300), i))
		fmt.Fprintf(&content, "%s\n\n", values[i])
	}
	source, path := tableOf(t, "t.txt", content.String(), table.Options{})
	if contentOf(t, source) != "value="+strings.Join(values, "/") {
		t.Error("the values differ")
	}
	snapshot, _ := source.Snapshot(t.Context(), table.Request{})
	if got := snapshot.Locate(0, "9000"); got != path+", line 18001" {
		t.Errorf("got %s", got)
	}
	if err := os.Truncate(path, maxFileSize+1); err != nil {
		t.Fatal(err)
	}
	if got := contentOf(t, source); !strings.Contains(got, "the limit for a text table is 256 MiB") {
		t.Errorf("got %.100s", got)
	}
}

func TestAnEditShowsUnlessTheTableIsPinned(t *testing.T) {
	for pin, want := range map[bool]string{false: "value=b/c", true: store.ErrChanged.Error()} {
		source, path := tableOf(t, "t.txt", "a", table.Options{Pin: pin})
		if err := source.Check(t.Context()); err != nil {
			t.Fatal(err)
		}
		write(t, path, "b\nc")
		if got := contentOf(t, source); !strings.Contains(got, want) {
			t.Errorf("pinned %v: got %s, want %s", pin, got, want)
		}
	}
}
