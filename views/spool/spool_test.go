package spool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"prunefs/scan/budget"
	"prunefs/scan/encode"
	"prunefs/scan/store"
)

func randomFile(random *rand.Rand) *testFile {
	f := &testFile{}
	local, remote := &testStore{}, &testStore{remote: true}
	for range random.IntN(12) {
		size := random.IntN(1 << random.IntN(20))
		switch random.IntN(8) {
		case 0:
			f.copied(local, strconv.Itoa(random.IntN(6)), size)
		case 1:
			f.copied(remote, "remote", size*5)
		default:
			f.produced(1, size, 1+size/50+random.IntN(1<<random.IntN(18)))
			f.segments[len(f.segments)-1].Remote = random.IntN(4) == 0
		}
	}
	if random.IntN(2) == 0 {
		f.footer()
	}
	return f
}

func TestAnyReadGivesTheRightBytesUnderAnyLimits(t *testing.T) {
	limits := []int64{0, 40 * kib, 600 * kib, 64 * mib}
	for seed := range uint64(96) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := newSpool(t, limits[seed%4], limits[seed/4%4])
			files := []*testFile{randomFile(random), randomFile(random)}
			var readers sync.WaitGroup
			for reader := range uint64(4) {
				f, random := files[reader%2], rand.New(rand.NewPCG(seed, reader+1))
				readers.Go(func() {
					for range 4 {
						h := s.Open(f.source(fmt.Sprint(reader % 2)))
						useAtRandom(t, f, h, random)
						h.Close()
					}
				})
			}
			readers.Wait()
		})
	}
}

func useAtRandom(t *testing.T, f *testFile, h *Handle, random *rand.Rand) {
	for range random.IntN(5) {
		switch random.IntN(7) {
		case 0:
			f.checkSize(t, h)
		case 1:
			f.stream(t, h, 100*kib+random.IntN(mib))
		case 2:
			if empty, err := h.Empty(within(t)); err != nil || empty != (len(f.content) == 0) {
				t.Errorf("a file of %d bytes is empty: %v, %v", len(f.content), empty, err)
			}
		case 3:
			abandoned, cancel := context.WithCancel(context.Background())
			go cancel()
			_, _ = h.Size(abandoned)
		default:
			f.check(t, h, random.IntN(len(f.content)+10), random.IntN(1<<random.IntN(21)))
		}
	}
}

func TestReadersShareOneProduction(t *testing.T) {
	s, f := newSpool(t, 64*mib, 0), new(testFile).produced(20, 100*kib, 30*kib).footer()
	var readers sync.WaitGroup
	for range 8 {
		h := s.Open(f.source("a"))
		defer h.Close()
		readers.Go(func() { f.stream(t, h, 64*kib) })
	}
	readers.Wait()
	if f.opens.Load() != 1 || f.runs.Load() != 20 {
		t.Errorf("%d opens and %d runs for 20 segments", f.opens.Load(), f.runs.Load())
	}
}

func TestAskingWhetherAFileIsEmptyStartsOneSegment(t *testing.T) {
	s, f := newSpool(t, 64*mib, 0), new(testFile).produced(20, 100*kib, 30*kib)
	for i := range f.segments {
		f.segments[i].Remote = true
	}
	h := s.Open(f.source("a"))
	defer h.Close()
	empty, err := h.Empty(within(t))
	settle(t, h)
	if empty || err != nil || f.runs.Load() != 1 {
		t.Errorf("empty: %v, %v, after %d runs", empty, err, f.runs.Load())
	}
}

func TestProductionStaysCloseToAStalledReader(t *testing.T) {
	for _, memory := range []int64{64 * mib, 0} {
		s, f := newSpool(t, memory, 0), new(testFile).produced(1, 10, 10).produced(20, 2*mib, 256*kib)
		h := s.Open(f.source("a"))
		f.check(t, h, 0, 100)
		settle(t, h)
		if runs := f.runs.Load(); runs < 2 || runs > 5 {
			t.Errorf("%d segments ran for the first line", runs)
		}
		h.Close()
	}
}

