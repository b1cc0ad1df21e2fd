package scan

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"prunefs/scan/budget"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

// remoteTexts returns a remote part with a batch for each text. They are dictionary-coded, and
// overwritten once they have been lent.
func remoteTexts(run *Run, started func(), texts ...string) Part {
	return Part{Rows: int64(len(texts)), Origin: sizedOrigin{remote: true}, Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
		started()
		return run.Env.Budget.Work(ctx, func() error {
			for _, text := range texts {
				lent := []byte(text)
				dict := vector.Of(vector.StringType, vector.Value{Text: vector.AsString(lent)})
				column := &vector.Vector{Type: dict.Type, Len: 1, Dict: dict, Codes: []int32{0}}
				if err := emit(&vector.Batch{Rows: 1, Columns: []*vector.Vector{column}}); err != nil {
					return err
				}
				clear(lent)
			}
			return nil
		})
	}}
}

func checkNothingIsHeld(t *testing.T, run *Run) {
	t.Helper()
	if pool := run.Env.Budget.Operators; !pool.TryReserve(pool.Size()) || pool.TryReserve(1) {
		t.Error("what was given back differs from what was reserved")
	}
}

func TestConsumedBatchesAreTheSameAtAnyMemory(t *testing.T) {
	for _, memory := range []int64{0, 100 << 10, 1 << 30} {
		run := NewRun(&Env{Budget: budget.New(2, memory)})
		var parts []Part
		var got, want []string
		var starts atomic.Int64
		for i := range 100 {
			texts := []string{strings.Repeat("a", i), strings.Repeat("b", 30*i), "c"}
			if i == 50 {
				texts[1] = strings.Repeat("huge", largestCopy/4)
			}
			parts, want = append(parts, remoteTexts(run, func() { starts.Add(1) }, texts...)), append(want, texts...)
		}
		err := Consume(t.Context(), run, parallel.Items(slices.Values(parts)), func(batch *vector.Batch) error {
			column := batch.Columns[0]
			if isCopy := column.Dict == nil; isCopy != (batch.Size() <= largestCopy) {
				t.Errorf("with %d bytes of memory, a batch of %d is a copy: %t", memory, batch.Size(), isCopy)
			}
			got = append(got, strings.Clone(column.Value(0).Text))
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("with %d bytes of memory, %d of %d rows came, or wrong ones: %v", memory, len(got), len(want), err)
		}
		if memory == 1<<30 && starts.Load() != 101 {
			t.Errorf("100 parts were started %d times, though only the huge one had to wait for its turn", starts.Load())
		}
		checkNothingIsHeld(t, run)
	}
}

func TestConsumeStartsRemotePartsTogetherAndFailsInOrder(t *testing.T) {
	run, failure := NewRun(&Env{Budget: budget.New(1, 1<<30)}), errors.New("the third file is damaged")
	var together sync.WaitGroup
	together.Add(10)
	meet := func() {
		together.Done()
		together.Wait()
	}
	var parts []Part
	for range 10 {
		parts = append(parts, remoteTexts(run, meet, "row"))
	}
	parts = slices.Insert(parts, 2, Part{Origin: parts[0].Origin, Produce: func(context.Context, func(*vector.Batch) error) error { return failure }})
	rows := 0
	err := Consume(t.Context(), run, parallel.Items(slices.Values(parts)), func(batch *vector.Batch) error {
		rows += batch.Rows
		return nil
	})
	if rows != 2 || !errors.Is(err, failure) {
		t.Errorf("%d rows came, and then %v", rows, err)
	}
	checkNothingIsHeld(t, run)
}
