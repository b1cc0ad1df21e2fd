package integration

import (
	"testing"

	"prunefs/integration/harness"
)

// TestExpressionsMeanWhatTheyDoInDuckDB compares the types, values and failures of
// expressions, and the rows of the paths that `prunefs path` makes of statements.
func TestExpressionsMeanWhatTheyDoInDuckDB(t *testing.T) {
	harness.NeedPython(t, "duckdb")
	harness.NeedFUSE(t)
	source := t.TempDir()
	harness.Python(t, "expressions/compare.py", "write", source)
	mount := harness.Mount(t, source)
	for _, check := range []string{"expressions", "statements"} {
		t.Run(check, func(t *testing.T) {
			if differences := harness.Python(t, "expressions/compare.py", check, mount.Dir); differences != "" {
				t.Error(differences)
			}
		})
	}
}

// The three files hold like rows. Two are shredded, in different ways.
func TestKeysOfVariantsHoweverTheyAreShredded(t *testing.T) {
	m := harness.Mount(t, "testdata/expressions/variants")
	for view, want := range map[string]string{
		"where/v.n.gt.9/select/id,v.n":                          "id,v.n\n10,10\n11,11\n12,12\n13,13\n17,17\n18,18\n19,19\n",
		"where/v.n.eq.many/select/id,v.extra[2].x as x":         "id,x\n1,2\n8,2\n15,2\n",
		"group/v.owner.name/agg/count":                          "v.owner.name,count\né0,4\né1,4\né2,4\n,9\n",
		"where/id.in.2,9,10,16/select/json_extract(v,'$') as v": "v\n2\n9\n" + `"{""n"":10,""owner"":{""name"":""é1""},""tags"":[""a"",""b0""]}"` + "\n16\n",
	} {
		if got := m.Read(view + "/data.csv"); got != want {
			t.Errorf("%s gives\n%swant\n%s", view, got, want)
		}
	}
}
