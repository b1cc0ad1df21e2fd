package expr

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"prunefs/scan/vector"
)

func TestCaseChangesAsInPackageStrings(t *testing.T) {
	r := rand.New(rand.NewPCG(19, 20))
	texts := new(vector.Vector).Reset(vector.StringType, 3000)
	for i := range texts.Strings {
		var text []byte
		for range r.IntN(40) {
			if text = append(text, byte(r.IntN(0x80))); r.IntN(20) == 0 {
				text = append(text, []string{"É", "ß", "Ж", "ж", "İ", "Ⱥ", "東", "\xFF", "\xD0", "\xC1\x81"}[r.IntN(10)]...)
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

// One evaluator sees batch after batch, since a kernel may keep memory between them.
func TestCuttingTextAgreesWithPackageStrings(t *testing.T) {
	c := columnOf(vector.StringType)
	number := func(n int64) Expr { return Literal(vector.Int64Type, vector.Value{Int: n}) }
	for e, want := range map[Expr]func(r []rune) string{
		must(Call("left", c, number(3))):                    func(r []rune) string { return string(r[:min(3, len(r))]) },
		must(Call("left", c, number(-3))):                   func(r []rune) string { return string(r[:max(len(r)-3, 0)]) },
		must(Call("right", c, number(3))):                   func(r []rune) string { return string(r[max(len(r)-3, 0):]) },
		must(Call("right", c, number(-3))):                  func(r []rune) string { return string(r[min(3, len(r)):]) },
		must(Call("replace", c, Quoted("aa"), Quoted("a"))): func(r []rune) string { return strings.ReplaceAll(string(r), "aa", "a") },
		must(Call("replace", c, Quoted(""), Quoted("a"))):   func(r []rune) string { return string(r) },
		must(Call("array_to_string", must(Call("split", c, Quoted("é"))), Quoted("--"))): func(r []rune) string {
			return strings.ReplaceAll(string(r), "é", "--")
		},
	} {
		g, evaluator := generator{rand.New(rand.NewPCG(23, 24))}, NewEvaluator(e)
		for range 20 {
			texts := new(vector.Vector).Reset(vector.StringType, 1+g.IntN(50))
			for row := range texts.Strings {
				for range g.IntN(12) {
					texts.Strings[row] += oneOf(g, "a", "a", "é", "東")
				}
			}
			out, err := evaluator.Eval(&vector.Batch{Rows: texts.Len, Columns: []*vector.Vector{texts}})
			if err != nil {
				t.Fatal(err)
			}
			for row, s := range texts.Strings {
				if got := out.Strings[row]; got != want([]rune(s)) {
					t.Fatalf("%s of %q is %q", e, s, got)
				}
			}
		}
	}
}

func TestCharactersAreCountedAsInPackageUTF8(t *testing.T) {
	r, pieces := rand.New(rand.NewPCG(27, 28)), []string{"a", "letters", "é", "東", "😀", "\x80", "\xE6\x9D"}
	for range 3000 {
		var s string
		for kinds := 1 + r.IntN(len(pieces)); r.IntN(30) > 0; {
			s += pieces[r.IntN(kinds)]
		}
		if got, want := characterCount(s), utf8.RuneCountInString(s); got != int64(want) {
			t.Fatalf("%q has %d characters, not %d", s, want, got)
		}
	}
}
