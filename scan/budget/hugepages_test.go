package budget

import (
	"testing"
	"time"
)

func TestSlowHugePagesAreGivenUpUntilTheNextRest(t *testing.T) {
	var r hugeRegion
	const quick, stall, slow = 100 * time.Microsecond, 2 * time.Millisecond, 5 * time.Millisecond
	for _, step := range []struct {
		what     string
		rest     bool
		mebibyte time.Duration
		count    int
		want     bool
	}{
		{what: "quick pages", mebibyte: quick, count: 100, want: true},
		{what: "a short stall", mebibyte: stall, count: 1, want: true},
		{what: "quick pages again", mebibyte: quick, count: 20, want: true},
		{what: "another stall", mebibyte: stall, count: 1, want: true},
		{what: "one slow page", mebibyte: slow, count: 1, want: false},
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
