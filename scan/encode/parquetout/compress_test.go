package parquetout

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan"
	"prunefs/scan/budget"
)

func TestThreadsThatHelpToCompressChangeNoByte(t *testing.T) {
	random, noise := rand.NewChaCha8([32]byte{7}), make([]byte, 400)
	values := make([]string, 90_000) // enough for a row group to end by its size
	for i := range values {
		_, _ = random.Read(noise)
		values[i] = hex.EncodeToString(noise) + strings.Repeat("padding ", 25*min(i/3000%4, 1)) // a quarter of the pages do not shrink
	}
	writeWith := func(threads int) ([]byte, error) {
		run := scan.NewRun(&scan.Env{Budget: budget.New(threads, 1<<30)})
		defer run.Close()
		return write(run, texts(values...))
	}
	alone, err := writeWith(1)
	if file, got, _ := readBack(t, alone, err); !slices.Equal(got, values) || len(file.RowGroups()) != 2 {
		t.Fatalf("the values differ, or %d row groups are not 2", len(file.RowGroups()))
	}
	for _, threads := range []int{2, 5} {
		if helped, err := writeWith(threads); err != nil || !bytes.Equal(helped, alone) {
			t.Errorf("%d threads give other bytes, or %v", threads, err)
		}
	}
}
