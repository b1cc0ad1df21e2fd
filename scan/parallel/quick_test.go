package parallel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
)

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

func TestMapQuickYieldsAllBeforeTheFirstFailureWhereverItLiesInItsRun(t *testing.T) {
	const items = 60
	failure := errors.New("failed")
	quick, window := func(i int) bool { return i%25 != 24 }, func(int, int) int { return 3 }
	for failsFrom := range items + 1 {
		work := func(_ context.Context, i int) (int, error) {
			if i >= failsFrom {
				return 0, failure
			}
			return i, nil
		}
		var got []int
		var errs []error
		for i, err := range MapQuick(t.Context(), slices.Values(upTo(items)), quick, window, work) {
			if err != nil {
				errs = append(errs, err)
			} else {
				got = append(got, i)
			}
		}
		if !slices.Equal(got, upTo(failsFrom)) || len(errs) != min(items-failsFrom, 1) {
			t.Errorf("with failures from %d on, got %v and %v", failsFrom, got, errs)
		}
	}
}

func TestRunsGrowAndEndWithASlowItem(t *testing.T) {
	runs := slices.Collect(runsOf(slices.Values(upTo(13)), func(i int) bool { return i != 4 && i != 5 }))
	if got := fmt.Sprint(runs); got != "[[0] [1 2] [3 4] [5] [6 7 8 9 10] [11 12]]" {
		t.Error(got)
	}
}