func TestAReadThatSettledForFewerBytesGetsAllThatCome(t *testing.T) {
	asked := make(chan struct{})
	f := new(testFile).custom(func(ctx context.Context, emit func([]byte) error) error {
		<-asked
		err := emit([]byte("first"))
		<-ctx.Done()
		return err
	})
	h := newSpool(t, mib, 0).Open(f.source("a"))
	defer h.Close()
	result, err := h.Read(within(t), make([]byte, 100), 0, func() bool { close(asked); return true })
	if err != nil {
		t.Fatal(err)
	}
	defer result.Release()
	if got := string(result.Slices()[0]); got != "first" {
		t.Errorf("got %q", got)
	}
}

func TestBytesAreReadableBeforeTheirSegmentEndsAndLeavingStopsIt(t *testing.T) {
	s, stopped := newSpool(t, mib, 0), make(chan struct{})
	f := new(testFile).custom(func(ctx context.Context, emit func([]byte) error) error {
		defer close(stopped)
		err := emit([]byte("first"))
		<-ctx.Done()
		return err // a cancelled run that ends quietly must not count as whole
	})
	h := s.Open(f.source("a"))
	result, err := h.Read(within(t), make([]byte, 100), 0, func() bool { return true })
	if err != nil || string(result.Slices()[0]) != "first" {
		t.Fatal(result, err)
	}
	result.Release()
	if scans := s.Snapshot().Scans; len(scans) != 1 || scans[0].Path != "a" || scans[0].BytesProduced != 5 {
		t.Error(scans)
	}
	h.Close()
	<-stopped
	settle(t, h)
	if size, known := s.KnownSize("a"); known {
		t.Errorf("the size is %d", size)
	}
}

func TestLeavingStopsAPull(t *testing.T) {
	s, pulling, closed := newSpool(t, mib, 0), make(chan struct{}), make(chan struct{})
	h := s.Open(&Source{Key: "sort", Open: func(ctx context.Context) (Content, error) {
		return Content{Close: func() { close(closed) }, Segments: func(func(encode.Segment, error) bool) {
			close(pulling)
			<-ctx.Done()
		}}, nil
	}})
	ctx, cancel := context.WithCancel(context.Background())
	go func() { <-pulling; cancel() }()
	if _, err := h.Size(ctx); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	h.Close()
	<-closed
}

func TestAStreamedResultIsNotKept(t *testing.T) {
	s, f := newSpool(t, 16*mib, 64*mib), new(testFile).produced(48, mib, 256*kib)
	h := s.Open(f.source("a"))
	defer h.Close()
	f.stream(t, h, 512*kib)
	if memory, disk := s.use(); memory > 2*mib || disk != 0 || f.runs.Load() != 48 {
		t.Errorf("memory %d, disk %d, %d runs for 48 segments", memory, disk, f.runs.Load())
	}
	f.check(t, h, 3*mib+5, 10)
	if f.runs.Load() != 49 {
		t.Errorf("%d runs to seek back once", f.runs.Load()-48)
	}
}

func TestOnlyAResultThatHasProvedLargeIsDroppedBehindItsReader(t *testing.T) {
	for segments, wantKept := range map[int]bool{1: true, 12: false} {
		s, f := newSpool(t, 200*mib, 0), new(testFile).produced(1, 12*mib, mib).produced(segments, 3*mib, mib)
		h := s.Open(f.source("a"))
		f.check(t, h, 0, mib)
		eventually(t, "it is made ahead of the reader", func() bool {
			memory, _ := s.use()
			return memory >= int64(min(len(f.content), 18*mib))
		})
		for offset := mib; offset < 6*mib; offset += mib {
			f.check(t, h, offset, mib)
		}
		s.mu.Lock()
		if held := h.result.segments[0].heldUntil(0, mib); wantKept != (held >= mib) {
			t.Errorf("of a result of %d bytes, the first %d are held", len(f.content), held)
		}
		s.mu.Unlock()
		h.Close()
	}
}

