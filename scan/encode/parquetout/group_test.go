package parquetout

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"prunefs/scan"
	"prunefs/scan/filescan"
	"prunefs/scan/store/local"
	"prunefs/scan/vector"
)

func TestSmallRowGroupsShareBlocksAndNoneIsLost(t *testing.T) {
	run, origin := newRun(t), new(filescan.Origin)
	origin.File.Object.Store = local.New()
	var parts []scan.Part
	var want []string
	for i := range 600 {
		var passed []string
		if i%3 > 0 { // so some bunches end with a part in which no row passes
			passed = []string{strconv.Itoa(i)}
		}
		part := partOf(run, texts(passed...))
		part.Rows, part.Origin = scan.Unknown, origin
		parts, want = append(parts, part), append(want, passed...)
	}
	segments, err := layOut(run, vector.StringType, Options{}, parts...)
	if err != nil {
		t.Fatal(err)
	}
	// They are made from last to first, so that bytes which one leaves to the next are out of place.
	var body []byte
	blocks, beforeFooter := 0, len(segments)-1
	for _, segment := range slices.Backward(segments[:beforeFooter]) {
		err := segment.Produce(context.Background(), func(block []byte) error {
			body, blocks = slices.Concat(block, body), blocks+1
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if blocks > beforeFooter {
		t.Fatalf("%d small segments came in %d blocks", beforeFooter, blocks)
	}
	footer, err := produce(segments[beforeFooter])
	if file, got, _ := readBack(t, append(body, footer...), err); !slices.Equal(got, want) || len(file.RowGroups()) != len(want) {
		t.Errorf("the values differ, or %d row groups are not %d", len(file.RowGroups()), len(want))
	}
}
