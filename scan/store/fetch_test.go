package store_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"prunefs/scan/store"
	"prunefs/scan/store/local"
)

func TestFetch(t *testing.T) {
	data, path := noise(2, 1<<20), t.TempDir()+"/f"
	if err := writeLocal(path, data); err != nil {
		t.Fatal(err)
	}
	file := must(local.New().Open(t.Context(), must(local.New().Stat(t.Context(), path))))
	defer file.Close()

	// fetch checks the ranges, and the bytes just after each, and returns what fetching cost.
	fetch := func(ranges ...store.Range) (size, requests int64) {
		var meter store.Meter
		ctx := store.WithMeter(t.Context(), &meter)
		r := must(store.Fetch(ctx, file, ranges))
		defer r.Close()
		size, requests = meter.Bytes.Load(), meter.Requests.Load()
		for _, extra := range []int64{0, 100} {
			for _, want := range ranges {
				p := make([]byte, want.Length+extra)
				if err := r.ReadAt(ctx, p, want.Offset); err != nil || !bytes.Equal(p, data[want.Offset:][:len(p)]) {
					t.Fatalf("%v of %v is wrong: %v", want, ranges, err)
				}
			}
			if extra == 0 && meter.Requests.Load() != requests {
				t.Fatalf("%v were not all in memory", ranges)
			}
		}
		return size, requests
	}

	near := []store.Range{{Offset: 500_000, Length: 10}, {Offset: 0, Length: 9000}, {Offset: 9100, Length: 9000}, {Offset: 5, Length: 5}}
	if size, requests := fetch(near...); size != 18_110 || requests != 2 {
		t.Errorf("near ranges took %d bytes in %d requests", size, requests)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		ranges, wanted := make([]store.Range, random.IntN(30)), int64(0)
		for i := range ranges {
			ranges[i] = store.Range{Offset: 100 * random.Int64N(500), Length: 100 * random.Int64N(20)}
			wanted += ranges[i].Length
		}
		if size, _ := fetch(ranges...); size > wanted+wanted/16 {
			t.Fatalf("%v took %d bytes for %d", ranges, size, wanted)
		}
	}
}