func TestASizedResultIsKeptInMemoryAndOnDisk(t *testing.T) {
	s, f := newSpool(t, 4*mib, 64*mib), new(testFile).produced(24, mib, 200*kib)
	for range 2 {
		h := s.Open(f.source("a"))
		f.checkSize(t, h)
		f.stream(t, h, 300*kib)
		h.Close()
	}
	if memory, disk := s.use(); memory > 4*mib || disk < 20*mib || f.runs.Load() != 24 {
		t.Errorf("memory %d, disk %d, %d runs for 24 segments", memory, disk, f.runs.Load())
	}
	if names, _ := os.ReadDir(s.file.dir); len(names) > 0 {
		t.Errorf("the cache folder holds %v", names)
	}
	eventually(t, "the content of a whole result is closed", func() bool { return f.closes.Load() == 1 })
}

func TestAResultFarLargerThanTheCacheIsStreamedInOnePass(t *testing.T) {
	s, f := newSpool(t, 2*mib, 2*mib), new(testFile).produced(40, mib, 128*kib)
	h := s.Open(f.source("a"))
	defer h.Close()
	f.checkSize(t, h)
	f.stream(t, h, 128*kib)
	if memory, disk := s.use(); memory > 2*mib || disk > 2*mib || f.runs.Load() > 90 {
		t.Errorf("memory %d, disk %d, %d runs to size and read 40 segments", memory, disk, f.runs.Load())
	}
}

func TestAClosedResultThatLosesBytesStartsOver(t *testing.T) {
	s, small, large := newSpool(t, mib, 0), new(testFile).produced(2, 100*kib, 50*kib), new(testFile).produced(4, mib, 100*kib)
	h := s.Open(small.source("small"))
	small.checkSize(t, h)
	h.Close()
	h = s.Open(small.source("small"))
	defer h.Close()
	if err := s.WriteTo(within(t), large.source("large"), new(bytes.Buffer), nil); err != nil {
		t.Fatal(err)
	}
	small.stream(t, h, 64*kib)
	if small.opens.Load() != 2 {
		t.Errorf("%d opens", small.opens.Load())
	}
}

func TestAnUnusableDiskCostsOnlyTime(t *testing.T) {
	s, f := newSpool(t, 256*kib, 64*mib), new(testFile).produced(10, 300*kib, 50*kib)
	if err := os.Remove(s.file.dir); err != nil {
		t.Fatal(err)
	}
	h := s.Open(f.source("a"))
	defer h.Close()
	f.checkSize(t, h)
	f.stream(t, h, 100*kib)
}

func TestRangesAreReadOnlyWhereAsked(t *testing.T) {
	for _, remote := range []bool{false, true} {
		s, from, f := newSpool(t, 64*mib, 64*mib), &testStore{remote: remote}, &testFile{}
		for i := range 12 {
			f.copied(from, strconv.Itoa(i), 3*mib)
		}
		h := s.Open(f.source("a"))
		f.checkSize(t, h)
		for i := range 100 {
			f.check(t, h, i*300*kib, 1000)
		}
		settle(t, h)
		if from.read.Load() != 100*1000 || from.open.Load() > maxOpenSources {
			t.Errorf("remote %v: %d bytes read, %d files open", remote, from.read.Load(), from.open.Load())
		}
		from.read.Store(0)
		for i := range 8 {
			f.check(t, h, i*mib, mib)
		}
		settle(t, h)
		if ahead := from.read.Load() - 8*mib; remote != (ahead > 8*mib) || !remote && ahead != 0 {
			t.Errorf("remote %v: %d bytes read ahead", remote, ahead)
		}
		h.Close()
		eventually(t, "the sources are closed", func() bool { return from.open.Load() == 0 })
	}
}

