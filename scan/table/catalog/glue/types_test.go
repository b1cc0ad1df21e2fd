package glue

import (
	"strings"
	"testing"
)

func TestParseType(t *testing.T) {
	for text, want := range map[string]string{
		"BIGINT": "int64", "tinyint": "int8", "varchar(10)": "string", "decimal": "decimal(10,0)", "decimal( 9 , 2 )": "decimal(9,2)",
		"map<string, array<decimal(9,2)>>":            "map<string,list<decimal(9,2)>>",
		"struct<`a,b>`:int,x:y:struct<z: timestamp>>": "struct<a,b>int32,x:ystruct<ztimestamp(us)>>",
	} {
		if got := parseType(text, 0); got == nil || strings.ReplaceAll(got.String(), " ", "") != want {
			t.Errorf("%s is %v, want %s", text, got, want)
		}
	}
	deep := strings.Repeat("array<", maxTypeDepth+1) + "int" + strings.Repeat(">", maxTypeDepth+1)
	for _, text := range []string{"", "<", "<>", "uniontype<int,string>", "array<int", "map<int>", "struct<int>", "decimal(39,0)", "decimal(2,3)", "int(3)", deep} {
		if got := parseType(text, 0); got != nil {
			t.Errorf("%.40s is %s, want a refusal", text, got)
		}
	}
}
