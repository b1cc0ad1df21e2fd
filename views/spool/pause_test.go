package spool

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"
)

// scanned makes every segment take scan memory and a thread, as a real one does.
func (f *testFile) scanned(s *Spool, memory int64) *testFile {
	for i, segment := range f.segments {
		f.segments[i].Produce = func(ctx context.Context, emit func([]byte) error) error {
			release, err := s.budget.Scans.Reserve(ctx, memory)
			if err != nil {
				return err
			}
			defer release()
			return s.budget.Work(ctx, func() error { return segment.Produce(ctx, emit) })
		}
	}
	return f
}

// readSlowly lets production go as far as it will after each read, and then has the reader
// count as stalled. It returns the most that the spool held.
func (f *testFile) readSlowly(t *testing.T, h *Handle, from, to int) (memory, disk int64) {
	t.Helper()
	for offset := from; offset < to && !t.Failed(); offset += 300 * kib {
		f.check(t, h, offset, 300*kib)
		settle(t, h)
		h.spool.mu.Lock()
		h.lastRead = time.Now().Add(-stalledAfter)
		memory, disk = max(memory, h.spool.memory.used), max(disk, h.spool.disk.used)
		h.spool.mu.Unlock()
	}
	return memory, disk
}

func TestASlowReaderHasEachSegmentMadeOnce(t *testing.T) {
	const block = 256 * kib
	for _, limits := range [][2]int64{{0, 0}, {800 * kib, 0}, {1200 * kib, 0}, {2 * mib, 0}, {3 * mib, 0}, {2 * mib, mib}, {mib, 8 * mib}} {
		for _, segments := range []int{1, 3} {
			t.Run(fmt.Sprint(limits, segments), func(t *testing.T) {
				s := newSpool(t, limits[0], limits[1])
				f := new(testFile).produced(segments, 12*mib/segments, block).scanned(s, mib)
				h := s.Open(f.source("a"))
				defer h.Close()
				memory, disk := f.readSlowly(t, h, 0, len(f.content))
				if f.runs.Load() != int64(segments) || memory > limits[0]+4*block || disk > limits[1]/2+2*block {
					t.Errorf("%d runs, memory %d, disk %d", f.runs.Load(), memory, disk)
				}
			})
		}
	}
}

func TestASlowReaderIsServedFromMemory(t *testing.T) {
	s := newSpool(t, 8*mib, 100*mib)
	f := new(testFile).produced(1, 24*mib, 256*kib).scanned(s, mib)
	h := s.Open(f.source("a"))
	defer h.Close()
	f.check(t, h, 0, 300*kib)
	settle(t, h)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.disk.used > 0 {
		t.Errorf("%d bytes were made ahead to the disk", s.disk.used)
	}
}

func TestSlowReadersOfSeveralFilesLeaveEachOtherRoom(t *testing.T) {
	const step = 256 * kib
	s := newSpool(t, 8*mib, 0)
	handles := map[*testFile]*Handle{}
	for i := range 5 {
		f := new(testFile).produced(1, 12*mib, step)
		handles[f] = s.Open(f.source(fmt.Sprint(i)))
		defer handles[f].Close()
	}
	for offset := 0; offset < 12*mib; offset += step {
		for f, h := range handles {
			f.check(t, h, offset, step)
			settle(t, h)
			s.mu.Lock()
			h.lastRead = time.Now().Add(-stalledAfter / 2)
			s.mu.Unlock()
		}
	}
	for f := range handles {
		if f.runs.Load() != 1 {
			t.Errorf("%d runs", f.runs.Load())
		}
	}
}

func TestReadersFarApartInOneSegmentGetARunEach(t *testing.T) {
	s, f := newSpool(t, 8*mib, 0), new(testFile).produced(1, 40*mib, 128*kib)
	ahead, behind := s.Open(f.source("a")), s.Open(f.source("a"))
	defer ahead.Close()
	defer behind.Close()
	const gap, step = 20 * mib, 256 * kib
	for offset := 0; offset < len(f.content); offset += step {
		f.check(t, ahead, offset+gap, step)
		f.check(t, behind, offset, step)
	}
	if f.runs.Load() > 2 {
		t.Errorf("%d runs", f.runs.Load())
	}
}

func TestStalledReadersHoldUpNobody(t *testing.T) {
	s := newSpool(t, 2*mib, 0)
	var stalled sync.WaitGroup
	for i := range 6 { // more than there are threads, and more than scan memory holds
		f := new(testFile).produced(2, 8*mib, 128*kib).scanned(s, s.budget.Scans.Largest())
		h := s.Open(f.source(fmt.Sprint(i)))
		defer h.Close()
		stalled.Go(func() { f.check(t, h, 0, kib) })
		if i == 0 {
			defer f.stream(t, h, mib) // a run that gave way is made again
		}
	}
	stalled.Wait()
	f := new(testFile).produced(4, mib, 128*kib).scanned(s, s.budget.Scans.Largest())
	h := s.Open(f.source("new"))
	defer h.Close()
	f.stream(t, h, 512*kib)
}

func TestWaitingForTheSizePausesNothing(t *testing.T) {
	s, f := newSpool(t, mib, 0), new(testFile).produced(3, 8*mib, 128*kib)
	stalled, sizer := s.Open(f.source("a")), s.Open(f.source("a"))
	defer stalled.Close()
	defer sizer.Close()
	f.readSlowly(t, stalled, 0, 1)
	f.checkSize(t, sizer)
	if memory, _ := s.use(); f.runs.Load() != 3 || memory > mib {
		t.Errorf("%d runs, memory %d", f.runs.Load(), memory)
	}
}

// Readers such as slow network clients hold the bytes that they were lent for long.
func TestBytesThatReadersHoldCountInTheLimit(t *testing.T) {
	const limit, block, readers = 8 * mib, 512 * kib, 10
	s := newSpool(t, limit, 0)
	for i := range readers {
		h := s.Open(new(testFile).produced(2, block, block).source(fmt.Sprint(i)))
		defer h.Close()
		lent, err := h.Read(within(t), make([]byte, 64*kib), 0, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer lent.Release()
		settle(t, h)
		s.mu.Lock()
		h.result.segments[0].dropBlocks(0, 1)
		s.mu.Unlock()
	}
	f := new(testFile).produced(4, 4*mib, block)
	h := s.Open(f.source("large"))
	defer h.Close()
	f.checkSize(t, h)
	if inBlocks, _ := s.use(); inBlocks > limit-readers*block || s.Snapshot().Memory < inBlocks+readers*block {
		t.Errorf("%d bytes in blocks, and %d in all", inBlocks, s.Snapshot().Memory)
	}
}
