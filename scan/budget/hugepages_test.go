package budget

import (
	"testing"
	"time"
)

func TestSlowHugePagesAreGivenUpUntilTheNextRest(t *testing.T) {
	var r hugeRegion
	const quick, slow = 100 * time.Microsecond, 3 * time.Millisecond
	for _, step := range []struct {
		what     string
		rest     bool
		mebibyte time.Duration
		count    int
		want     bool
	}{
		{what: "quick pages", mebibyte: quick, count: 100, want: true},
		{what: "one stall", mebibyte: 2 * slow, count: 1, want: true},
		{what: "quick pages again", mebibyte: quick, count: 20, want: true},
		{what: "another stall", mebibyte: 2 * slow, count: 1, want: true},
		{what: "slow pages", mebibyte: slow, count: 4, want: false},
		{what: "quick small pages", mebibyte: quick, count: 100, want: false},
		{what: "a rest", rest: true, want: false},
		{what: "new work", mebibyte: quick, count: 1, want: true},
	} {
		if step.rest {
			r.rest()
		}
		for range step.count {
			r.noteFresh(1<<20, step.mebibyte)
		}
		if r.advised != step.want {
			t.Fatalf("after %s, huge pages are asked for: %v", step.what, r.advised)
		}
	}
}
