package parallel

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"prunefs/scan/budget"
)

func TestEachReportsTheFirstItemsErrorAndCancelsLaterItems(t *testing.T) {
	first, laterCancelled := errors.New("first"), make(chan struct{})
	thirdStarted := make(chan struct{})
	err := Each(t.Context(), 100, 3, func(ctx context.Context, i int) error {
		switch i {
		case 0:
			<-laterCancelled
			return errors.Join(first, ctx.Err())
		case 1:
			<-thirdStarted
			return errors.New("second")
		case 2:
			close(thirdStarted)
			<-ctx.Done()
			close(laterCancelled)
			return ctx.Err()
		}
		t.Errorf("item %d started after a failure", i)
		return nil
	})
	if !errors.Is(err, first) || errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the first item's own error", err)
	}
}

func TestEachVisitsEveryItemAndTurnsAPanicIntoAnError(t *testing.T) {
	var sum atomic.Int64
	err := Each(t.Context(), 101, 7, func(_ context.Context, i int) error {
		sum.Add(int64(i))
		if i == 100 {
			panic("the last item")
		}
		return nil
	})
	if sum.Load() != 5050 || !errors.Is(err, budget.ErrInternal) {
		t.Errorf("got the sum %d and %v", sum.Load(), err)
	}
}

func TestMapYieldsInOrderWhateverFinishesFirst(t *testing.T) {
	lastDone := make(chan struct{})
	var got []int
	window := func(int, int) int { return 3 }
	for square, err := range Map(t.Context(), Items(slices.Values([]int{1, 2, 3})), window, func(_ context.Context, i int) (int, error) {
		if i == 3 {
			close(lastDone)
		}
		<-lastDone
		return i * i, nil
	}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, square)
	}
	if !slices.Equal(got, []int{1, 4, 9}) {
		t.Errorf("got %v", got)
	}
}

func TestEachOfStopsPullingAndPrefersAnEarlierItemsError(t *testing.T) {
	early, late := errors.New("early"), errors.New("late")
	for _, want := range []error{early, late} {
		ended := make(chan struct{})
		items := func(yield func(int, error) bool) {
			if yield(0, nil) && yield(1, nil) {
				close(ended)
				if yield(0, late) {
					t.Error("it pulled past an error")
				}
			}
		}
		err := EachOf(t.Context(), items, func(int) int { return 2 }, func(ctx context.Context, i int) error {
			if i > 0 || errors.Is(want, late) {
				return nil
			}
			<-ended
			return cmp.Or(ctx.Err(), early)
		})
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