// The failure moves one step later each time, and must always surface.
func TestAFailureIsNeverAnEndOfFileAndALaterOpenTriesAgain(t *testing.T) {
	for failAt := int64(1); failAt <= 10; failAt++ {
		s, f := newSpool(t, mib, 0), new(testFile).produced(4, 10*kib, 3*kib)
		source := f.source("a")
		var steps atomic.Int64
		failOnce(source, func() bool { return steps.Add(1) == failAt })
		var out bytes.Buffer
		err := s.WriteTo(within(t), source, &out, nil)
		if !errors.Is(err, store.ErrDenied) || !bytes.HasPrefix(f.content, out.Bytes()) || f.failures.Load() != 1 || f.successes.Load() != 0 {
			t.Errorf("step %d: %v after %d bytes, reported %d times", failAt, err, out.Len(), f.failures.Load())
		}
		out.Reset()
		if err := s.WriteTo(within(t), source, &out, nil); err != nil || !bytes.Equal(out.Bytes(), f.content) || f.successes.Load() != 1 {
			t.Errorf("step %d, again: %v after %d bytes", failAt, err, out.Len())
		}
	}
}

// failOnce asks whether to fail at the opening, each pull, the end of each run and the end.
func failOnce(source *Source, now func() bool) {
	open := source.Open
	source.Open = func(ctx context.Context) (Content, error) {
		if now() {
			return Content{}, store.ErrDenied
		}
		content, err := open(ctx)
		segments := content.Segments
		content.Segments = func(yield func(encode.Segment, error) bool) {
			for segment := range segments {
				produce := segment.Produce
				segment.Produce = func(ctx context.Context, emit func([]byte) error) error {
					if err := produce(ctx, emit); err != nil || !now() {
						return err
					}
					return store.ErrDenied
				}
				if now() {
					yield(encode.Segment{}, store.ErrDenied)
					return
				}
				if !yield(segment, nil) {
					return
				}
			}
			if now() {
				yield(encode.Segment{}, store.ErrDenied)
			}
		}
		return content, err
	}
}

func TestAChangedSourceFailsItsRange(t *testing.T) {
	for _, remote := range []bool{false, true} {
		s, f := newSpool(t, mib, 0), new(testFile).copied(&testStore{remote: remote, err: store.ErrChanged}, "x", kib)
		if err := s.WriteTo(within(t), f.source("a"), new(bytes.Buffer), nil); !errors.Is(err, store.ErrChanged) || f.failures.Load() != 1 {
			t.Error(err)
		}
	}
}

func TestASegmentOfAnotherSizeIsAnError(t *testing.T) {
	for _, second := range []int{99, 101} {
		sizes := []int{100, second}
		s, f := newSpool(t, 0, 0), new(testFile).custom(func(_ context.Context, emit func([]byte) error) error {
			defer func() { sizes = sizes[1:] }()
			return emit(make([]byte, sizes[0]))
		})
		h := s.Open(f.source("a"))
		if size, err := h.Size(within(t)); size != 100 || err != nil {
			t.Fatal(size, err)
		}
		if _, err := read(t, h, 0, 200); !errors.Is(err, budget.ErrInternal) {
			t.Errorf("%d bytes in place of 100: %v", second, err)
		}
		h.Close()
	}
}

func TestIdleResultsAreBounded(t *testing.T) {
	s, f := newSpool(t, 64*mib, 0), new(testFile).produced(30, 10, 10)
	for i := range 3 * maxIdle {
		h := s.Open(f.source(strconv.Itoa(i)))
		f.check(t, h, 0, 5)
		settle(t, h)
		h.Close()
	}
	eventually(t, "the oldest are closed", func() bool { return f.opens.Load()-f.closes.Load() <= maxIdle })
	s.Close()
	if f.opens.Load() != f.closes.Load() {
		t.Errorf("%d opens, %d closes", f.opens.Load(), f.closes.Load())
	}
}

