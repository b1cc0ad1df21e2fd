package expr

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"prunefs/scan/vector"
)

func TestCaseChangesAsInPackageStrings(t *testing.T) {
	r := rand.New(rand.NewPCG(19, 20))
	texts := new(vector.Vector).Reset(vector.StringType, 3000)
	for i := range texts.Strings {
		var text []byte
		for range r.IntN(40) {
			if text = append(text, byte(r.IntN(0x80))); r.IntN(20) == 0 {
				text = append(text, []string{"É", "ß", "Ж", "ж", "İ", "Ⱥ", "東", "\xFF"}[r.IntN(8)]...)
			}
		}
		texts.Strings[i] = string(text)
	}
	for r := rune(0); r <= unicode.MaxRune; r += 1000 { // and every character
		var run []rune
		for i := range rune(1000) {
			run = append(run, r+i)
		}
		texts.Strings, texts.Len = append(texts.Strings, string(run)), texts.Len+1
	}
	for name, change := range map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper} {
		for i, got := range evaluate(t, must(Call(name, columnOf(vector.StringType))), texts).Strings {
			if want := change(texts.Strings[i]); got != want {
				t.Fatalf("%s(%q) is %q, want %q", name, texts.Strings[i], got, want)
			}
		}
	}
}

func TestTextFunctionsUseTheirMemoryAgain(t *testing.T) {
	r := rand.New(rand.NewPCG(21, 22))
	c := columnOf(vector.StringType)
	evaluator := NewEvaluator(must(Call("||", must(Call("upper", c)), must(Call("lower", c)))))
	texts := new(vector.Vector)
	batch := &vector.Batch{Columns: []*vector.Vector{texts}}
	check := func(rows, longest int) {
		batch.Rows = texts.Reset(vector.StringType, rows).Len
		for row := range texts.Strings {
			texts.Strings[row] = strings.Repeat(string(rune('a'+r.IntN(26))), r.IntN(longest))
		}
		out, err := evaluator.Eval(batch)
		if err != nil {
			t.Fatal(err)
		}
		for row, s := range texts.Strings {
			if want := strings.ToUpper(s) + s; out.Strings[row] != want {
				t.Fatalf("row %d is %q, want %q", row, out.Strings[row], want)
			}
		}
	}
	for range 30 {
		check(1+r.IntN(1000), 1<<r.IntN(13))
	}
	check(vector.BatchRows, 100)
	if allocations := testing.AllocsPerRun(3, func() { _, _ = evaluator.Eval(batch) }); allocations > 0 {
		t.Errorf("%v allocations for each batch", allocations)
	}
}

func TestALenientKernelKeepsTheTextOfEachRow(t *testing.T) {
	strict := func(out *vector.Vector, args []*vector.Vector) error {
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			if s := args[0].Strings[row]; s != "bad" {
				return append(dst, s...), nil
			}
			return nil, rowFailure(row)
		})
	}
	texts := vector.Of(vector.StringType, vector.Value{Text: "one"}, vector.Value{Text: "bad"}, vector.Value{Text: "two"})
	out := evaluate(t, (&function{kernel: lenient(strict)}).call(vector.StringType, columnOf(vector.StringType)), texts)
	if want := []string{"one", "", "two"}; !slices.Equal(out.Strings, want) || !out.IsNull(1) {
		t.Errorf("got %q, want %q", out.Strings, want)
	}
}
