package budget

import (
	"testing"
	"time"
)

func TestOffersPauseAfterOneThatTookLong(t *testing.T) {
	var offers coreOffers
	now := time.Unix(0, 0)
	for _, step := range []struct {
		what        string
		after, took time.Duration
		want        bool
	}{
		{what: "the first", took: time.Millisecond, want: true},
		{what: "one after a quick one", took: 4 * time.Millisecond, want: true},
		{what: "one soon after that slow one", after: 50 * time.Millisecond, want: false},
		{what: "one a good while later", after: 60 * time.Millisecond, want: true},
	} {
		offered := false
		now = now.Add(step.after)
		offers.offer(func() time.Time { return now }, func() { offered, now = true, now.Add(step.took) })
		if offered != step.want {
			t.Errorf("%s is made: %v", step.what, offered)
		}
	}
}