func TestProductionLooksPastRanges(t *testing.T) {
	s, from, second := newSpool(t, mib, 0), &testStore{}, make(chan struct{})
	f := new(testFile).custom(func(ctx context.Context, emit func([]byte) error) error {
		select {
		case <-second:
			return emit([]byte("x"))
		case <-ctx.Done():
			return ctx.Err()
		}
	}).copied(from, "a", kib).custom(func(context.Context, func([]byte) error) error { close(second); return nil })
	h := s.Open(f.source("a"))
	defer h.Close()
	if got, err := read(t, h, 0, 1); err != nil || string(got) != "x" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSmallSegmentsRunInParallelWithinOneRead(t *testing.T) {
	const pairs = 30
	f := &testFile{}
	for range pairs {
		// The first of a pair ends only once the second has started.
		first, second, started := f.grow(10), f.grow(10), make(chan struct{})
		f.custom(func(ctx context.Context, emit func([]byte) error) error {
			select {
			case <-started:
			case <-ctx.Done():
			}
			return encode.Bytes(first).Produce(ctx, emit)
		})
		f.custom(func(ctx context.Context, emit func([]byte) error) error {
			close(started)
			return encode.Bytes(second).Produce(ctx, emit)
		})
	}
	h := newSpool(t, mib, 0).Open(f.source("small"))
	defer h.Close()
	f.check(t, h, 0, mib)
}

func TestSmallSegmentsDoNotFillTheWindowBehindASlowOne(t *testing.T) {
	s, reached := newSpool(t, 100*mib, 0), make(chan struct{})
	f := new(testFile).produced(1, 2*aheadBytes, mib).custom(func(ctx context.Context, _ func([]byte) error) error {
		select {
		case <-reached:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	f.produced(2*s.threads, kib, kib).custom(func(context.Context, func([]byte) error) error {
		close(reached)
		return nil
	})
	h := s.Open(f.source("f"))
	defer h.Close()
	f.stream(t, h, mib)
}

func TestEachScanIsReportedOnceWithItsCaller(t *testing.T) {
	s, ended := newSpool(t, 64*mib, 0), make(chan Scan, 10)
	s.OnScanEnd(func(scan Scan) { ended <- scan })
	caller := Caller{UID: 7, PID: 8, Program: "cat"}
	ctx := WithCaller(within(t), func() Caller { return caller })
	reading := func(ctx context.Context, emit func([]byte) error) error {
		store.MeterOf(ctx).Bytes.Add(5)
		return emit([]byte("abc"))
	}
	stalling := func(ctx context.Context, _ func([]byte) error) error { <-ctx.Done(); return ctx.Err() }
	failing := func(context.Context, func([]byte) error) error { return store.ErrDenied }
	expect := func(want Outcome) {
		t.Helper()
		if got := <-ended; got.Outcome != want || got.Path != string(want) || got.Caller != caller || got.BytesRead != 5 || got.BytesProduced != 3 {
			t.Errorf("want a scan that %s, got %+v", want, got)
		}
	}
	for range 2 { // the second reader needs no scan
		_ = s.WriteTo(ctx, new(testFile).custom(reading).source("finished"), new(bytes.Buffer), nil)
	}
	expect(Finished)
	_ = s.WriteTo(ctx, new(testFile).custom(reading).custom(failing).source("failed"), new(bytes.Buffer), nil)
	expect(Failed)
	h := s.Open(new(testFile).custom(reading).custom(stalling).source("stopped"))
	_, _ = h.Empty(ctx)
	if scans := s.Snapshot().Scans; len(scans) != 1 || scans[0].Caller != caller || scans[0].Outcome != Running {
		t.Errorf("running: %+v", scans)
	}
	h.Close()
	expect(Stopped)
	s.Close()
	if len(ended) > 0 {
		t.Errorf("one scan too many: %+v", <-ended)
	}
}
