package scan

import (
	"errors"
	"slices"
	"testing"
)

type sizedOrigin struct {
	Origin
	bytes  int64
	remote bool
}

func (o sizedOrigin) Bytes() int64 { return o.bytes }
func (o sizedOrigin) Remote() bool { return o.remote }

func TestOnlySmallLocalPartsAreBunchedAndNoneIsLost(t *testing.T) {
	const large, remote, refused, unknown, count = 500, 600, 700, 800, 3000
	failure, pulled := errors.New("the next file is damaged"), 0
	parts := func(yield func(Part, error) bool) {
		for ; pulled < count; pulled++ {
			part := Part{Rows: int64(pulled), Origin: sizedOrigin{remote: pulled == remote}}
			switch pulled {
			case large:
				part.Origin = sizedOrigin{bytes: 1 << 30}
			case unknown:
				part.Origin = nil
			}
			if !yield(part, nil) {
				return
			}
		}
		yield(Part{}, failure)
	}
	var next int64
	var sizes []int
	var ended error
	for bunch, err := range Bunched(parts, func(part Part) bool { return part.Rows != refused }) {
		for _, part := range bunch {
			alone := slices.Contains([]int64{0, large, remote, refused, unknown}, part.Rows)
			if part.Rows != next || alone && (len(bunch) > 1 || int64(pulled) != next) {
				t.Fatalf("part %d came in place of %d, in a bunch of %d, with part %d at hand", part.Rows, next, len(bunch), pulled)
			}
			next++
		}
		sizes, ended = append(sizes, len(bunch)), err
	}
	if next != count || !errors.Is(ended, failure) || len(sizes) > count/10 {
		t.Errorf("%d parts came in %d bunches, and then %v", next, len(sizes), ended)
	}
}
