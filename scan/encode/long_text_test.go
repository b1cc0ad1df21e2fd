package encode

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// articles returns rows of long text, among them some that each format treats apart.
func articles(random *rand.Rand, rows int) *vector.Vector {
	pieces := []string{"plain words ", `"`, ",", "\n", "\t", `\`, "日本§", "\x01", "\xff", "="}
	values := []string{"<null>", "", `"`, "=1", `\N`, " ", strings.Repeat("\x02", 20_000), strings.Repeat("a", 40_000)}
	for len(values) < rows {
		var value strings.Builder
		for kinds, length := 1+random.IntN(len(pieces)), random.IntN(4*longText); value.Len() < length; {
			value.WriteString(pieces[random.IntN(kinds)])
		}
		values = append(values, value.String())
	}
	random.Shuffle(rows, func(i, j int) { values[i], values[j] = values[j], values[i] })
	return texts(values...)
}

func TestLongTextHasTheBytesThatChunksGiveIt(t *testing.T) {
	const rows = 200
	random := rand.New(rand.NewPCG(1, 2))
	numbers, codes := vector.NewBuilder(vector.Int64Type), make([]int32, rows)
	for i := range rows {
		numbers.AppendValue(vector.Value{Int: int64(i), Null: i%7 == 0})
		codes[i] = random.Int32N(rows)
	}
	kinds := map[rune]*vector.Vector{
		'A': articles(random, rows),
		'D': {Type: vector.StringType, Len: rows, Dict: articles(random, rows), Codes: codes},
		'n': numbers.Vector(),
		'w': vector.Repeat(texts("a, word"), rows),
	}
	for _, layout := range []string{"A", "nA", "Aw", "AD", "nwAnDw", "DnAAwA"} {
		batch := &vector.Batch{Rows: rows}
		var fields []vector.Field
		for i, kind := range layout {
			batch.Columns = append(batch.Columns, kinds[kind])
			fields = append(fields, vector.Field{Name: fmt.Sprint("c", i), Type: kinds[kind].Type})
		}
		for i, d := range unalignedDialects(fields) {
			got, took := linesOf(t, d, batch, true)
			if want, _ := linesOf(t, d, batch, false); !took || got != want {
				t.Errorf("columns %s in dialect %d: taken for long text %v, the same %v", layout, i, took, got == want)
			}
		}
	}
}

func linesOf(t *testing.T, d dialect, batch *vector.Batch, allowLongText bool) (lines string, wasLongText bool) {
	var out strings.Builder
	style := text.Style{Cache: text.NewCache(1 << 20)}
	defer style.Cache.Close()
	w := newLineWriter(d, style, func(block []byte) error {
		_, err := out.Write(block)
		return err
	})
	w.started = !allowLongText
	if w.write(batch) != nil || w.out.Flush() != nil {
		t.Fatal("writing failed")
	}
	return out.String(), w.longText != nil
}
